#include "ferrite/scheduler/schedule.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/fusion.h"
#include "ferrite/scheduler/isolation.h"
#include "ferrite/scheduler/lowering.h"
#include "ferrite/scheduler/memory_plan.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/steps.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

SizeBindings CompleteHints(const Graph& graph, const SizeBindings& given) {
  SizeBindings hints;
  for (const std::string& size : graph.sizes) {
    const auto hint = given.find(size);
    hints[size] = hint == given.end() ? kDefaultSizeHint : hint->second;
  }
  return hints;
}

}  // namespace

absl::StatusOr<Plan> Schedule(const Graph& graph, const Target& target,
                              const ScheduleOptions& options) {
  const ScheduleContext context{target, options};
  FERRITE_ASSIGN_OR_RETURN(Graph prepared, Prepare(graph));
  Plan plan{.name = prepared.name,
            .target = target,
            .sizes = prepared.sizes,
            .size_hints = CompleteHints(prepared, options.size_hints),
            .requirements = prepared.requirements,
            .warnings = WarnOfUnknownOperators(options)};
  plan.graph = std::make_shared<const Graph>(std::move(prepared));

  FERRITE_ASSIGN_OR_RETURN(NestProgram program, Lower(*plan.graph, context));
  for (const Requirement& limit : program.requirements) {
    if (!limit.expr.is_constant()) {
      plan.requirements.push_back(limit);
    } else if (limit.expr.constant_term() < 0) {
      return absl::InvalidArgumentError(limit.reason);
    }
  }
  std::vector<Refusal> refusals = Fuse(program, context);
  AddSteps(std::move(program), std::move(refusals), context, plan);
  PlanMemory(plan, context);

  if (plan.workspace_bytes.overflowed()) {
    return absl::InvalidArgumentError(
        "the size of the workspace exceeds 64 bits, or is too complex to work "
        "with");
  }
  return plan;
}

}  // namespace ferrite
