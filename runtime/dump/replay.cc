#include "ferrite/runtime/dump/replay.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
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

absl::Status TraceCall(
    const Program& program, const Dump& dump, const ReplayOptions& options,
    absl::FunctionRef<absl::StatusOr<bool>(const Trace&)> goes_on) {
  FERRITE_ASSIGN_OR_RETURN(
      PreparedCall call,
      PreparedCall::Create(program, dump.inputs, RunOptionsOf(dump, options)));
  return call.TraceSteps(goes_on);
}

using Search = absl::StatusOr<std::optional<Finding>>;

// What `search` finds in the first run of a segment where it finds anything.
Search FindFirst(const Program& program, const Dump& dump,
                 const ReplayOptions& options,
                 absl::FunctionRef<Search(const Trace&)> search) {
  std::optional<Finding> finding;
  FERRITE_RETURN_IF_ERROR(TraceCall(
      program, dump, options, [&](const Trace& trace) -> absl::StatusOr<bool> {
        if (!trace.has_ended) return true;
        FERRITE_ASSIGN_OR_RETURN(finding, search(trace));
        return !finding;
      }));
  return finding;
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
std::string Blame(const Program& program, const Dump& dump,
                  const ReplayOptions& options) {
  const Search finding =
      FindFirst(program, dump, options, [&](const Trace& trace) {
        return FindWrongKernel(dump, program.plan(), trace, options.tolerance);
      });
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
  if (verdict.found_difference() && options.find_kernel)
    verdict.details.push_back(Blame(program, dump, options));
  if (options.nan_check == NanCheck::kOff) return verdict;
  const bool or_infinity = options.nan_check == NanCheck::kNanAndInfinity;
  FERRITE_ASSIGN_OR_RETURN(
      const std::optional<Finding> nan,
      FindFirst(program, dump, options, [&](const Trace& trace) {
        return FindNan(dump, program.plan(), trace, or_infinity);
      }));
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
  // Whether a variant runs may depend on data.
  if (plan.data_sizes.empty() || step < 0 || step >= std::ssize(plan.steps) ||
      plan.steps[step].control)
    FERRITE_RETURN_IF_ERROR(CheckKernelNumber(plan, step, dump.sizes));
  absl::StatusOr<Dump> kernel = absl::InvalidArgumentError(
      absl::StrCat("the call does not reach kernel ", step));
  const Segment& segment = plan.SegmentOf(step);
  FERRITE_RETURN_IF_ERROR(
      TraceCall(program, dump, options, [&](const Trace& trace) {
        const int next = std::ssize(trace.results);
        if (next < segment.first || next >= segment.end ||
            !plan.steps[step].RunsAt(trace.sizes))
          return true;
        if (trace.has_ended ? trace.fault.empty()
                            : next < FinishingStep(plan, step, trace.sizes))
          return true;
        kernel = CutKernel(dump, plan, trace, step);
        return false;
      }));
  return kernel;
}

}  // namespace ferrite
