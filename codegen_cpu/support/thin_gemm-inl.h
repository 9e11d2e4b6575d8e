// The template for a GEMM with a few rows.
//
// Each row of B passes through the registers once for up to eight rows of A,
// which wait in the first-level cache. Lanes run along K, and are summed last.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_THIN_GEMM_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_THIN_GEMM_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_THIN_GEMM_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_THIN_GEMM_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/few_rows-inl.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// kIsWhole promises that M is that of the tile.
template <class T, TileShape kTile, bool kIsWhole, int64_t kScratchBytes>
class ThinGemmTemplate {
 public:
  ThinGemmTemplate(Extents extents, void* memory)
      : extents_(extents), scratch_(*new (memory) Scratch) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Multiply(int64_t first_tile, int64_t end_tile, const A& a,
                           const B& b, const Epilogue& epilogue) {
    for (Blocks<3> tile = TilesOf<kTile>(extents_, first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      const int64_t batch = tile[0];
      const Run rows = Run::Piece(tile[2] * kTile.m, kTile.m, extents_.m);
      const Run columns = Run::Piece(tile[1] * kTile.n, kTile.n, extents_.n);
      __builtin_memset(scratch_.sums, 0, rows.size() * kTile.n * sizeof(E));
      // The fewer rows there are, the longer each may be.
      const int64_t length = kIsWhole || rows.size() > kMostRows / 2
                                 ? kTile.k
                                 : kTile.k * (kMostRows / rows.size());
      for (int64_t k = 0; k < extents_.k; k += length) {
        const Run depth = Run::Piece(k, length, extents_.k);
        const auto strip = TakeStrip<T>(a, batch, rows, depth, scratch_.rows,
                                        PitchFor(length));
        AddRows<kMostRows>(b, {batch, columns, depth, strip}, 0,
                           kIsWhole ? kTile.m : rows.size());
      }
      for (int64_t i = 0; i < rows.size(); ++i)
        epilogue.code(batch, rows.begin + i, columns.begin, columns.end,
                      RowPort<T>{scratch_.sums + i * kTile.n, columns.begin});
    }
  }

 private:
  using E = Stored<T>;
  static constexpr int kMostRows = 8;

  struct Scratch {
    E rows[kTile.m * PitchFor(kTile.k + kPanel)];
    E sums[kTile.m * kTile.n];
  };
  static_assert(sizeof(Scratch) <= kScratchBytes);

  struct Block {
    int64_t batch;
    Run columns, depth;
    Matrix<const E> rows;
  };

  // Takes the rows from `row` to `end`, kRows at a time and then fewer.
  template <int kRows, class B>
  HWY_INLINE void AddRows(const B& b, const Block& block, int64_t row,
                          int64_t end) {
    constexpr int kRest = kIsWhole ? kTile.m % kRows : kRows / 2;
    if constexpr (kRows <= kTile.m) {
      for (; row + kRows <= end; row += kRows)
        AddDots<T, kRows>(
            b, block.batch, block.columns, block.depth,
            {block.rows.data + row * block.rows.pitch, block.rows.pitch},
            {scratch_.sums + row * kTile.n, kTile.n});
    }
    if constexpr (kRest > 0) AddRows<kRest>(b, block, row, end);
  }

  Extents extents_;
  Scratch& scratch_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
