#include "ferrite/scheduler/plan/gemm_kernel.h"

#include <algorithm>
#include <variant>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"

namespace ferrite {

const Callback& TemplateKernel::operator[](Role role) const {
  return *std::ranges::find(callbacks, role, &Callback::role);
}

bool TemplateKernel::Has(Role role) const {
  return std::ranges::count(callbacks, role, &Callback::role) > 0;
}

const GemmTile& TemplateKernel::tile() const {
  return std::visit(
      [](const auto& tiling) -> const GemmTile& { return tiling.tile; },
      target_tiling);
}

Expr TemplateKernel::tile_rows() const {
  const auto* tiling = std::get_if<CpuGemmTiling>(&target_tiling);
  return tiling != nullptr && tiling->rows ? *tiling->rows : tile().m;
}

const Pipeline* TemplateKernel::pipeline() const {
  const auto* tiling = std::get_if<GpuGemmTiling>(&target_tiling);
  return tiling != nullptr && tiling->pipeline ? &*tiling->pipeline : nullptr;
}

Expr CountTiles(const TemplateKernel& kernel) {
  const GemmShape& shape = kernel.shape;
  const Pipeline* pipeline = kernel.pipeline();
  const int cluster = pipeline == nullptr ? 1 : pipeline->cluster_blocks;
  const Expr tiles = shape.batch * cluster *
                     CeilDiv(shape.m, kernel.tile_rows() * cluster) *
                     CeilDiv(shape.n, kernel.tile().n);
  return pipeline == nullptr ? tiles : Min(tiles, pipeline->blocks);
}

}  // namespace ferrite
