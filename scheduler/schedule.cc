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
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/pieces.h"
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

absl::Status AddRequirements(const NestProgram& program, Plan& plan) {
  for (const Requirement& limit : program.requirements) {
    if (!limit.expr.is_constant()) {
      plan.requirements.push_back(limit);
    } else if (limit.expr.constant_term() < 0) {
      return absl::InvalidArgumentError(limit.reason);
    }
  }
  return absl::OkStatus();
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
  FERRITE_RETURN_IF_ERROR(AddRequirements(program, plan));
  std::vector<Refusal> refusals = Fuse(program, context);
  Pieces pieces = Divide(program, plan.size_hints, context);
  // Before kernels are built, so that they see one argument and not two that
  // alias.
  pieces.names = UpdateInPlace(pieces.nests, program);
  Launches launches = BuildLaunches(pieces, program);
  Bundle(launches, pieces, program, context);
  plan.refusals = BetweenSteps(std::move(refusals), pieces, launches);
  AddSteps(std::move(launches), plan);
  plan.buffers = std::move(program.buffers);
  PlanMemory(plan, context);

  if (IsUnused(options.tuning, pieces)) {
    plan.warnings.emplace_back(
        "the tuning names no kernel of this graph on this device");
  }
  if (plan.workspace_bytes.overflowed()) {
    return absl::InvalidArgumentError(
        "the size of the workspace exceeds 64 bits, or is too complex to work "
        "with");
  }
  return plan;
}

}  // namespace ferrite
