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

#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pairs-inl.h"
#include "ferrite/codegen_cpu/support/quads-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// The most of M, N and K that are taken at a time. Templates are inlined, so
// that in generated code these are constants.
struct TileShape {
  int64_t m, n, k;
};

struct Extents {
  int64_t batch, m, n, k;
};

// By batch, columns and rows, so neighbouring tiles share B.
HWY_INLINE Blocks<3> TilesOf(Extents extents, int64_t rows, int64_t columns,
                             int64_t first, int64_t end) {
  return Blocks<3>({extents.batch, (extents.n + columns - 1) / columns,
                    (extents.m + rows - 1) / rows},
                   first, end);
}

// Returns a block of B in panels, with kPack steps to an element. `room` holds
// it unpacked, and `spare` one panel.
template <class T, int kPack, class B>
HWY_INLINE Matrix<const Stored<T>> TakePackedPanels(const B& b, int64_t batch,
                                                    Run columns, Run depth,
                                                    Stored<T>* room,
                                                    Stored<T>* spare) {
  if constexpr (kPack == 4) {
    return TakeQuadPanels(b, batch, columns, depth, room);
  } else if constexpr (kPack == 2 && B::kIsDirect) {
    return TakePairedPanels(b, batch, columns, depth, room);
  } else {
    const auto panels = TakePanels<T>(b, batch, columns, depth, room, spare);
    if constexpr (kPack == 2)
      PairPanels(room, panels.pitch, columns.size(), depth.size());
    return panels;
  }
}

// The last two are GemmKernel's. Unless kPack is 1, a direct operand is
// Centered.
template <class T, int kPack, bool kHasSmallWeights>
class GemmTemplate {
 public:
  // A tile has only `rows` of tile.m.
  HWY_INLINE GemmTemplate(Extents extents, TileShape tile, Arena arena,
                          int64_t rows)
      : extents_(extents),
        tile_(tile),
        rows_(rows),
        column_pitch_(PitchFor(tile.n)),
        panels_(arena.Take<E>(tile.n * (tile.k + 1))),
        strip_(arena.Take<E>(kStrip * PitchFor(tile.k + kPanel))),
        spare_(arena.Take<E>(
            IndexMax(kPanel * PitchFor(tile.k), kStrip * column_pitch_))),
        sums_(arena.Take<E>(tile.m * column_pitch_)),
        column_sums_(arena.Take<E>(kPack == 4 ? column_pitch_ : 0)),
        rest_(arena) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Multiply(int64_t first_tile, int64_t end_tile, const A& a,
                           const B& b, const Epilogue& epilogue) {
    for (Blocks<3> tile =
             TilesOf(extents_, rows_, tile_.n, first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      MultiplyTile(tile[0], Run::Piece(tile[2] * rows_, rows_, extents_.m),
                   Run::Piece(tile[1] * tile_.n, tile_.n, extents_.n), a, b,
                   epilogue);
    }
  }

 private:
  using E = Stored<T>;

  HWY_INLINE RowRun<E>* RoomForRuns(int64_t length) const {
    return Arena(rest_).Take<RowRun<E>>(tile_.k / length + 2);
  }

  template <class A, class B, class Epilogue>
  HWY_INLINE void MultiplyTile(int64_t batch, Run rows, Run columns, const A& a,
                               const B& b, const Epilogue& epilogue) {
    const bool is_shallow = extents_.k <= tile_.k;
    // Without any depth there is still one block, whose sums are zeros.
    for (int64_t k = 0; k == 0 || k < extents_.k; k += tile_.k) {
      const Run depth = Run::Piece(k, tile_.k, extents_.k);
      StripGemm<E> product = {.panels = TakePackedPanels<T, kPack>(
                                  b, batch, columns, depth, panels_, spare_),
                              .sums = {column_sums_, column_pitch_},
                              .columns = columns.size(),
                              .depth = (depth.size() + kPack - 1) / kPack,
                              .accumulates = k > 0};
      if constexpr (kPack == 4)
        SumColumns<Steps{1, kPack, kHasSmallWeights}>(product, strip_);
      for (int64_t i = 0; i < rows.size(); i += kStrip) {
        const Run strip = Run::Piece(rows.begin + i, kStrip, rows.end);
        product.sums.data = sums_ + (is_shallow ? 0 : i * column_pitch_);
        product.rows = strip.size();
        if (B::kIsDirect && kPack == 1 && strip.end == rows.end &&
            depth.end < extents_.k)
          product.next_panel = product.panels.data + depth.size() * kPanel;
        MultiplyA(a, batch, strip, depth, product);
        if (depth.end == extents_.k)
          FinishStrip<T>(epilogue, batch, strip, columns, product.sums, spare_);
      }
    }
  }

  // Completes `product` with its strip of A, and computes it.
  template <class A>
  HWY_INLINE void MultiplyA(const A& a, int64_t batch, Run rows, Run depth,
                            StripGemm<E> product) {
    constexpr Steps kSteps = {kStepsApart<A>, kPack, kHasSmallWeights};
    const Matrix<E> packed = {strip_, PitchFor(tile_.k / kPack + kPanel)};
    product.a = {packed.data, packed.pitch};
    if constexpr (kPack == 4) {
      int32_t zero_points[kStrip + kPanel];
      TakeQuadZeroPoints(a, batch, rows, zero_points);
      if (LiesInQuads(a)) {
        RowRun<E>* const runs = RoomForRuns(a.codes.length());
        TakeQuadRuns(a, batch, rows, depth, packed, zero_points, runs);
        product.runs = runs;
      } else {
        TakeQuadStrip(a, batch, rows, depth, packed, zero_points);
      }
      MultiplyStrip<E, kSteps>(product);
      if (depth.end == extents_.k)
        SubtractZeroPoints(product, zero_points, column_sums_);
    } else if constexpr (kPack == 2 && A::kIsDirect) {
      TakePairedStrip(a, batch, rows, depth, packed);
      MultiplyStrip<E, kSteps>(product);
    } else if constexpr (requires { a.length(); }) {
      RowRun<E>* const runs = RoomForRuns(a.length());
      TakeRuns(a, batch, rows, depth, runs);
      product.runs = runs;
      MultiplyStrip<E, kSteps>(product);
    } else {
      product.a =
          TakeStrip<T>(a, batch, rows, depth, strip_, PitchFor(tile_.k));
      if constexpr (kPack == 2)
        PairStrip({strip_, product.a.pitch}, kSteps.apart, rows.size(),
                  depth.size());
      MultiplyStrip<E, kSteps>(product);
    }
  }

  Extents extents_;
  TileShape tile_;
  int64_t rows_;
  int64_t column_pitch_;
  E *panels_, *strip_, *spare_, *sums_, *column_sums_;
  Arena rest_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_GEMM_INL_H_
