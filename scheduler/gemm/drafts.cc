#include "ferrite/scheduler/gemm/drafts.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <span>
#include <tuple>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/block_mask.h"
#include "ferrite/scheduler/gemm/block_sparsity.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/key_limit.h"
#include "ferrite/scheduler/gemm/quantization.h"
#include "ferrite/scheduler/gemm/tensor_cores.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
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

// The same for either kind with scores. It may take the mask out of `nest`.
template <typename Kind>
Kind StartAttention(Nest& nest, std::span<const Buffer> buffers,
                    const ScheduleContext& context) {
  std::vector<Callback> mask;
  if (context.gemm_rules->classifies_blocks) mask = ExtractMask(nest, context);
  auto kernel = Start<Kind>(nest, AttentionKernel::kRoles, buffers, context);
  std::ranges::move(mask, std::back_inserter(kernel.callbacks));
  kernel.features = nest.loops.extents[kFeatureLoop].constant_term();
  return kernel;
}

// Where rows of results have an odd pitch, a thread would store its vector
// piece by piece. With shorter vectors, each store of a warp is contiguous.
void NarrowToAlignment(Callback& epilogue, const Nest& nest,
                       const ScheduleContext& context) {
  if (!epilogue.loops.extents.back().is_constant()) return;
  int lanes = epilogue.lanes;
  for (const Statement& store : epilogue.body) {
    if (store.opcode == Opcode::kStore && store.lane_stride == 1 &&
        IsMatrix(epilogue, store) && PitchOf(store).is_constant())
      lanes = std::min(lanes, store.alignment);
  }
  if (lanes < epilogue.lanes)
    epilogue = MakeCallback(nest, Role::kEpilogue, lanes, context,
                            epilogue.transposed);
}

// In attention's gradients, the values of each sum are the keys of a dot.
void ShareTiles(BackToBackGemm& kernel) {
  for (Callback& values : kernel.callbacks) {
    if (values.role != Role::kValues && values.role != Role::kOtherValues)
      continue;
    for (const Role role : {Role::kKeys, Role::kOtherKeys}) {
      if (!kernel.Has(role)) continue;
      const Callback& keys = kernel[role];
      if (keys.transposed != values.transposed &&
          keys.loops.extents == values.loops.extents &&
          std::ranges::equal(keys.body, values.body,
                             std::equal_to<Instruction>()))
        values.same_as = role;
    }
  }
}

}  // namespace

GemmKernel DraftGemm(const Nest& nest, std::span<const Buffer> buffers,
                     const ScheduleContext& context) {
  auto kernel = Start<GemmKernel>(nest, GemmKernel::kRoles, buffers, context);
  if (context.gemm_rules->prefers_integers)
    PackIntegers(kernel, nest, buffers, context);
  UseTensorCores(kernel, nest, buffers, context);
  if (context.target.needs_aligned_vectors)
    NarrowToAlignment(kernel.callbacks[2], nest, context);
  kernel.target_tiling = context.gemm_rules->tile_gemm(kernel, context).tiling;
  return kernel;
}

AttentionKernel DraftAttention(Nest nest, std::span<const Buffer> buffers,
                               const ScheduleContext& context) {
  const Expr key_limit = ExtractKeyLimit(nest);
  auto kernel = StartAttention<AttentionKernel>(nest, buffers, context);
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

BackToBackGemm DraftBackToBack(Nest nest, std::span<const Buffer> buffers,
                               const ScheduleContext& context) {
  auto kernel = StartAttention<BackToBackGemm>(nest, buffers, context);
  const auto add = [&](Role first, Role second) {
    for (const Role role : {first, second})
      kernel.callbacks.push_back(MakeCallback(nest, role, buffers, context));
  };
  if (FindOtherDot(nest) != kNone) add(Role::kOtherQueries, Role::kOtherKeys);
  if (FindOtherSum(nest) != kNone) add(Role::kOtherValues, Role::kOtherScores);
  if (context.gemm_rules->pairs_sums) ShareTiles(kernel);
  std::tie(kernel.key_start, kernel.key_limit) = FindNonzeroKeys(nest);
  kernel.target_tiling = context.gemm_rules->tile_back_to_back(kernel, context);
  return kernel;
}

}  // namespace ferrite
