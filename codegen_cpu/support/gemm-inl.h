// The template for a GEMM.
//
// A block of B is packed once, and stays in the second-level
// cache while the tile's rows pass over it in strips. After the last block,
// each strip's sums go straight to the code that uses them.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_GEMM_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_GEMM_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_GEMM_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_GEMM_INL_H_
#endif

#include <cstdint>
#include <new>

#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pairs-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// The most of M, N and K that are taken at a time.
struct TileShape {
  int64_t m, n, k;
};

struct Extents {
  int64_t batch, m, n, k;
};

// By batch, columns and rows, so neighbouring tiles share B.
template <TileShape kTile>
HWY_INLINE Blocks<3> TilesOf(Extents extents, int64_t first, int64_t end) {
  return Blocks<3>({extents.batch, (extents.n + kTile.n - 1) / kTile.n,
                    (extents.m + kTile.m - 1) / kTile.m},
                   first, end);
}

// kPaired promises integers that fit in 16 bits, from callbacks that are not
// direct.
template <class T, TileShape kTile, int64_t kScratchBytes, bool kPaired = false>
class GemmTemplate {
 public:
  GemmTemplate(Extents extents, void* memory)
      : extents_(extents), scratch_(*new (memory) Scratch) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Multiply(int64_t first_tile, int64_t end_tile, const A& a,
                           const B& b, const Epilogue& epilogue) {
    for (Blocks<3> tile = TilesOf<kTile>(extents_, first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      MultiplyTile(tile[0], Run::Piece(tile[2] * kTile.m, kTile.m, extents_.m),
                   Run::Piece(tile[1] * kTile.n, kTile.n, extents_.n), a, b,
                   epilogue);
    }
  }

 private:
  using E = Stored<T>;
  static constexpr int64_t kDepthPitch = PitchFor(kTile.k);
  static constexpr int64_t kColumnPitch = PitchFor(kTile.n);

  struct Scratch {
    E panels[kTile.n * (kTile.k + 1)];
    E strip[kStrip * kDepthPitch];
    E spare[IndexMax(kPanel * kDepthPitch, kStrip* kColumnPitch)];
    E sums[kTile.m * kColumnPitch];
  };
  static_assert(sizeof(Scratch) <= kScratchBytes);

  template <class A, class B, class Epilogue>
  HWY_INLINE void MultiplyTile(int64_t batch, Run rows, Run columns, const A& a,
                               const B& b, const Epilogue& epilogue) {
    const bool is_shallow = extents_.k <= kTile.k;
    // Without any depth there is still one block, whose sums are zeros.
    for (int64_t k = 0; k == 0 || k < extents_.k; k += kTile.k) {
      const Run depth = Run::Piece(k, kTile.k, extents_.k);
      const auto panels = TakePanels<T>(b, batch, columns, depth,
                                        scratch_.panels, scratch_.spare);
      if constexpr (kPaired)
        PairPanels(scratch_.panels, panels.pitch, columns.size(), depth.size());
      for (int64_t i = 0; i < rows.size(); i += kStrip) {
        const Run strip = Run::Piece(rows.begin + i, kStrip, rows.end);
        E* const sums = scratch_.sums + (is_shallow ? 0 : i * kColumnPitch);
        const bool ends_block = B::kIsDirect && strip.end == rows.end;
        const auto taken =
            TakeStrip<T>(a, batch, strip, depth, scratch_.strip, kDepthPitch);
        if constexpr (kPaired)
          PairStrip({scratch_.strip, taken.pitch, taken.step}, strip.size(),
                    depth.size());
        MultiplyStrip<E, kPaired>(
            {.a = taken,
             .panels = panels,
             .sums = {sums, kColumnPitch},
             .rows = strip.size(),
             .columns = columns.size(),
             .depth = kPaired ? (depth.size() + 1) / 2 : depth.size(),
             .accumulates = k > 0,
             .next_panel = ends_block && depth.end < extents_.k
                               ? panels.data + depth.size() * kPanel
                               : nullptr});
        if (depth.end == extents_.k)
          Finish(epilogue, batch, strip, columns, sums);
      }
    }
  }

  template <class Epilogue>
  HWY_INLINE void Finish(const Epilogue& epilogue, int64_t batch, Run rows,
                         Run columns, E* sums) {
    if constexpr (Epilogue::kIsTransposed) {
      TransposeBlock(sums, scratch_.spare,
                     {rows.size(), columns.size(), kColumnPitch, kStrip});
      for (int64_t j = 0; j < columns.size(); ++j)
        epilogue.code(batch, columns.begin + j, rows.begin, rows.end,
                      RowPort<T>{scratch_.spare + j * kStrip, rows.begin});
    } else {
      for (int64_t i = 0; i < rows.size(); ++i)
        epilogue.code(batch, rows.begin + i, columns.begin, columns.end,
                      RowPort<T>{sums + i * kColumnPitch, columns.begin});
    }
  }

  Extents extents_;
  Scratch& scratch_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_GEMM_INL_H_
