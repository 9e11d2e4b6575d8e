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

#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/few_rows-inl.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// kWholeRows is M if that is known to be the tile's, and otherwise 0.
template <class T, int kWholeRows>
class ThinGemmTemplate {
 public:
  HWY_INLINE ThinGemmTemplate(Extents extents, TileShape tile, Arena arena)
      : extents_(extents),
        tile_(tile),
        rows_(arena.Take<E>(tile.m * PitchFor(tile.k + kPanel))),
        sums_(arena.Take<E>(tile.m * tile.n)) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Multiply(int64_t first_tile, int64_t end_tile, const A& a,
                           const B& b, const Epilogue& epilogue) {
    for (Blocks<3> tile =
             TilesOf(extents_, tile_.m, tile_.n, first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      const int64_t batch = tile[0];
      const Run rows = Run::Piece(tile[2] * tile_.m, tile_.m, extents_.m);
      const Run columns = Run::Piece(tile[1] * tile_.n, tile_.n, extents_.n);
      __builtin_memset(sums_, 0, rows.size() * tile_.n * sizeof(E));
      // The fewer rows there are, the longer each may be.
      const int64_t length = kIsWhole || rows.size() > kMostRows / 2
                                 ? tile_.k
                                 : tile_.k * (kMostRows / rows.size());
      for (int64_t k = 0; k < extents_.k; k += length) {
        const Run depth = Run::Piece(k, length, extents_.k);
        const auto strip =
            TakeStrip<T>(a, batch, rows, depth, rows_, PitchFor(length));
        AddRows<kMostRows>(b, {batch, columns, depth, strip}, 0,
                           kIsWhole ? kWholeRows : rows.size());
      }
      RunLines(epilogue, batch, rows, columns,
               RowPort<T>{sums_, columns.begin, tile_.n});
    }
  }

 private:
  using E = Stored<T>;
  static constexpr int kMostRows = 8;
  static constexpr bool kIsWhole = kWholeRows > 0;

  struct Block {
    int64_t batch;
    Run columns, depth;
    Matrix<const E> rows;
  };

  // Takes the rows from `row` to `end`, kRows at a time and then fewer.
  template <int kRows, class B>
  HWY_INLINE void AddRows(const B& b, const Block& block, int64_t row,
                          int64_t end) {
    constexpr int kRest = kIsWhole ? kWholeRows % kRows : kRows / 2;
    if constexpr (!kIsWhole || kRows <= kWholeRows) {
      for (; row + kRows <= end; row += kRows)
        AddDots<T, kRows>(
            b, block.batch, block.columns, block.depth,
            {block.rows.data + row * block.rows.pitch, block.rows.pitch},
            {sums_ + row * tile_.n, tile_.n});
    }
    if constexpr (kRest > 0) AddRows<kRest>(b, block, row, end);
  }

  Extents extents_;
  TileShape tile_;
  E *rows_, *sums_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
