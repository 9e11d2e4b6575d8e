#include "ferrite/runtime/dump/verdict.h"

#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// What a call gave.
struct Outcome {
  std::span<const Tensor> outputs;  // unless there is a fault
  std::string_view fault;
};

Verdict Compare(const Graph& graph, Outcome actual, Outcome expected,
                std::string_view reference,
                const ToleranceOverrides& tolerance) {
  using enum Verdict::Kind;
  const std::string agrees = absl::StrCat("agrees with ", reference);
  const std::string differs = absl::StrCat("differs from ", reference);
  const std::string fault(actual.fault);
  const std::string expected_fault = absl::Utf8SafeCEscape(expected.fault);
  if (!fault.empty() && !expected_fault.empty()) {
    return {kAgrees, agrees, {"both fault: " + fault}};
  }
  if (!fault.empty()) {
    return {kUnexpectedFault, differs, {"unexpected fault: " + fault}};
  }
  if (!expected_fault.empty()) {
    return {kMissedFault, differs, {"expected a fault: " + expected_fault}};
  }
  Verdict verdict = {kOutputsDiffer, differs};
  for (size_t i = 0; i < actual.outputs.size(); ++i) {
    // An ONNX test case may record an output of any type.
    const TensorType type = actual.outputs[i].type(),
                     expected_type = expected.outputs[i].type();
    const Agreement check =
        type == expected_type
            ? CheckAgreement(actual.outputs[i], expected.outputs[i], tolerance)
            : Agreement{false,
                        absl::StrCat("is ", ToString(type), ", expected ",
                                     ToString(expected_type))};
    if (check.agrees) continue;
    verdict.details.push_back(
        absl::StrCat("output '", absl::Utf8SafeCEscape(graph.outputs[i].name),
                     "': ", check.description));
  }
  return verdict.details.empty() ? Verdict{kAgrees, agrees} : verdict;
}

}  // namespace

absl::StatusOr<Verdict> Judge(const Dump& dump, std::span<const Tensor> outputs,
                              std::string_view fault, bool against_interpreter,
                              const ToleranceOverrides& tolerance) {
  const auto compare = [&](std::string_view reference, Outcome expected) {
    return Compare(dump.graph, {outputs, fault}, expected, reference,
                   tolerance);
  };
  if (!against_interpreter && dump.outputs) {
    return compare("the recorded call", {.outputs = *dump.outputs});
  }
  if (!against_interpreter && !dump.fault.empty()) {
    return compare("the recorded call", {.fault = dump.fault});
  }
  const auto expected = Interpret(dump.graph, dump.inputs, dump.sizes);
  if (absl::IsOutOfRange(expected.status())) {
    return compare("the interpreter", {.fault = expected.status().message()});
  }
  FERRITE_RETURN_IF_ERROR(expected.status());
  return compare("the interpreter", {.outputs = *expected});
}

}  // namespace ferrite
