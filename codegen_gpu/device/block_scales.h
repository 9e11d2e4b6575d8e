// The scales of blocks of FP8 operands, as scheduler/plan/callback.h has them.
// They multiply each step's sums as those are promoted.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_BLOCK_SCALES_H_
#define FERRITE_CODEGEN_GPU_DEVICE_BLOCK_SCALES_H_

#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

struct NoScales {
  template <typename Sums, typename Place, typename Index>
  FERRITE_INLINE Unscaled At(const Place&, Index) const {
    return {};
  }
};

template <typename Shape, typename AScales, typename BScales>
struct BlockScales {
  // For the fragment at `corner`, and the step from `k` on: a function that
  // gives the factor of each sum. Its loads are under way.
  template <typename Sums, typename Place, typename Index>
  FERRITE_INLINE auto At(const Place& corner, Index k) const {
    constexpr int kColumns = 64;
    const auto rows = Generate<2>([&](int half) {
      const Index row = corner.row + Sums::Row(half);
      return a.code(corner.batch, row, k, WholeLanes<1>{row < extents.m})[0];
    });
    const auto columns =
        Generate<(2 * Sums::kCount + kColumns - 1) / kColumns>([&](int i) {
          const Index column = corner.column + i * kColumns;
          return b.code(corner.batch, column, k,
                        WholeLanes<1>{column < extents.n})[0];
        });
    return [=](int i) {
      return rows[Sums::HalfOf(i)] * columns[2 * i / kColumns];
    };
  }

  Shape extents;
  const AScales& a;
  const BScales& b;
};

template <typename Shape, typename AScales, typename BScales>
FERRITE_INLINE BlockScales<Shape, AScales, BScales> MakeBlockScales(
    const Shape& extents, const AScales& a, const BScales& b) {
  return {extents, a, b};
}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_BLOCK_SCALES_H_
