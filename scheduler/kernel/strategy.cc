#include "ferrite/scheduler/kernel/strategy.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/kernel/coalescing.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

// How many parts a split has when it is forced: few, and leaving a short one.
constexpr int64_t kForcedSplit = 3;
constexpr StripShape kForcedStrips = {
    .width = 48, .most_strips = 5, .least_height = 3};

bool IsAffineIn(const Expr& index, int loop) {
  return IsAffine(SelectTerms(
      index, [&](const Expr& term) { return term.HasVariable(loop); }));
}

int ColumnStateBytes(const Nest& nest) {
  int bytes = 0;
  for (const Instruction& instruction : nest.body) {
    if (instruction.opcode == Opcode::kReduce &&
        instruction.scope == Scope::kColumn) {
      bytes += Info(instruction.combiner).results *
               std::max(ByteSize(instruction.type), 4);
    }
  }
  return bytes;
}

TilingRequest Describe(const Nest& nest, const Arrangement& arrangement,
                       bool persistent, const ScheduleContext& context) {
  const StagedNest staged =
      FormStagesFor(nest, arrangement, persistent, context);
  const Form form = FormOf(nest);
  TilingRequest request{
      .loops = nest.loops,
      .vector_loop = arrangement.vector_loop,
      .cross_loop = arrangement.cross_loop,
      .depth_loop = arrangement.depth_loop,
      .persistent = persistent,
      .sweeps = CountSweeps(nest),
      .scans = form == Form::kScanning,
      .looks_back = std::ranges::any_of(nest.body, &Instruction::looks_back),
      .has_groups = form == Form::kGrouped,
      .kept_bytes = staged.kept_bytes + ColumnStateBytes(nest),
      .can_peel = form == Form::kPlain || form == Form::kScanning,
      .forced = context.options.reduction,
      .choice = context.choice};
  for (const Expr& extent : nest.loops.extents) {
    request.hints.push_back(context.Hint(extent));
  }
  if (nest.loops.has_strip()) request.hints.back() = nest.loops.strip_width;
  request.typical_extent = request.hints[arrangement.vector_loop];
  if (persistent && context.bounded) {
    std::ranges::copy(LongestRow(nest.loops, context),
                      request.hints.begin() + nest.loops.parallel);
  }
  const std::vector<Reach> reach = ReachOfAccesses(nest, arrangement, context);
  const std::vector<LoopSet> depends = Dependences(nest);
  for (const AccessPattern& access : AccessPatterns(nest, context)) {
    const Instruction& instruction = nest.body[access.value];
    const bool contiguous = reach[access.value] == Reach::kContiguous;
    const bool mask_varies =
        instruction.mask != kNone &&
        (depends[instruction.mask] & Only(arrangement.vector_loop)) != 0;
    request.accesses.push_back(
        {.dtype = instruction.type,
         .is_store = access.is_store,
         .bytes = access.bytes,
         .index = instruction.index,
         .contiguous = contiguous,
         .transposed = reach[access.value] == Reach::kTransposed,
         .stride =
             reach[access.value] == Reach::kTransposed
                 ? 0
                 : CoalescedStride(nest, instruction, arrangement.vector_loop),
         .shifts = contiguous && CanShift(instruction, mask_varies)});
  }
  for (const Stage& stage : staged.stages) {
    for (int value = stage.begin; value < stage.end; ++value) {
      const Instruction& instruction = staged.nest.body[value];
      request.can_peel &=
          IsAffineIn(instruction.index, arrangement.vector_loop);
      if (stage.sweep == nest.loops.has_reduced()) {
        request.cost += CostOf(instruction);
      }
    }
  }
  return request;
}

// Only a persistent kernel transposes along its reduced loop.
Arrangement WhenLooped(const ArrangedNest& arranged) {
  Arrangement arrangement = arranged.arrangement;
  if (arranged.nest.loops.has_reduced()) arrangement.cross_loop = kNone;
  return arrangement;
}

