#include "ferrite/scheduler/strategy.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/access_pattern.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/coalescing.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/cpu_tiling.h"
#include "ferrite/scheduler/gpu_tiling.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/reductions.h"
#include "ferrite/scheduler/stages.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tiling_request.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

// How many parts a split has when it is forced: few, and leaving a short one.
constexpr int64_t kForcedSplit = 3;
constexpr StripShape kForcedStrips = {
    .width = 48, .most_strips = 5, .least_height = 3};

struct TargetRules {
  bool (*can_persist)(const TilingRequest&, const Target&);
  int64_t (*split_count)(const TilingRequest&, const Target&);
  Tiling (*tile)(const TilingRequest&, const Target&);
  bool (*serves)(const Tiling& have, const Tiling& want);
  StripShape (*strips)(int64_t columns, const Target&);
  // A CPU finds a row that it has just read in its cache; a GPU's caches are
  // shared by too many rows.
  bool keep_loads;
};

TargetRules RulesFor(const Target& target) {
  if (target.device == Device::kCpu) {
    return {CpuCanPersist,   CpuSplitCount, CpuTiling,
            CpuTilingServes, CpuStrips,     false};
  }
  return {GpuCanPersist,   GpuSplitCount, GpuTiling,
          GpuTilingServes, GpuStrips,     true};
}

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
  return loops.has_reduced() && context.choice.looped == 0 &&
         forced != ForcedReduction::kLooped &&
         forced != ForcedReduction::kClustered &&
         forced != ForcedReduction::kCooperative &&
         std::ranges::all_of(ExtentsOf(loops, loops.reduced_set()),
                             &Expr::is_constant);
}

}  // namespace

StagedNest FormStagesFor(const Nest& nest, const Arrangement& arrangement,
                         bool persistent, const ScheduleContext& context) {
  const std::vector<Reach> reach = ReachOfAccesses(nest, arrangement, context);
  return FormStages(nest, {.enabled = persistent,
                           .vector_loop = arrangement.vector_loop,
                           .keep_loads = RulesFor(context.target).keep_loads,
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
  const int64_t count =
      RulesFor(context.target)
          .split_count(Describe(arranged.nest, WhenLooped(arranged),
                                /*persistent=*/false, context),
                       context.target);
  return count == 1 ? 1 : Scale(count, context.choice.parts);
}

StripShape DesiredStrips(int64_t columns, const ScheduleContext& context) {
  if (context.options.reduction == ForcedReduction::kSplit)
    return kForcedStrips;
  StripShape shape = RulesFor(context.target).strips(columns, context.target);
  shape.most_strips = Scale(shape.most_strips, context.choice.parts);
  shape.least_height =
      Scale(shape.least_height, -std::max(context.choice.parts, 0));
  return shape;
}

bool FitsNearMemory(const Nest& nest, const ScheduleContext& context) {
  if (FormOf(nest) == Form::kMixed && nest.loops.parallel == 1 &&
      CountSweeps(nest) == 1)
    return true;
  return RulesFor(context.target)
      .can_persist(
          Describe(ExpandToTwoSweeps(nest), {nest.loops.size() - 1, kNone},
                   /*persistent=*/true, context),
          context.target);
}

bool Serves(const Strategy& have, const Strategy& want, const Target& target) {
  return have.nest.loops.extents == want.nest.loops.extents &&
         have.tiling.vector_loop == want.tiling.vector_loop &&
         have.tiling.cross_loop == want.tiling.cross_loop &&
         have.tiling.depth_loop == want.tiling.depth_loop &&
         RulesFor(target).serves(have.tiling, want.tiling);
}

Strategy ChooseStrategy(const ArrangedNest& arranged,
                        const ScheduleContext& context) {
  const TargetRules rules = RulesFor(context.target);
  if (MayPersist(arranged.nest.loops, context)) {
    Nest nest = ExpandToTwoSweeps(arranged.nest);
    const TilingRequest request =
        Describe(nest, arranged.arrangement, /*persistent=*/true, context);
    if (rules.can_persist(request, context.target)) {
      return {std::move(nest), true, rules.tile(request, context.target)};
    }
  }
  return {arranged.nest, false,
          rules.tile(Describe(arranged.nest, WhenLooped(arranged),
                              /*persistent=*/false, context),
                     context.target)};
}

}  // namespace ferrite
