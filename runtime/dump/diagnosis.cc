#include "ferrite/runtime/dump/diagnosis.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/dump/kernel_graph.h"

namespace ferrite {
namespace {

std::string Quoted(std::string_view name) {
  return absl::StrCat("'", absl::Utf8SafeCEscape(name), "'");
}

// The elements of an input or a stored value of the segment's `graph`.
absl::StatusOr<Tensor> Contents(Value value, const Graph& graph,
                                const Plan& plan, const Trace& trace) {
  for (size_t i = 0; i < trace.inputs.size(); ++i) {
    if (graph.inputs[i].value == value) return trace.inputs[i];
  }
  for (size_t step = 0; step < trace.results.size(); ++step) {
    for (size_t i = 0; i < trace.results[step].size(); ++i) {
      if (plan.steps[step].results[i].value == value) {
        return trace.results[step][i];
      }
    }
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "the call stops before it computes ", Quoted(NameOf(graph, value)),
      ", at ", KernelLabel(plan, trace.results.size()), ": ", trace.fault));
}

// Empty if the step's results agree with the interpreter's.
absl::StatusOr<std::string> Disagreement(const Dump& kernel,
                                         const std::vector<Tensor>& results,
                                         const ToleranceOverrides& tolerance) {
  const absl::StatusOr<std::vector<Tensor>> expected =
      Interpret(kernel.graph, kernel.inputs, kernel.sizes);
  if (absl::IsOutOfRange(expected.status())) {
    return absl::StrCat("misses a fault: ", expected.status().message());
  }
  FERRITE_RETURN_IF_ERROR(expected.status());
  FERRITE_ASSIGN_OR_RETURN(
      const std::vector<Agreement> checks,
      CheckOutputs(kernel.graph, kernel.inputs, kernel.sizes, results,
                   *expected, tolerance));
  for (size_t i = 0; i < checks.size(); ++i) {
    if (checks[i].agrees) continue;
    return absl::StrCat("is the first to differ from the interpreter, in ",
                        Quoted(kernel.graph.outputs[i].name), ": ",
                        checks[i].description);
  }
  return "";
}

// Such as "nan at [0, 3]". Empty if there is none.
std::string FirstNan(const Tensor& tensor, bool or_infinity) {
  if (IsComplex(tensor.dtype()))
    return FirstNan(tensor.Components(), or_infinity);
  if (!IsFloat(tensor.dtype())) return "";
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    const double element = std::get<double>(tensor.Get(i));
    if (or_infinity ? !std::isfinite(element) : std::isnan(element)) {
      return absl::StrCat(FormatElement(tensor, i), " at ",
                          FormatCoordinates(tensor, i));
    }
  }
  return "";
}

// Tells a kernel that made a NaN from one that may only have passed it on.
std::string DescribeInputs(const Dump& kernel, bool or_infinity) {
  for (size_t i = 0; i < kernel.inputs.size(); ++i) {
    const std::string found = FirstNan(kernel.inputs[i], or_infinity);
    if (found.empty()) continue;
    return absl::StrCat("its input ", Quoted(kernel.graph.inputs[i].name),
                        " already holds ", found);
  }
  return "its inputs hold none";
}

}  // namespace

absl::StatusOr<Dump> CutKernel(const Dump& dump, const Plan& plan,
                               const Trace& trace, int step) {
  FERRITE_ASSIGN_OR_RETURN(Subgraph part, KernelGraph(plan, step, trace.sizes));
  Dump kernel = {.graph = std::move(part.graph),
                 .options = dump.options,
                 .misaligned = dump.misaligned};
  for (const std::string& size : kernel.graph.sizes)
    kernel.sizes[size] = trace.sizes.at(size);
  for (const Value source : part.sources) {
    FERRITE_ASSIGN_OR_RETURN(
        Tensor input,
        Contents(source, *plan.SegmentOf(step).graph, plan, trace));
    kernel.inputs.push_back(std::move(input));
  }
  return kernel;
}

absl::StatusOr<std::optional<Finding>> FindWrongKernel(
    const Dump& dump, const Plan& plan, const Trace& trace,
    const ToleranceOverrides& tolerance) {
  int step = 0;
  for (; step < std::ssize(trace.results); ++step) {
    // The interpreter has nothing to say about an outside function.
    if (trace.results[step].empty() || plan.steps[step].call) continue;
    FERRITE_ASSIGN_OR_RETURN(const Dump kernel,
                             CutKernel(dump, plan, trace, step));
    FERRITE_ASSIGN_OR_RETURN(
        const std::string problem,
        Disagreement(kernel, trace.results[step], tolerance));
    if (problem.empty()) continue;
    return Finding{step, absl::StrCat(KernelLabel(plan, step), " ", problem)};
  }
  if (trace.fault.empty()) return std::nullopt;
  return Finding{
      step, absl::StrCat(KernelLabel(plan, step), " faults: ", trace.fault)};
}

absl::StatusOr<std::optional<Finding>> FindNan(const Dump& dump,
                                               const Plan& plan,
                                               const Trace& trace,
                                               bool or_infinity) {
  for (int step = 0; step < std::ssize(trace.results); ++step) {
    for (size_t i = 0; i < trace.results[step].size(); ++i) {
      const std::string found = FirstNan(trace.results[step][i], or_infinity);
      if (found.empty()) continue;
      FERRITE_ASSIGN_OR_RETURN(const Dump kernel,
                               CutKernel(dump, plan, trace, step));
      return Finding{
          step, absl::StrCat(KernelLabel(plan, step), " stores ", found, " of ",
                             Quoted(kernel.graph.outputs[i].name), "; ",
                             DescribeInputs(kernel, or_infinity))};
    }
  }
  return std::nullopt;
}

}  // namespace ferrite
