#include "ferrite/runtime/dump/replay.h"

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/dump/diagnosis.h"
#include "ferrite/runtime/jit.h"

namespace ferrite {
namespace {

struct Reference {
  std::string_view name;
  std::vector<Tensor> outputs;  // unless there is a fault
  std::string fault;
};

absl::StatusOr<Reference> FindReference(const Dump& dump,
                                        const ReplayOptions& options) {
  if (!options.against_interpreter && (dump.outputs || !dump.fault.empty())) {
    return Reference{"the recorded call",
                     dump.outputs.value_or(std::vector<Tensor>()), dump.fault};
  }
  Reference reference = {"the interpreter"};
  auto outputs = Interpret(dump.graph, dump.inputs, dump.sizes);
  if (absl::IsOutOfRange(outputs.status())) {
    reference.fault = outputs.status().message();
  } else {
    FERRITE_ASSIGN_OR_RETURN(reference.outputs, std::move(outputs));
  }
  return reference;
}

Verdict Judge(const Graph& graph, const Rerun& run, const Reference& reference,
              const ToleranceOverrides& tolerance) {
  using enum Verdict::Kind;
  const std::string agrees = absl::StrCat("agrees with ", reference.name);
  const std::string differs = absl::StrCat("differs from ", reference.name);
  const std::string expected_fault = absl::Utf8SafeCEscape(reference.fault);
  if (!run.fault.empty() && !expected_fault.empty()) {
    return {kAgrees, agrees, {"both fault: " + run.fault}};
  }
  if (!run.fault.empty()) {
    return {kUnexpectedFault, differs, {"unexpected fault: " + run.fault}};
  }
  if (!expected_fault.empty()) {
    return {kMissedFault, differs, {"expected a fault: " + expected_fault}};
  }
  Verdict verdict = {kOutputsDiffer, differs};
  for (size_t i = 0; i < run.outputs.size(); ++i) {
    const Agreement check =
        CheckAgreement(run.outputs[i], reference.outputs[i], tolerance);
    if (check.agrees) continue;
    verdict.details.push_back(
        absl::StrCat("output '", absl::Utf8SafeCEscape(graph.outputs[i].name),
                     "': ", check.description));
  }
  return verdict.details.empty() ? Verdict{kAgrees, agrees} : verdict;
}

absl::StatusOr<std::string> Blame(const Dump& dump, const Rerun& run,
                                  const ToleranceOverrides& tolerance) {
  FERRITE_ASSIGN_OR_RETURN(
      const std::optional<Finding> finding,
      FindWrongKernel(dump, run.plan, run.trace, tolerance));
  if (finding) return finding->description;
  return "every kernel agrees with the interpreter on the tensors that it read";
}

}  // namespace

absl::StatusOr<Rerun> RerunDump(const Dump& dump, Tracing tracing,
                                int threads) {
  CompileOptions options = dump.options;
  options.dump_dir = "";
  if (options.isa && !cpu::HostSupports(*options.isa)) options.isa.reset();
  FERRITE_ASSIGN_OR_RETURN(const Program program, Compile(dump.graph, options));
  FERRITE_ASSIGN_OR_RETURN(
      PreparedCall call,
      PreparedCall::Create(program, dump.inputs,
                           {.sizes = dump.sizes,
                            .threads = threads,
                            .misalignment = dump.misaligned ? 1 : 0}));
  Rerun run = {.plan = program.plan()};
  if (tracing == Tracing::kOn) {
    FERRITE_ASSIGN_OR_RETURN(run.trace, call.TraceSteps());
    run.fault = run.trace.fault;
  } else if (const absl::Status status = call.Run();
             absl::IsOutOfRange(status)) {
    run.fault = status.message();
  } else {
    FERRITE_RETURN_IF_ERROR(status);
  }
  if (run.fault.empty()) {
    FERRITE_ASSIGN_OR_RETURN(run.outputs, call.Outputs());
  }
  return run;
}

absl::StatusOr<Verdict> Replay(const Dump& dump, const ReplayOptions& options) {
  FERRITE_ASSIGN_OR_RETURN(Rerun run,
                           RerunDump(dump, Tracing::kOff, options.threads));
  FERRITE_ASSIGN_OR_RETURN(const Reference reference,
                           FindReference(dump, options));
  Verdict verdict = Judge(dump.graph, run, reference, options.tolerance);
  const bool agrees = verdict.kind == Verdict::Kind::kAgrees;
  const bool blames = !agrees && options.find_kernel;
  if (!blames && options.nan_check == NanCheck::kOff) return verdict;

  // A trace holds every temporary at once, so it is taken only when needed.
  FERRITE_ASSIGN_OR_RETURN(run, RerunDump(dump, Tracing::kOn, options.threads));
  if (blames) {
    FERRITE_ASSIGN_OR_RETURN(verdict.details.emplace_back(),
                             Blame(dump, run, options.tolerance));
  }
  if (options.nan_check == NanCheck::kOff) return verdict;
  FERRITE_ASSIGN_OR_RETURN(
      const std::optional<Finding> nan,
      FindNan(dump, run.plan, run.trace,
              options.nan_check == NanCheck::kNanAndInfinity));
  if (!nan) return verdict;
  verdict.details.push_back(nan->description);
  if (agrees) {
    verdict.kind = Verdict::Kind::kStoresNan;
    verdict.summary += ", but fails the NaN check";
  }
  return verdict;
}

}  // namespace ferrite