bool MayPersist(const Loops& loops, const ScheduleContext& context) {
  const ForcedReduction forced = context.options.reduction;
  return context.choice.looped == 0 && forced != ForcedReduction::kLooped &&
         forced != ForcedReduction::kClustered &&
         forced != ForcedReduction::kCooperative &&
         !LongestRow(loops, context).empty();
}

// Rows of a symbolic length take the room of the longest, which is worth it
// only if that saves a sweep or a stride.
bool IsWorthItsRoom(const TilingRequest& request) {
  return request.sweeps > 1 || request.cross_loop != kNone ||
         std::ranges::all_of(
             ExtentsOf(request.loops, request.loops.reduced_set()),
             &Expr::is_constant);
}

}  // namespace

std::vector<int64_t> LongestRow(const Loops& loops,
                                const ScheduleContext& context) {
  std::vector<int64_t> longest;
  for (const Expr& extent : ExtentsOf(loops, loops.reduced_set())) {
    const std::optional<int64_t> bound = context.Bound(extent);
    if (!bound) return {};
    longest.push_back(*bound);
  }
  return longest;
}

StagedNest FormStagesFor(const Nest& nest, const Arrangement& arrangement,
                         bool persistent, const ScheduleContext& context) {
  const std::vector<Reach> reach = ReachOfAccesses(nest, arrangement, context);
  return FormStages(nest, {.enabled = persistent,
                           .vector_loop = arrangement.vector_loop,
                           .keep_loads = context.kernel_rules->keeps_loads,
                           .reach = reach});
}

int64_t DesiredSplit(const ArrangedNest& arranged,
                     const ScheduleContext& context) {
  const ForcedReduction forced = context.options.reduction;
  const Form form = FormOf(arranged.nest);
  if (!arranged.nest.loops.has_reduced() ||
      (form != Form::kPlain && form != Form::kScanning))
    return 1;
  if (forced != ForcedReduction::kAuto) {
    return forced == ForcedReduction::kSplit ? kForcedSplit : 1;
  }
  const int64_t count = context.kernel_rules->split_count(
      Describe(arranged.nest, WhenLooped(arranged),
               /*persistent=*/false, context),
      context.target);
  return count == 1 ? 1 : Scale(count, context.choice.parts);
}

StripShape DesiredStrips(int64_t columns, const ScheduleContext& context) {
  if (context.options.reduction == ForcedReduction::kSplit)
    return kForcedStrips;
  StripShape shape = context.kernel_rules->strips(columns, context.target);
  shape.most_strips = Scale(shape.most_strips, context.choice.parts);
  shape.least_height =
      Scale(shape.least_height, -std::max(context.choice.parts, 0));
  return shape;
}

bool FitsOnChip(const Nest& nest, const ScheduleContext& context) {
  if (FormOf(nest) == Form::kMixedOrder && nest.loops.parallel == 1 &&
      CountSweeps(nest) == 1)
    return true;
  return context.kernel_rules->can_persist(
      Describe(ExpandToTwoSweeps(nest), {nest.loops.size() - 1, kNone},
               /*persistent=*/true, context),
      context.target);
}

bool Serves(const Strategy& have, const Strategy& want,
            const ScheduleContext& context) {
  const Arrangement& arrangement = CommonPart(have.tiling);
  return have.nest.loops.extents == want.nest.loops.extents &&
         (have.persistent || !want.persistent) &&
         arrangement == CommonPart(want.tiling) &&
         context.kernel_rules->serves(have.tiling, want.tiling);
}

Strategy ChooseStrategy(const ArrangedNest& arranged,
                        const ScheduleContext& context) {
  const KernelRules& rules = *context.kernel_rules;
  if (MayPersist(arranged.nest.loops, context)) {
    Nest nest = ExpandToTwoSweeps(arranged.nest);
    const TilingRequest request =
        Describe(nest, arranged.arrangement, /*persistent=*/true, context);
    if (IsWorthItsRoom(request) && rules.can_persist(request, context.target)) {
      return {std::move(nest), true, rules.tile(request, context.target)};
    }
  }
  return {arranged.nest, false,
          rules.tile(Describe(arranged.nest, WhenLooped(arranged),
                              /*persistent=*/false, context),
                     context.target)};
}

}  // namespace ferrite
