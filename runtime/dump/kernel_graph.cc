#include "ferrite/runtime/dump/kernel_graph.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

namespace {

// The first later step that uses a buffer which `step` writes, or kNone.
int FirstReader(const Plan& plan, int step, const SizeBindings& sizes) {
  const Step& writer = plan.steps[step];
  if (writer.call) return kNone;
  const std::vector<Argument>& arguments =
      SignatureOf(plan.kernels[writer.kernel]).arguments;
  std::vector<int> written;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].written) written.push_back(writer.buffers[i]);
  }
  for (int later = step + 1; later < plan.SegmentOf(step).end; ++later) {
    const Step& other = plan.steps[later];
    if (other.RunsAt(sizes) &&
        std::ranges::find_first_of(other.buffers, written) !=
            other.buffers.end())
      return later;
  }
  return kNone;
}

}  // namespace

std::vector<int> AxisOrder(std::span<const int64_t> strides) {
  std::vector<int> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](int a, int b) { return strides[a] > strides[b]; });
  return order;
}

absl::Status CheckKernelNumber(const Plan& plan, int step,
                               const SizeBindings& sizes) {
  if (step < 0 || step >= std::ssize(plan.steps)) {
    return absl::InvalidArgumentError(
        absl::StrCat("there is no kernel ", step, ": the graph has ",
                     plan.steps.size(), ", numbered from 0"));
  }
  if (plan.steps[step].control)
    return absl::InvalidArgumentError(
        absl::StrCat("step ", step, " is no kernel"));
  if (!plan.steps[step].RunsAt(sizes)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "kernel ", step, " is a variant for other sizes, and does not run"));
  }
  return absl::OkStatus();
}

std::string KernelLabel(const Plan& plan, int step) {
  if (plan.steps[step].control) return absl::StrCat("step ", step);
  return absl::StrCat(
      "kernel ", step, " (",
      absl::Utf8SafeCEscape(absl::StrJoin(plan.steps[step].operators, ", ")),
      ")");
}

int FinishingStep(const Plan& plan, int step, const SizeBindings& sizes) {
  const Step& start = plan.steps[step];
  if (!start.results.empty()) return step;
  const auto finishes = [&](const Placement& result) {
    return std::ranges::binary_search(start.nodes, result.value.node);
  };
  for (int later = step + 1; later < plan.SegmentOf(step).end; ++later) {
    const Step& other = plan.steps[later];
    if (!other.RunsAt(sizes)) continue;
    if (std::ranges::any_of(other.results, finishes)) return later;
    // Its value may be used up within the kernel that combines the parts.
    if (other.nodes == start.nodes && !other.results.empty()) return later;
  }
  const int reader = FirstReader(plan, step, sizes);
  return reader == kNone ? step : FinishingStep(plan, reader, sizes);
}

absl::StatusOr<Subgraph> KernelGraph(const Plan& plan, int step,
                                     const SizeBindings& sizes) {
  FERRITE_RETURN_IF_ERROR(CheckKernelNumber(plan, step, sizes));
  const int last = FinishingStep(plan, step, sizes);
  Boundary stored;
  const Segment& segment = plan.SegmentOf(step);
  for (int earlier = segment.first; earlier < last; ++earlier) {
    if (!plan.steps[earlier].RunsAt(sizes)) continue;
    for (const Placement& result : plan.steps[earlier].results) {
      stored.try_emplace(result.value, result.strides);
    }
  }
  std::vector<GraphOutput> outputs;
  for (const Placement& result : plan.steps[last].results) {
    FERRITE_ASSIGN_OR_RETURN(const Extents strides,
                             EvaluateSizes(result.strides, sizes));
    outputs.push_back(
        {NameOf(plan, last, result), result.value, AxisOrder(strides)});
  }
  FERRITE_ASSIGN_OR_RETURN(
      Subgraph part,
      ExtractSubgraph(*segment.graph, outputs, std::move(stored)));
  absl::StrAppend(&part.graph.name, "_kernel", step);
  return part;
}

std::string NameOf(const Plan& plan, int step, const Placement& result) {
  const Buffer& buffer = plan.buffers[result.buffer];
  return buffer.kind == Buffer::Kind::kOutput
             ? buffer.name
             : NameOf(*plan.SegmentOf(step).graph, result.value);
}

}  // namespace ferrite
