#include "ferrite/scheduler/plan/convolution_kernel.h"

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"

namespace ferrite {

Expr CountTiles(const DepthwiseKernel& kernel) {
  const GemmShape& shape = kernel.shape;
  const GemmTile& tile = kernel.tile();
  return CeilDiv(shape.batch * CeilDiv(shape.m, tile.m), kernel.stretches) *
         CeilDiv(shape.n, tile.n);
}

Expr CountTiles(const WinogradKernel& kernel) {
  return CeilDiv(kernel.CountPatches(), kernel.tile_rows()) *
         CeilDiv(kernel.shape.n, kernel.tile().n);
}

}  // namespace ferrite
