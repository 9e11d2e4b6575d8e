#include "ferrite/scheduler/gemm/thin_gemm.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/dequantization.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/packing.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// Smaller weights leave too little to share out, and to sum in each lane.
constexpr int64_t kLeastExtent = 64;

// The loads behind the operand `value` that run along K and along its rows.
std::vector<int> MatrixLoads(const Nest& nest, int value) {
  const std::vector<bool> sources = SourcesOf(nest, value);
  const std::vector<LoopSet> depends = Dependences(nest);
  const LoopSet reduced = nest.loops.reduced_set();
  std::vector<int> loads;
  for (int load = 0; load <= value; ++load) {
    if (sources[load] && nest.body[load].opcode == Opcode::kLoad &&
        (depends[load] & reduced) != 0 && (depends[load] & ~reduced) != 0)
      loads.push_back(load);
  }
  return loads;
}

// True if each row of the weights lies in one piece, without padding.
bool LiesAlongK(const Nest& nest, int weights, const Axes& axes,
                const ScheduleContext& context) {
  const std::vector<int> loads = MatrixLoads(nest, weights);
  std::vector<AccessPattern> accesses = AccessPatterns(nest, context);
  std::erase_if(accesses, [&](const AccessPattern& access) {
    return std::ranges::count(loads, access.value) == 0;
  });
  // A row of packed weights is at least an eighth as long as K.
  const int64_t least = context.Hint(ExtentOf(nest, axes[kKLoop])) / 8;
  const auto is_row = [&](const AccessPattern& access) {
    const Instruction& load = nest.body[access.value];
    return (load.mask == kNone || load.offset != kNone) &&
           std::ranges::all_of(axes[kNLoop], [&](int loop) {
             return nest.loops.extents[loop] == 1 ||
                    access.strides[loop] >= least;
           });
  };
  return std::ranges::any_of(accesses, is_row);
}

// True if the second dot can share all but its weights with the first.
bool CanPair(const Nest& nest, const GemmRules& rules) {
  const Operands& first = nest.body[FindDot(nest)].operands;
  const Operands& second = nest.body[FindOtherDot(nest)].operands;
  const std::vector<LoopSet> depends = Dependences(nest);
  for (size_t value = 0; value < nest.body.size(); ++value) {
    if (nest.body[value].has_effect() &&
        (depends[value] & nest.loops.reduced_set()) != 0)
      return false;
  }
  const auto is_dot = [](const Instruction& instruction) {
    return instruction.opcode == Opcode::kDot;
  };
  return std::ranges::count_if(nest.body, is_dot) <= rules.most_thin_dots &&
         first[0] == second[0] && depends[first[1]] == depends[second[1]] &&
         !Follows(nest, is_dot)[second[1]];
}

// The callback with the most lanes for which a GPU can unpack the weights in
// pairs, or a CPU can load each scale once; or else one with `lanes`.
Callback MakeWeights(const Nest& nest, Role role, int lanes,
                     const ScheduleContext& context) {
  const GemmRules& rules = *context.gemm_rules;
  for (int more = rules.most_thin_lanes(lanes, context.target); more >= lanes;
       more /= 2) {
    Callback weights = MakeCallback(nest, role, more, context);
    // A GPU has no use for one in f32.
    if (!rules.unpacks_in_pairs || ByteSize(Yielded(weights).type) == 2)
      weights.dequantization = FindDequantization(weights);
    if (rules.unpacks_in_pairs ? weights.dequantization.has_value()
                               : !IsScattered(weights))
      return weights;
  }
  return MakeCallback(nest, role, lanes, context);
}

}  // namespace

bool HasNarrowWeights(const Nest& nest) {
  const int weights = YieldedBy(nest, Role::kB);
  const auto is_narrow = [&](int load) {
    const DType type = nest.body[load].type;
    return ByteSize(type) == 1 ||
           (type == DType::kI32 &&
            std::ranges::count(nest.body, PointwiseOp::kShiftRight,
                               &Instruction::op) > 0);
  };
  return IsFloat(nest.body[weights].type) &&
         std::ranges::any_of(MatrixLoads(nest, weights), is_narrow);
}

