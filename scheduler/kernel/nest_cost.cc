#include "ferrite/scheduler/kernel/nest_cost.h"

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// Strips leave partial results for a second kernel, and the rows of each wait
// for one another, which takes about as long as a few launches.
constexpr double kStripPenalty = 1.1;
constexpr double kStripLaunches = 5;
constexpr double kStripsPerCore = 3;

}  // namespace

Cost CostOf(const Nest& nest, const ScheduleContext& context) {
  Cost cost = {.cycles = CountCycles(nest, context)};
  const Form form = FormOf(nest);
  if (IsGemm(form)) {
    for (const AccessPattern& access : AccessPatterns(nest, context))
      cost.bytes += access.bytes;
    return cost;
  }
  cost.bytes = StreamedBytes(nest, context);
  if (form != Form::kMixedOrder) return cost;
  cost.launches = kStripLaunches;
  cost.bytes *= kStripPenalty;
  // Groups of rows may be too few to occupy the machine.
  if (const int parallel = nest.loops.parallel; parallel > 1) {
    const double groups =
        context.Count(std::span(nest.loops.extents).first(parallel - 1));
    cost.bytes *= std::max(kStripsPerCore * context.target.cores / groups, 1.0);
  }
  return cost;
}

double CountCycles(const Nest& nest, const ScheduleContext& context) {
  std::vector<double> hints;
  for (const Expr& extent : nest.loops.extents)
    hints.push_back(context.Hint(extent));
  const auto points = [&](LoopSet loops) {
    double count = 1;
    for (; loops != 0; loops &= loops - 1)
      count *= hints[std::countr_zero(loops)];
    return count;
  };
  const std::vector<LoopSet> depends = Dependences(nest);
  double instructions = 0, cycles = 0;
  for (size_t value = 0; value < nest.body.size(); ++value) {
    const Instruction& instruction = nest.body[value];
    if (!Multiplies(instruction)) {
      instructions += CostOf(instruction) *
                      std::max(ByteSize(instruction.type) / 4, 1) *
                      points(depends[value]);
      continue;
    }
    const int a = instruction.operands[0], b = instruction.operands[1];
    cycles += CyclesOfMultiplyAdds(
        points(depends[a] | depends[b]), ByteSize(nest.body[b].type),
        context.target,
        instruction.opcode == Opcode::kDot && instruction.bits != 0);
    if (instruction.opcode == Opcode::kAttend &&
        instruction.bits == kWeightedMean)
      instructions += CostOf(Instruction{.opcode = Opcode::kReduce,
                                         .combiner = Combiner::kSoftmax}) *
                      points(depends[a]);
  }
  return cycles + CyclesOfLanes(instructions, context.target);
}

}  // namespace ferrite
