#include "ferrite/scheduler/gemm/drafts.h"

#include <span>
#include <tuple>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/block_mask.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/key_limit.h"
#include "ferrite/scheduler/gemm/quantization.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// All but the tiling, and what only its kind has.
template <typename Kind>
Kind Start(const Nest& nest, std::span<const Role> roles,
           std::span<const Buffer> buffers, const ScheduleContext& context) {
  Kind kernel;
  kernel.shape = ShapeOf(nest);
  for (const Role role : roles)
    kernel.callbacks.push_back(MakeCallback(nest, role, buffers, context));
  return kernel;
}

}  // namespace

GemmKernel DraftGemm(const Nest& nest, std::span<const Buffer> buffers,
                     const ScheduleContext& context) {
  auto kernel = Start<GemmKernel>(nest, GemmKernel::kRoles, buffers, context);
  if (context.gemm_rules->prefers_integers)
    PackIntegers(kernel, nest, buffers, context);
  kernel.target_tiling = context.gemm_rules->tile_gemm(kernel, context).tiling;
  return kernel;
}

AttentionKernel DraftAttention(Nest nest, std::span<const Buffer> buffers,
                               const ScheduleContext& context) {
  const Expr key_limit = ExtractKeyLimit(nest);
  auto kernel =
      Start<AttentionKernel>(nest, AttentionKernel::kRoles, buffers, context);
  kernel.features = nest.loops.extents[kFeatureLoop].constant_term();
  kernel.key_limit = key_limit;
  if (FindKeyBound(nest) != kNone)
    kernel.callbacks.push_back(
        MakeCallback(nest, Role::kKeyBound, buffers, context));
  if (context.gemm_rules->skips_masked_keys)
    AddBlockMask(kernel, nest, context);
  kernel.scale = ScaleOf(kernel[Role::kScores]);
  kernel.target_tiling = context.gemm_rules->tile_attention(kernel, context);
  return kernel;
}

BackToBackGemm DraftBackToBack(const Nest& nest,
                               std::span<const Buffer> buffers,
                               const ScheduleContext& context) {
  auto kernel =
      Start<BackToBackGemm>(nest, AttentionKernel::kRoles, buffers, context);
  if (FindOtherDot(nest) != kNone) {
    for (const Role role : {Role::kOtherQueries, Role::kOtherKeys})
      kernel.callbacks.push_back(MakeCallback(nest, role, buffers, context));
  }
  kernel.features = nest.loops.extents[kFeatureLoop].constant_term();
  std::tie(kernel.key_start, kernel.key_limit) = FindNonzeroKeys(nest);
  kernel.target_tiling = context.gemm_rules->tile_back_to_back(kernel, context);
  return kernel;
}

}  // namespace ferrite
