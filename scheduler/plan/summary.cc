#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/control.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/plan/tiling.h"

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
                  : SignatureOf(plan.kernels[step.kernel]).arguments[i].*use;
    if (used) labels.push_back(BufferLabel(plan, step.buffers[i]));
  }
  return labels.empty() ? "nothing" : absl::StrJoin(labels, ", ");
}

std::string Strategy(const FusedKernel& kernel) {
  std::string text = "pointwise";
  if (kernel.loops.has_reduced()) {
    const auto sweeps = std::ranges::count_if(kernel.stages, &Stage::sweep);
    text = absl::StrCat(kernel.is_row_wise() ? "row-wise " : "column-wise ",
                        kernel.persistent() ? "persistent" : "looped", ", ",
                        sweeps, sweeps == 1 ? " sweep" : " sweeps");
  }
  if (kernel.form == Form::kScanning) text += ", scanning";
  if (std::ranges::any_of(kernel.body, &Instruction::looks_back))
    text += ", looking back";
  if (kernel.form == Form::kGrouped) text += ", with groups";
  if (kernel.form == Form::kOrdered) text += ", updating in order";
  if (const auto* gpu = std::get_if<GpuTiling>(&kernel.target_tiling);
      gpu != nullptr && gpu->row_blocks > 1) {
    absl::StrAppend(
        &text,
        gpu->cooperative ? ", in cooperating groups of " : ", in clusters of ",
        gpu->row_blocks);
  }
  if (kernel.tiling().depth_loop != kNone)
    return text + ", transposing two ways";
  return kernel.tiling().cross_loop == kNone ? text : text + ", transposing";
}

// The reduced loops of a GEMM are K and then the features, if it has those.
Loops LoopsOf(const GemmShape& shape, int64_t features = 0) {
  Loops loops = {shape.extents(), kKLoop};
  if (features > 0) loops.extents.emplace_back(features);
  return loops;
}

std::string Work(const Kernel& any, const Step& step) {
  const auto over = [&](std::string_view work, Loops loops) {
    for (Expr& extent : loops.extents) extent = step.InGraphSizes(extent);
    const TemplateKernel* kernel = As<TemplateKernel>(any);
    const bool is_pipelined =
        kernel != nullptr && kernel->pipeline() != nullptr;
    return absl::StrCat(is_pipelined ? "pipelined " : "", work, ", over ",
                        ToString(loops));
  };
  return std::visit(
      absl::Overload{
          [&](const FusedKernel& kernel) {
            return over(Strategy(kernel), kernel.loops);
          },
          [&](const GemmKernel& kernel) {
            return over("GEMM", LoopsOf(kernel.shape));
          },
          [&](const ThinGemm& kernel) {
            return over("thin GEMM", LoopsOf(kernel.shape));
          },
          [&](const DepthwiseKernel& kernel) {
            return over("depthwise convolution", LoopsOf(kernel.shape));
          },
          [&](const WinogradKernel& kernel) {
            return over("Winograd convolution", LoopsOf(kernel.shape));
          },
          [&](const AttentionKernel& kernel) {
            return over("attention", LoopsOf(kernel.shape, kernel.features));
          },
          [&](const BackToBackGemm& kernel) {
            return over("back-to-back GEMM",
                        LoopsOf(kernel.shape, kernel.features));
          },
          [&](const LibraryGemm& kernel) {
            return over("GEMM by cuBLASLt", LoopsOf(kernel.shape));
          },
          [&](const SortKernel& kernel) {
            return over(std::string(Name(kernel.pass)),
                        {{SizeArgument(SortKernel::kRows),
                          SizeArgument(SortKernel::kLength)},
                         2});
          },
          [&](const HorizontalFusion& kernel) {
            return absl::StrCat("horizontal fusion of ", kernel.CountRuns());
          }},
      any);
}

std::string Action(const Plan& plan, const Step& step) {
  if (step.call) {
    return absl::StrCat("function \"",
                        absl::Utf8SafeCEscape(step.call->function), "\"");
  }
  const Kernel& kernel = plan.kernels[step.kernel];
  return absl::StrCat("kernel ", step.kernel, ": ", Work(kernel, step));
}

void AppendRange(std::string* text, const SizeRange& range) {
  if (!range.has_upper_end()) {
    absl::StrAppend(text, range.size, " >= ", range.least);
    return;
  }
  if (range.least > 0) absl::StrAppend(text, range.least, " <= ");
  absl::StrAppend(text, range.size, " <= ", range.most);
}

}  // namespace

std::string ToString(std::span<const SizeRange> ranges) {
  return absl::StrJoin(ranges, " and ", AppendRange);
}

std::string Summarize(const Plan& plan) {
  std::string text;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    if (step.control) {
      absl::StrAppend(&text, "step ", i, ": ", ToString(*step.control), "\n");
      continue;
    }
    absl::StrAppend(&text, "step ", i, step.when.empty() ? "" : ", if ",
                    ToString(step.when), ": ",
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
  for (const std::string& sentence : plan.unfused_attention) {
    absl::StrAppend(&text, sentence, "\n");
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

}  // namespace ferrite
