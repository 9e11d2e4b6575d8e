#include "ferrite/scheduler/gemm/depthwise.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/windows.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

// The weights of a few channels must fit on the chip.
constexpr int64_t kMostTerms = 2048;

// The channels of a GPU's thread. More would leave few registers for the
// window.
constexpr int kLeastLanes = 4;

// Makes `loop` the last of `loops`.
void MoveLast(std::vector<int>& loops, int loop) {
  std::ranges::stable_partition(loops,
                                [&](int other) { return other != loop; });
}

// Empty unless whole vectors of channels can be loaded.
std::optional<Callback> MakeImage(const Nest& flattened,
                                  const AsDepthwise& routine,
                                  const ScheduleContext& context) {
  const GemmRules& rules = *context.gemm_rules;
  const Expr channel = Expr::Variable(kKLoop);
  const Expr& channels = flattened.loops.extents[kNLoop];
  const Nest image = ImageOf(flattened, routine.window, channels, channel,
                             Mod(channel, routine.group));
  if (rules.reads_runs) {
    std::optional<Callback> a = MakeIndirect(image, context);
    return a && a->run == channels.AsConstant().value_or(kEndlessRun)
               ? a
               : std::nullopt;
  }
  Callback a = MakeCallback(image, Role::kA,
                            std::max<int>(kLeastLanes, routine.group), context);
  return IsScattered(a) ? std::nullopt : std::optional(std::move(a));
}

// For a nest whose A is the image.
std::optional<Piece> AsDepthwisePiece(const Nest& nest,
                                      const ScheduleContext& context) {
  const std::vector<LoopSet> depends = Dependences(nest);
  const int image = YieldedBy(nest, Role::kA);
  const LoopSet by_weight = depends[YieldedBy(nest, Role::kB)];
  Axes axes(kKLoop + 1);
  Expr group = 1;
  for (int loop = 0; loop < nest.loops.size(); ++loop) {
    const bool is_channel = (by_weight & Only(loop)) != 0;
    axes[nest.loops.is_reduced(loop) ? kKLoop
         : is_channel                ? kNLoop
                                     : kBatchLoop]
        .push_back(loop);
    if (!nest.loops.is_reduced(loop) && is_channel &&
        (depends[image] & Only(loop)) == 0)
      group *= nest.loops.extents[loop];
  }
  const std::optional<int64_t> terms =
      ExtentOf(nest, axes[kKLoop]).AsConstant();
  const bool is_checked =
      std::ranges::any_of(nest.body, [&](const Instruction& check) {
        return check.opcode == Opcode::kCheck &&
               (depends[check.operands[0]] & nest.loops.reduced_set()) != 0;
      });
  if (axes[kBatchLoop].empty() || ExtentOf(nest, axes[kNLoop]) == group ||
      !terms || !group.is_constant() || is_checked)
    return std::nullopt;
  AsDepthwise routine = {.group = group.constant_term()};
  if (!SuitsDepthwise(routine.group,
                      *terms / std::max<int64_t>(routine.group, 1),
                      nest.body[image].type, context))
    return std::nullopt;

  // Everything follows the image's layout. The channels of a group come last.
  std::vector<AccessPattern> loads = AccessPatterns(nest, context);
  const std::vector<bool> sources = SourcesOf(nest, image);
  std::erase_if(
      loads, [&](const AccessPattern& load) { return !sources[load.value]; });
  for (std::vector<int>& loops : axes) SortByStride(loads, loops);
  std::ranges::stable_partition(axes[kNLoop], [&](int loop) {
    return (depends[image] & Only(loop)) != 0;
  });
  axes[kMLoop] = {axes[kBatchLoop].back()};
  axes[kBatchLoop].pop_back();
  const int within_group = routine.group > 1 ? axes[kKLoop].back() : kNone;
  if (within_group != kNone && nest.loops.extents[within_group] != group)
    return std::nullopt;
  for (int loop = nest.loops.parallel; loop < nest.loops.size(); ++loop) {
    const std::optional<Window> window =
        FindWindow(nest, axes[kMLoop][0], loop);
    if (!window || loop == within_group) continue;
    routine.window = *window;
    MoveLast(axes[kKLoop], loop);
  }
  MoveLast(axes[kKLoop], within_group);
  routine.window.rows = *terms / routine.group / routine.window.taps;
  Nest flattened = Flatten(nest, axes);
  if (!MakeImage(flattened, routine, context)) return std::nullopt;
  return Piece(std::move(flattened), routine);
}

}  // namespace

bool SuitsDepthwise(int64_t group, int64_t points, DType type,
                    const ScheduleContext& context) {
  return std::has_single_bit<uint64_t>(group) &&
         group <=
             context.gemm_rules->most_group_channels(type, context.target) &&
         points > 0 && points <= kMostTerms / group;
}

Pieces MakeDepthwise(const Nest& nest, NestProgram& /*program*/,
                     const ScheduleContext& context) {
  if (FormOf(nest) != Form::kGemm || FindOtherDot(nest) != kNone ||
      FindRowSum(nest) != kNone)
    return {};
  std::optional<Piece> piece = AsDepthwisePiece(nest, context);
  if (!piece) piece = AsDepthwisePiece(Exchanged(nest), context);
  return piece ? Pieces{*std::move(piece)} : Pieces();
}

DepthwiseKernel DraftDepthwise(const Nest& nest, const AsDepthwise& routine,
                               std::span<const Buffer> buffers,
                               const ScheduleContext& context) {
  const GemmRules& rules = *context.gemm_rules;
  DepthwiseKernel kernel;
  kernel.shape = ShapeOf(nest);
  kernel.window = routine.window;
  kernel.group = routine.group;
  const Callback image = *MakeImage(nest, routine, context);
  if (rules.reads_runs) {
    kernel.callbacks = {image, MakeCallback(nest, Role::kB, buffers, context),
                        MakeLineEpilogue(nest, buffers, context)};
  } else {
    // On a GPU, each weight goes to a thread of its own.
    kernel.callbacks = {
        image, MakeCallback(nest, Role::kB, /*lanes=*/1, context),
        MakeCallback(nest, Role::kEpilogue, image.lanes, context)};
  }
  rules.tile_depthwise(kernel, context);
  return kernel;
}

}  // namespace ferrite
