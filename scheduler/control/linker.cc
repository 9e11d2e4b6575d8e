#include "ferrite/scheduler/control/linker.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/control/segment_builder.h"
#include "ferrite/scheduler/launch/memory_plan.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/control.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

Linker::Linker(Plan plan, ScheduleContext context, SegmentScheduler schedule)
    : plan_(std::move(plan)),
      context_(std::move(context)),
      schedule_(std::move(schedule)),
      names_(plan_.sizes.begin(), plan_.sizes.end()) {
  plan_.requirements.clear();  // Segments add those that can be checked early.
  const Graph& graph = *plan_.graph;
  for (const auto& [size, node] : FindDefinitions(graph)) names_.insert(size);
  context_.options.size_hints.insert(plan_.size_hints.begin(),
                                     plan_.size_hints.end());
  for (const GraphInput& input : graph.inputs)
    plan_.buffers.push_back({Buffer::Kind::kInput, input.name,
                             graph.type(input.value), input.strides});
  for (const GraphOutput& output : graph.outputs) {
    const TensorType& type = graph.type(output.value);
    plan_.buffers.push_back({Buffer::Kind::kOutput, output.name, type,
                             DenseStrides(type.shape, output.order),
                             output.overwrites.value_or(kNone)});
    ChooseMemory(plan_.buffers.back(), /*is_conditional=*/false);
  }
}

Expr Linker::AddSize(GraphScope& scope, const std::string& name,
                     const Expr& typical) {
  // The sizes of the outermost graph keep their names.
  if (scope.outer == nullptr) names_.erase(name);
  return scope.sizes[name] = AddSize(name, typical);
}

Expr Linker::AddSize(const std::string& stem, const Expr& typical) {
  std::string name = stem;
  for (int n = 2; !names_.insert(name).second; ++n)
    name = absl::StrCat(stem, "_", n);
  plan_.size_hints[name] =
      context_.options.size_hints.emplace(name, context_.Hint(typical))
          .first->second;
  return Expr::Symbol(std::move(name));
}

// A branch that is not taken may need any amount, even a negative one.
void Linker::ChooseMemory(Buffer& buffer, bool is_conditional) const {
  const auto is_late = [&](const Expr& extent) {
    return is_conditional ? extent.HasSymbols() : HasDataSizes(extent);
  };
  buffer.offset = 0;
  if (std::ranges::any_of(buffer.type.shape, is_late)) buffer.region = 0;
}

int Linker::AddBuffer(const GraphScope& scope, TensorType type,
                      std::string name) {
  std::vector<Expr> strides = DenseStrides(type.shape);
  plan_.buffers.push_back({Buffer::Kind::kTemporary, std::move(name),
                           std::move(type), std::move(strides)});
  ChooseMemory(plan_.buffers.back(), scope.outer != nullptr);
  return std::ssize(plan_.buffers) - 1;
}

int Linker::AddControl(Control control, std::vector<int> buffers) {
  const auto define = [&](const std::string& size) {
    if (std::ranges::count(plan_.data_sizes, size) == 0)
      plan_.data_sizes.push_back(size);
  };
  if (const auto* read = std::get_if<ReadSizes>(&control))
    std::ranges::for_each(read->names, define);
  if (const auto* set = std::get_if<SetSizes>(&control)) {
    for (const auto& [size, value] : set->values) define(size);
  }
  plan_.steps.push_back({.kernel = kNone,
                         .control = std::move(control),
                         .buffers = std::move(buffers)});
  return next_step() - 1;
}

void Linker::Check(GraphScope& scope,
                   const std::vector<Requirement>& requirements) {
  CheckSizes check;
  for (const Requirement& requirement : requirements) {
    const auto is_same = [&](const Requirement& other) {
      return other.expr == requirement.expr &&
             other.is_equality == requirement.is_equality;
    };
    if (std::ranges::any_of(scope.checked, is_same)) continue;
    scope.checked.push_back(requirement);
    const bool is_late =
        scope.outer != nullptr || HasDataSizes(requirement.expr);
    (is_late ? check.requirements : plan_.requirements).push_back(requirement);
  }
  if (!check.requirements.empty()) AddControl(std::move(check));
}

absl::Status Linker::AddSegment(GraphScope& scope, SegmentBuilder builder) {
  FERRITE_ASSIGN_OR_RETURN(SegmentGraph segment, std::move(builder).Finish());
  if (segment.graph.outputs.empty()) {
    Check(scope, segment.graph.requirements);
    return absl::OkStatus();
  }
  FERRITE_ASSIGN_OR_RETURN(Plan part,
                           schedule_(segment.graph, plan_.size_hints));
  Check(scope, part.requirements);
  const std::vector<Expr> needed = BytesNeeded(part);
  std::vector<int>& buffers = segment.buffers;
  Reserve reserve;
  for (size_t i = 0; i < part.buffers.size(); ++i) {
    Buffer& buffer = part.buffers[i];
    if (i == buffers.size()) {
      if (buffer.is_temporary()) ChooseMemory(buffer, scope.outer != nullptr);
      // Whether its variant runs may depend on data too.
      if (buffer.is_temporary() && HasDataSizes(needed[i])) buffer.region = 0;
      buffers.push_back(std::ssize(plan_.buffers));
      plan_.buffers.push_back(buffer);
    }
    if (buffer.kind == Buffer::Kind::kInput ||
        plan_.buffers[buffers[i]].region == kNone)
      continue;
    reserve.bytes.emplace_back(
        buffers[i], buffer.is_temporary() ? needed[i]
                                          : Product(buffer.type.shape) *
                                                ByteSize(buffer.type.dtype));
  }
  if (!reserve.bytes.empty()) AddControl(std::move(reserve));
  Append(std::move(part), buffers);
  return absl::OkStatus();
}

void Linker::Append(Plan part, const std::vector<int>& buffers) {
  const int first = next_step();
  std::vector<int> kernels;
  for (Kernel& kernel : part.kernels) {
    const auto [entry, is_new] =
        kernels_.try_emplace(ToString(kernel), plan_.kernels.size());
    if (is_new) plan_.kernels.push_back(std::move(kernel));
    kernels.push_back(entry->second);
  }
  for (Step& step : part.steps) {
    if (step.kernel != kNone) step.kernel = kernels[step.kernel];
    for (int& buffer : step.buffers) buffer = buffers[buffer];
    for (Placement& result : step.results)
      result.buffer = buffers[result.buffer];
    plan_.steps.push_back(std::move(step));
  }
  plan_.segments.push_back(
      {part.graph,
       {buffers.begin(), buffers.begin() + std::ssize(part.graph->inputs)},
       first,
       next_step()});
  for (Refusal& refusal : part.refusals)
    plan_.refusals.push_back({first + refusal.first, first + refusal.second,
                              std::move(refusal.reason)});
  plan_.unfused_attention.insert(plan_.unfused_attention.end(),
                                 part.unfused_attention.begin(),
                                 part.unfused_attention.end());
  // A tuning is unused only if no segment uses it.
  if (plan_.segments.size() == 1) plan_.warnings = part.warnings;
  std::erase_if(plan_.warnings, [&](const std::string& warning) {
    return std::ranges::count(part.warnings, warning) == 0;
  });
}

absl::StatusOr<Plan> Linker::Finish() && {
  FERRITE_RETURN_IF_ERROR(PlanMemory(plan_, context_));
  return std::move(plan_);
}

}  // namespace ferrite
