#include "ferrite/scheduler/plan.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/dtype.h"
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
  for (int i = 0; i < std::ssize(step.buffers); ++i) {
    const bool used =
        step.call ? (i < step.call->operand_count) == (use == &Argument::read)
                  : plan.kernels[step.kernel].arguments[i].*use;
    if (used) labels.push_back(BufferLabel(plan, step.buffers[i]));
  }
  return labels.empty() ? "nothing" : absl::StrJoin(labels, ", ");
}

std::string Strategy(const Kernel& kernel) {
  if (kernel.routine == Routine::kLibraryProduct)
    return "matrix product by cuBLASLt";
  if (IsContraction(kernel.form)) {
    return absl::StrCat(kernel.tiling.lasting_blocks > 0 ? "pipelined " : "",
                        kernel.form == Form::kProduct ? "matrix product"
                        : kernel.key_start            ? "chain of products"
                                                      : "attention");
  }
  std::string text = "pointwise";
  if (kernel.loops.has_reduced()) {
    const auto sweeps = std::ranges::count_if(kernel.stages, &Stage::sweep);
    text = absl::StrCat(kernel.is_row_wise() ? "row-wise " : "column-wise ",
                        kernel.persistent ? "persistent" : "looped", ", ",
                        sweeps, sweeps == 1 ? " sweep" : " sweeps");
  }
  if (kernel.form == Form::kScanning) text += ", scanning";
  if (std::ranges::any_of(kernel.body, &Instruction::looks_back))
    text += ", looking back";
  if (kernel.form == Form::kGrouped) text += ", with groups";
  if (kernel.form == Form::kOrdered) text += ", updating in order";
  if (kernel.tiling.row_blocks > 1) {
    absl::StrAppend(&text,
                    kernel.tiling.cooperative ? ", in cooperating groups of "
                                              : ", in clusters of ",
                    kernel.tiling.row_blocks);
  }
  if (kernel.tiling.depth_loop != kNone) return text + ", transposing two ways";
  return kernel.tiling.cross_loop == kNone ? text : text + ", transposing";
}

std::string Work(const Kernel& kernel, const Step& step) {
  if (kernel.routine == Routine::kBundle) {
    int members = 0;
    for (const Member& member : kernel.members) members += member.count;
    return absl::StrCat("a bundle of ", members);
  }
  Loops loops = kernel.loops;
  for (Expr& extent : loops.extents) extent = step.InGraphSizes(extent);
  return absl::StrCat(kernel.routine == Routine::kSortRuns ? "sorting runs"
                      : kernel.routine == Routine::kMergeRuns
                          ? "merging runs"
                          : Strategy(kernel),
                      ", over ", ToString(loops));
}

std::string Action(const Plan& plan, const Step& step) {
  if (step.call) {
    return absl::StrCat("function \"",
                        absl::Utf8SafeCEscape(step.call->function), "\"");
  }
  const Kernel& kernel = plan.kernels[step.kernel];
  return absl::StrCat("kernel ", step.kernel, ": ", Work(kernel, step));
}

bool HasUpperEnd(const SizeRange& range) {
  return range.most != SizeRange().most;
}

void AppendRange(std::string* text, const SizeRange& range) {
  if (!HasUpperEnd(range)) {
    absl::StrAppend(text, range.size, " >= ", range.least);
    return;
  }
  if (range.least > 0) absl::StrAppend(text, range.least, " <= ");
  absl::StrAppend(text, range.size, " <= ", range.most);
}

}  // namespace

Expr Indicator(std::span<const SizeRange> ranges) {
  Expr margin = 1;
  for (const SizeRange& range : ranges) {
    if (range.least > 0) margin = Min(margin, range.size - range.least + 1);
    if (HasUpperEnd(range)) margin = Min(margin, range.most - range.size + 1);
  }
  return Max(margin, 0);
}

Expr Step::InGraphSizes(const Expr& expr) const {
  return expr.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
    for (int i = 0; i < std::ssize(sizes); ++i) {
      if (leaf.name == SizeArgumentName(i)) return sizes[i];
    }
    return std::nullopt;
  });
}

int CountSteps(const Plan& plan, const SizeBindings& sizes) {
  return std::ranges::count_if(
      plan.steps, [&](const Step& step) { return step.RunsAt(sizes); });
}

std::string Summarize(const Plan& plan) {
  std::string text;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    absl::StrAppend(&text, "step ", i, step.when.empty() ? "" : ", if ",
                    absl::StrJoin(step.when, " and ", AppendRange), ": ",
                    absl::StrJoin(step.operators, ", "), "\n");
    absl::StrAppend(&text, "  ", Action(plan, step), "\n");
    absl::StrAppend(&text, "  reads ", BufferList(plan, step, &Argument::read),
                    "; writes ", BufferList(plan, step, &Argument::written),
                    "; ", step.bytes, " bytes\n");
  }
  absl::StrAppend(&text, "workspace: ", plan.workspace_bytes, " bytes\n");
  for (const Refusal& refusal : plan.refusals) {
    absl::StrAppend(&text, "steps ", refusal.first, " and ", refusal.second,
                    " are not fused: ", refusal.reason, "\n");
  }
  for (const std::string& warning : plan.warnings) {
    absl::StrAppend(&text, "warning: ", warning, "\n");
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

Expr SpanOf(const Buffer& buffer) {
  Expr span = 1;
  for (size_t axis = 0; axis < buffer.strides.size(); ++axis) {
    span += (buffer.type.shape[axis] - 1) * buffer.strides[axis];
  }
  return IsComplex(buffer.type.dtype) ? 2 * span : span;
}

}  // namespace ferrite
