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

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/reduce-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// Multiplies what B yields by kRows of A.
template <class T, int kRows>
struct DotPort {
  // Few rows need more sums to hide the latency of each addition.
  static constexpr int kParts = kRows <= 4 ? kPanel / kLanes : 1;

  template <class Span, int N>
  HWY_INLINE void Put(Span at, int64_t i, const Pack<T, N>& x) const {
    const auto weights = FillUnused(at, x, Splat<T>(0));
    FERRITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto a = Load<T>(at, rows.data + row * rows.pitch + (i - first));
      ForEachPart<Span::kParts>([&](int part) FERRITE_LAMBDA {
        Register<T>& sum = sums[row].parts[part % kParts];
        sum = hn::MulAdd(weights.parts[part], a.parts[part], sum);
      });
    }
  }

  Matrix<const Stored<T>> rows;
  int64_t first;
  Pack<T, kParts>* sums;
};

// kIsWhole promises that M is that of the tile.
template <class T, TileShape kTile, bool kIsWhole, int64_t kScratchBytes>
class ThinGemmTemplate {
 public:
  ThinGemmTemplate(Extents extents, void* memory)
      : extents_(extents), scratch_(*new (memory) Scratch) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Multiply(int64_t first_tile, int64_t end_tile, const A& a,
                           const B& b, const Epilogue& epilogue) {
    for (Blocks<3> tile({extents_.batch, (extents_.n + kTile.n - 1) / kTile.n,
                         (extents_.m + kTile.m - 1) / kTile.m},
                        first_tile, end_tile);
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
      for (; row + kRows <= end; row += kRows) Add<kRows>(b, block, row);
    }
    if constexpr (kRest > 0) AddRows<kRest>(b, block, row, end);
  }

  template <int kRows, class B>
  HWY_INLINE void Add(const B& b, const Block& block, int64_t top) {
    using Port = DotPort<T, kRows>;
    const auto add = [](auto x, auto y) FERRITE_LAMBDA { return x + y; };
    const Matrix<const E> rows = {block.rows.data + top * block.rows.pitch,
                                  block.rows.pitch};
    for (int64_t j = 0; j < block.columns.size(); ++j) {
      Pack<T, Port::kParts> sums[kRows];
      FERRITE_UNROLL
      for (auto& sum : sums) sum = Broadcast<Port::kParts>(Splat<T>(0));
      b.code(block.batch, block.columns.begin + j, block.depth.begin,
             block.depth.end, Port{rows, block.depth.begin, sums});
      FERRITE_UNROLL
      for (int row = 0; row < kRows; ++row) {
        scratch_.sums[(top + row) * kTile.n + j] +=
            Scalar(internal::FoldLanes<kLanes>(FoldParts(sums[row], add), add));
      }
    }
  }

  Extents extents_;
  Scratch& scratch_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
