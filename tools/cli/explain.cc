#include <algorithm>
#include <array>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/text/printer.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tools/cli/command_line.h"
#include "ferrite/tools/cli/hints.h"
#include "ferrite/tools/cli/job.h"
#include "ferrite/tools/cli/model_flags.h"
#include "ferrite/tools/cli/subcommands.h"
#include "ferrite/tools/picture/svg.h"
#include "ferrite/tools/text.h"

namespace ferrite::cli {
namespace {

constexpr Flag kEmitFlag = {"--emit", "STAGE",
                            "summary (the default), ir, plan, source or svg"};
constexpr Flag kAfterFlag = {
    "--after", "PHASE",
    "print the program as that phase of the scheduler leaves it"};

std::string Interface(const Graph& graph) {
  std::string text;
  for (const GraphInput& input : graph.inputs) {
    const TensorType& type = graph.type(input.value);
    absl::StrAppend(&text, "input  ", Printable(input.name), ": ",
                    ToString(type));
    if (input.strides != DenseStrides(type.shape)) {
      absl::StrAppend(&text, " strides ", ToString(input.strides));
    }
    text += "\n";
  }
  for (const GraphOutput& output : graph.outputs) {
    absl::StrAppend(&text, "output ", Printable(output.name), ": ",
                    ToString(graph.type(output.value)));
    if (!std::ranges::is_sorted(output.order)) {
      absl::StrAppend(&text, " order [", absl::StrJoin(output.order, ", "),
                      "]");
    }
    text += "\n";
  }
  return text;
}

// The plan's own figures are symbolic.
absl::StatusOr<std::string> Totals(const Plan& plan,
                                   const SizeBindings& sizes) {
  Expr bytes;
  for (const Step& step : plan.steps) {
    if (step.RunsAt(sizes)) bytes += step.bytes;
  }
  FERRITE_ASSIGN_OR_RETURN(const int64_t traffic, EvaluateSize(bytes, sizes));
  FERRITE_ASSIGN_OR_RETURN(const int64_t workspace,
                           EvaluateSize(plan.workspace_bytes, sizes));
  return absl::StrCat("in all", sizes.empty() ? "" : ", with ",
                      FormatSizes(sizes), ": ",
                      FormatCount(CountSteps(plan, sizes), "kernel"), ", ",
                      FormatBytes(traffic), " of traffic, ",
                      FormatBytes(workspace), " of workspace");
}

absl::StatusOr<Target> TargetFor(const Job& job, Console console) {
  absl::StatusOr<Target> target = DetectTarget(job.compile);
  if (!target.ok() && job.compile.device == Device::kCuda) {
    console.err << "ferrite: assuming an H100 (" << target.status().message()
                << ")\n";
    target = Target::Hopper();
    target->has_blas = true;
  }
  return target;
}

absl::StatusOr<std::string> EmitAfter(std::string_view phase,
                                      const CommandLine& line,
                                      Console console) {
  if (line.Has(kEmitFlag))
    return absl::InvalidArgumentError("--after and --emit cannot be combined");
  const std::vector<std::string_view> phases = PhaseNames();
  if (std::ranges::count(phases, phase) == 0)
    return BadValue(kAfterFlag, "one of " + absl::StrJoin(phases, ", "), phase);
  FERRITE_ASSIGN_OR_RETURN(const Job job, Job::Load(line, console));
  FERRITE_ASSIGN_OR_RETURN(const Target target, TargetFor(job, console));
  return PrintAfter(phase, job.graph, target, job.compile.schedule);
}

absl::StatusOr<std::string> Emit(std::string_view stage,
                                 const CommandLine& line, Console console) {
  if (stage == "ir") {
    FERRITE_ASSIGN_OR_RETURN(const Graph graph,
                             LoadAnyGraph(line.graph_path(), line));
    FERRITE_ASSIGN_OR_RETURN(const Graph prepared, Prepare(graph));
    return PrintGraph(prepared);
  }
  FERRITE_ASSIGN_OR_RETURN(const Job job, Job::Load(line, console));
  FERRITE_ASSIGN_OR_RETURN(const Target target, TargetFor(job, console));
  FERRITE_ASSIGN_OR_RETURN(const Plan plan,
                           Schedule(job.graph, target, job.compile.schedule));
  if (stage == "plan") return ToString(plan);
  // The summary has the warnings in it.
  if (stage != "summary") Warn(plan, console);
  if (stage == "source") {
    return plan.target.device == Device::kCpu ? cpu::GenerateSource(plan).text
                                              : gpu::GenerateSource(plan).text;
  }
  SizeBindings sizes = job.run.sizes;
  sizes.insert(plan.size_hints.begin(), plan.size_hints.end());
  FERRITE_ASSIGN_OR_RETURN(const std::string totals, Totals(plan, sizes));
  if (stage == "svg") return picture::DrawSvg(plan, sizes, totals);
  std::string text = absl::StrCat(Interface(job.graph), "\n", Summarize(plan));
  for (const Hint& hint : FindHints(plan, sizes)) {
    text += ToString(hint);
  }
  return absl::StrCat(text, "\n", totals, "\n");
}

absl::StatusOr<Outcome> Explain(const CommandLine& line, Console console) {
  constexpr std::array kStages = {"summary", "ir", "plan", "source", "svg"};
  const std::string stage = line.Text(kEmitFlag).value_or("summary");
  if (std::ranges::count(kStages, stage) == 0) {
    return BadValue(kEmitFlag, "summary, ir, plan, source or svg", stage);
  }
  const std::optional<std::string> phase = line.Text(kAfterFlag);
  FERRITE_ASSIGN_OR_RETURN(
      const std::string text,
      phase ? EmitAfter(*phase, line, console) : Emit(stage, line, console));
  console.out << text;
  return Outcome::kDone;
}

}  // namespace

Subcommand ExplainSubcommand() {
  return {
      .name = "explain",
      .summary = "show the kernels, their traffic, and what did not fuse",
      .details =
          R"(Shows what GRAPH compiles to. It needs neither a C++ compiler nor a GPU.

  summary  the inputs and outputs, the kernels, why two did not fuse, and hints
  ir       the graph as the scheduler gets it, in the text form
  plan     the summary, with each kernel's loops and instructions
  source   the generated C++ or CUDA
  svg      a picture of the graph, with each kernel's operations grouped)",
      .flags = {kEmitFlag, kAfterFlag, kSizeFlag, kFixFlag, kConstantFlag,
                kExampleFlag, kDeviceFlag, kUnfusedFlag, kTuningFlag},
      .run = Explain,
  };
}

}  // namespace ferrite::cli
