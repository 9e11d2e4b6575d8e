#include "ferrite/scheduler/schedule.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/fusion.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/kernel_builder.h"
#include "ferrite/scheduler/lowering.h"
#include "ferrite/scheduler/memory_plan.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/split.h"
#include "ferrite/scheduler/stages.h"
#include "ferrite/scheduler/strategy.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// Arranges each nest, splitting those that need it, and renumbers `refusals` to
// match: a refusal is between the end of one nest and the start of another.
std::vector<ArrangedNest> ArrangeAndSplit(NestProgram& program,
                                          std::span<Refusal> refusals,
                                          const ScheduleContext& context) {
  std::vector<ArrangedNest> launches;
  std::vector<int> starts = {0};
  for (const Nest& nest : program.nests) {
    ArrangedNest arranged = Arrange(nest, context);
    const int64_t parts =
        CountSweeps(nest) == 1 ? DesiredSplit(arranged, context) : 1;
    if (parts > 1) {
      SplitNests split = SplitReduction(arranged, parts, program, context);
      launches.push_back(std::move(split.parts));
      arranged = std::move(split.total);
    }
    launches.push_back(std::move(arranged));
    starts.push_back(static_cast<int>(launches.size()));
  }
  for (Refusal& refusal : refusals) {
    refusal.first = starts[refusal.first + 1] - 1;
    refusal.second = starts[refusal.second];
  }
  return launches;
}

// What the user wrote, leaving out views, which cost nothing.
std::vector<std::string> OperatorsOf(const Nest& nest, const Graph& graph) {
  std::vector<std::string> names;
  for (int id : nest.nodes) {
    const Node& node = graph.nodes[id];
    const std::string& name = node.origin.empty() ? node.op : node.origin;
    const bool computes = node.primitive == Primitive::kPointwise ||
                          node.primitive == Primitive::kReduce ||
                          node.primitive == Primitive::kGather ||
                          node.primitive == Primitive::kConcat ||
                          node.primitive == Primitive::kPad;
    if (computes && std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  }
  if (names.empty()) names.emplace_back("copy");
  return names;
}

// For each buffer that holds a value of the graph, the last nest to write it.
std::map<int, int> LastWriters(std::span<const ArrangedNest> nests,
                               const NestProgram& program) {
  std::map<int, int> writers;
  for (int i = 0; i < std::ssize(nests); ++i) {
    for (int buffer : BuffersOf(nests[i].nest, Opcode::kStore)) {
      if (program.contents.contains(buffer)) writers[buffer] = i;
    }
  }
  return writers;
}

void AddSteps(std::span<const ArrangedNest> nests,
              const ScheduleContext& context, Plan& plan) {
  absl::flat_hash_map<std::string, int> known;  // kernels, by their listing
  for (const ArrangedNest& nest : nests) {
    auto [kernel, step] = BuildKernel(nest, plan.buffers, context);
    const auto [entry, is_new] =
        known.try_emplace(ToString(kernel), plan.kernels.size());
    if (is_new) plan.kernels.push_back(std::move(kernel));
    step.kernel = entry->second;
    step.nodes = nest.nest.nodes;
    step.operators = OperatorsOf(nest.nest, *plan.graph);
    plan.steps.push_back(std::move(step));
  }
}

}  // namespace

absl::StatusOr<Plan> Schedule(const Graph& graph, const Target& target,
                              const ScheduleOptions& options) {
  const ScheduleContext context{target, options};
  FERRITE_ASSIGN_OR_RETURN(Graph prepared, Prepare(graph));
  Plan plan{.name = prepared.name,
            .target = target,
            .sizes = prepared.sizes,
            .requirements = prepared.requirements};
  plan.graph = std::make_shared<const Graph>(std::move(prepared));

  FERRITE_ASSIGN_OR_RETURN(NestProgram program, Lower(*plan.graph, context));
  plan.refusals = Fuse(program, context);
  // After fusion, so that reductions of one input share their split.
  std::vector<ArrangedNest> nests =
      ArrangeAndSplit(program, plan.refusals, context);
  const std::map<int, int> writers = LastWriters(nests, program);
  // Before kernels are built, so that they see one argument and not two that
  // alias.
  const std::vector<int> names = UpdateInPlace(nests, program.buffers);
  plan.buffers = std::move(program.buffers);
  AddSteps(nests, context, plan);
  for (const auto& [buffer, step] : writers) {
    plan.steps[step].results.push_back({program.contents[buffer], names[buffer],
                                        plan.buffers[buffer].strides});
  }
  PlanMemory(plan, context);

  if (plan.workspace_bytes.overflowed()) {
    return absl::InvalidArgumentError(
        "the size of the workspace exceeds 64 bits, or is too complex to work "
        "with");
  }
  return plan;
}

}  // namespace ferrite
