// The convolutions that an implicit GEMM would do badly, or not best.
//
// Their templates know how the window slides. A *line* is the outputs along the
// last spatial axis: the batch counts the lines, M runs along one, and N counts
// the output channels. A *row* of the window is its taps along that axis, and K
// goes row by row.
//
// A's callback reads the padded image. Its three loops are
//
//   line * rows + row,   position along the line,   channel
//
// and tap t of output m is at the position `stride * m + dilation * t`.

#ifndef FERRITE_SCHEDULER_PLAN_CONVOLUTION_KERNEL_H_
#define FERRITE_SCHEDULER_PLAN_CONVOLUTION_KERNEL_H_

#include <cstdint>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite {

struct Window {
  int64_t rows = 1;
  int64_t taps = 1;  // in a row
  int64_t stride = 1;
  int64_t dilation = 1;
};

// Each output channel sums over its own input channel, or over the few of its
// group. Lanes run along the channels. The last part of K is the channel within
// a group.
struct DepthwiseKernel : TemplateKernel {
  Window window;
  int64_t group = 1;  // its channels: a power of two
  // A tile has so many stretches of tile.m outputs, each within one line.
  Expr stretches = 1;
};

// A window of 3 by 3 with a stride of 1, by Winograd's algorithm. A *patch* of
// 2 by 2 outputs takes 16 multiplications where a GEMM would take 36, and one
// of 4 by 4 takes 36 for 144. The rows of its tiles are patches, and tile.k
// counts input channels. With integers, it has the zero points of a GemmKernel
// whose k_pack is 2, and A's are all the same.
struct WinogradKernel : TemplateKernel {
  Expr CountPatches() const {
    return images * CeilDiv(height, patch_side) * CeilDiv(shape.m, patch_side);
  }

  int patch_side = 2;
  Expr images;
  Expr height;  // the lines of each
};

// For KernelSignature::tiles.
Expr CountTiles(const DepthwiseKernel& kernel);
Expr CountTiles(const WinogradKernel& kernel);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_CONVOLUTION_KERNEL_H_
