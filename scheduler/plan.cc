#include "ferrite/scheduler/plan.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite {
namespace {

std::string BufferLabel(const Plan& plan, int id) {
  const Buffer& buffer = plan.buffers[id];
  if (buffer.kind == Buffer::Kind::kInput ||
      buffer.kind == Buffer::Kind::kOutput) {
    return absl::Utf8SafeCEscape(buffer.name);
  }
  return absl::StrCat(
      buffer.kind == Buffer::Kind::kConstant ? "constant " : "temporary ",
      ToString(buffer.type));
}

std::string BufferList(const Plan& plan, const Step& step,
                       bool Argument::* use) {
  std::vector<std::string> labels;
  for (size_t i = 0; i < step.buffers.size(); ++i) {
    if (plan.kernels[step.kernel].arguments[i].*use) {
      labels.push_back(BufferLabel(plan, step.buffers[i]));
    }
  }
  return labels.empty() ? "nothing" : absl::StrJoin(labels, ", ");
}

std::string Strategy(const Kernel& kernel) {
  std::string text = "pointwise";
  if (kernel.loops.has_reduced()) {
    const auto sweeps = std::ranges::count_if(kernel.stages, &Stage::sweep);
    text = absl::StrCat(kernel.is_row_wise() ? "row-wise " : "column-wise ",
                        kernel.persistent ? "persistent" : "looped", ", ",
                        sweeps, sweeps == 1 ? " sweep" : " sweeps");
  }
  return kernel.tiling.cross_loop == kNone ? text : text + ", transposing";
}

// The step's loops in terms of the graph's sizes.
Loops LoopsOf(const Kernel& kernel, const Step& step) {
  Loops loops = kernel.loops;
  for (Expr& extent : loops.extents) {
    extent = extent.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
      for (int i = 0; i < kernel.size_count; ++i) {
        if (leaf.name == SizeArgumentName(i)) return step.sizes[i];
      }
      return std::nullopt;
    });
  }
  return loops;
}

}  // namespace

std::string Summarize(const Plan& plan) {
  std::string text;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    const Kernel& kernel = plan.kernels[step.kernel];
    absl::StrAppend(&text, "step ", i, ": ",
                    absl::StrJoin(step.operators, ", "), "\n");
    absl::StrAppend(&text, "  kernel ", step.kernel, ": ", Strategy(kernel),
                    ", over ", ToString(LoopsOf(kernel, step)), "\n");
    absl::StrAppend(&text, "  reads ", BufferList(plan, step, &Argument::read),
                    "; writes ", BufferList(plan, step, &Argument::written),
                    "; ", step.bytes, " bytes\n");
  }
  absl::StrAppend(&text, "workspace: ", plan.workspace_bytes, " bytes\n");
  for (const Refusal& refusal : plan.refusals) {
    absl::StrAppend(&text, "steps ", refusal.first, " and ", refusal.second,
                    " are not fused: ", refusal.reason, "\n");
  }
  return text;
}

std::string ToString(const Plan& plan) {
  std::string text = Summarize(plan);
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    absl::StrAppend(&text, "\nkernel ", i, ": ", ToString(plan.kernels[i]));
  }
  return text;
}

}  // namespace ferrite
