#include "ferrite/runtime/dump/replay.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/dump/diagnosis.h"
#include "ferrite/runtime/dump/kernel_graph.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

RunOptions RunOptionsOf(const Dump& dump, const ReplayOptions& options) {
  return {.sizes = dump.sizes,
          .threads = options.threads,
          .misalignment = dump.misaligned ? 1 : 0,
          .functions = options.functions};
}

absl::StatusOr<Trace> TraceCall(const Program& program, const Dump& dump,
                                int steps, const ReplayOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(
      PreparedCall call,
      PreparedCall::Create(program, dump.inputs, RunOptionsOf(dump, options)));
  return call.TraceSteps(steps);
}

absl::StatusOr<Verdict> RunAndJudge(const Program& program, const Dump& dump,
                                    const ReplayOptions& options) {
  const absl::StatusOr<std::vector<Tensor>> outputs =
      RunOnTensors(program, dump.inputs, RunOptionsOf(dump, options));
  if (absl::IsOutOfRange(outputs.status())) {
    return Judge(dump, {}, outputs.status().message(),
                 options.against_interpreter, options.tolerance);
  }
  FERRITE_RETURN_IF_ERROR(outputs.status());
  return Judge(dump, *outputs, "", options.against_interpreter,
               options.tolerance);
}

// A difference stands even if the search for its cause fails.
std::string Blame(const Dump& dump, const Plan& plan, const Trace& trace,
                  const ToleranceOverrides& tolerance) {
  const absl::StatusOr<std::optional<Finding>> finding =
      FindWrongKernel(dump, plan, trace, tolerance);
  if (!finding.ok()) {
    return absl::StrCat("cannot check each kernel: ",
                        finding.status().message());
  }
  if (*finding) return (*finding)->description;
  return "every kernel agrees with the interpreter on the tensors that it read";
}

}  // namespace

absl::StatusOr<Verdict> Replay(const Dump& dump, const ReplayOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(const Program program,
                           Compile(dump.graph, OptionsForReplay(dump)));
  FERRITE_ASSIGN_OR_RETURN(Verdict verdict,
                           RunAndJudge(program, dump, options));
  const bool blames = verdict.found_difference() && options.find_kernel;
  if (!blames && options.nan_check == NanCheck::kOff) return verdict;

  // A trace holds every temporary at once, so it is taken only when needed.
  const Plan& plan = program.plan();
  FERRITE_ASSIGN_OR_RETURN(
      const Trace trace, TraceCall(program, dump, plan.steps.size(), options));
  if (blames) {
    verdict.details.push_back(Blame(dump, plan, trace, options.tolerance));
  }
  if (options.nan_check == NanCheck::kOff) return verdict;
  const bool or_infinity = options.nan_check == NanCheck::kNanAndInfinity;
  FERRITE_ASSIGN_OR_RETURN(const std::optional<Finding> nan,
                           FindNan(dump, plan, trace, or_infinity));
  if (!nan) return verdict;
  if (verdict.kind == Verdict::Kind::kAgrees) {
    verdict = {Verdict::Kind::kStoresNan,
               verdict.summary + (or_infinity ? ", but is not finite"
                                              : ", but stores a NaN")};
  }
  verdict.details.push_back(nan->description);
  return verdict;
}

absl::StatusOr<Dump> CutKernel(const Dump& dump, int step,
                               const ReplayOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(const Program program,
                           Compile(dump.graph, OptionsForReplay(dump)));
  const Plan& plan = program.plan();
  FERRITE_RETURN_IF_ERROR(CheckKernelNumber(plan, step, dump.sizes));
  FERRITE_ASSIGN_OR_RETURN(
      const Trace trace,
      TraceCall(program, dump, FinishingStep(plan, step, dump.sizes), options));
  return CutKernel(dump, plan, trace, step);
}

}  // namespace ferrite