bool IsThin(const Nest& nest, const ScheduleContext& context) {
  const ForcedGemm forced = context.options.gemm;
  if (FormOf(nest) != Form::kGemm ||
      (forced != ForcedGemm::kAuto && forced != ForcedGemm::kThin))
    return false;
  const GemmRules& rules = *context.gemm_rules;
  const int weights = YieldedBy(nest, Role::kB);
  const int64_t most_rows = rules.most_thin_rows(nest.body[weights].type);
  const bool is_pair = FindOtherDot(nest) != kNone;
  if (most_rows == 0 || (is_pair && !CanPair(nest, rules))) return false;
  if (forced == ForcedGemm::kThin) return true;

  const Axes axes = AssignAxes(nest, context);
  const GemmShape shape = ShapeOf(nest, axes);
  // Only VaryGemms knows that a symbolic number of rows stays small.
  const bool stays_few =
      shape.m.is_constant() || (!is_pair && HasNarrowWeights(nest));
  return stays_few && context.Hint(shape.m) <= most_rows &&
         std::min(context.Hint(shape.n), context.Hint(shape.k)) >=
             kLeastExtent &&
         LiesAlongK(nest, weights, axes, context);
}

std::optional<Nest> AsThin(const Nest& nest, const ScheduleContext& context) {
  if (IsThin(nest, context)) return nest;
  if (FormOf(nest) != Form::kGemm) return std::nullopt;
  Nest exchanged = Exchanged(nest);
  if (IsThin(exchanged, context)) return exchanged;
  return std::nullopt;
}

Pieces MakeThin(const Nest& nest, NestProgram& program,
                const ScheduleContext& context) {
  const std::optional<Nest> thin = AsThin(nest, context);
  if (!thin) return {};
  // Constant rows that fill most of a panel are better taken as the columns.
  const bool packs =
      CanPack(*thin, Role::kB, program.buffers, context) ||
      (CanPack(*thin, Role::kA, program.buffers, context) &&
       2 * context.Hint(ShapeOf(*thin, AssignAxes(*thin, context)).m) >=
           kPanelWidth);
  if (packs && context.options.gemm != ForcedGemm::kThin) return {};
  Axes axes = AssignAxes(*thin, context);
  SortByStride(AccessPatterns(*thin, context), axes[kKLoop]);
  return {Piece(Flatten(*thin, axes), AsThinGemm())};
}

ThinGemm DraftThinGemm(const Nest& nest, const ScheduleContext& context) {
  const GemmRules& rules = *context.gemm_rules;
  const DType type =
      rules.operand_type(nest.body[YieldedBy(nest, Role::kA)].type);
  const int lanes = rules.lanes(Role::kA, Form::kGemm, type, context.target);
  ThinGemm kernel;
  kernel.shape = ShapeOf(nest);
  // On a GPU, each sum goes to a thread of its own.
  const int results = context.target.threads_per_core > 1 ? 1 : lanes;
  kernel.callbacks = {MakeCallback(nest, Role::kA, lanes, context),
                      MakeWeights(nest, Role::kB, lanes, context),
                      MakeCallback(nest, Role::kEpilogue, results, context)};
  if (FindOtherDot(nest) != kNone) {
    kernel.callbacks.push_back(
        MakeWeights(nest, Role::kOtherB, lanes, context));
    if (kernel[Role::kOtherB].lanes != kernel[Role::kB].lanes) {
      for (Callback* weights : {&kernel.callbacks[1], &kernel.callbacks[3]})
        *weights = MakeCallback(nest, weights->role, lanes, context);
    }
  }
  if (FindRowSum(nest) != kNone)
    kernel.callbacks.push_back(
        MakeCallback(nest, Role::kRowTerms, lanes, context));
  kernel.target_tiling = rules.tile_thin(kernel, context);
  return kernel;
}

}  // namespace ferrite
