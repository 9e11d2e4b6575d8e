#include "ferrite/ir/interpreter/agreement.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/perturbed.h"
#include "ferrite/ir/interpreter/spread.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

// A pair of trials explains most of the differences that are due to rounding,
// so next to none are left after this many,
constexpr int kMostTrials = 16;
// and after this many, there is no hope for an output that is mostly wrong.
constexpr int kTrialsToLoseHope = 6;

Tolerance ToleranceFor(const Tensor& expected,
                       const ToleranceOverrides& overrides) {
  const Tolerance usual = DefaultTolerance(expected);
  return {overrides.relative.value_or(usual.relative),
          overrides.absolute.value_or(usual.absolute)};
}

Agreement Report(const Comparison& comparison, DType type,
                 Tolerance tolerance) {
  const bool agrees = comparison.agrees();
  const bool is_equal = comparison.worst.empty();
  Agreement agreement = {agrees, "", comparison.elements, comparison.finite};
  std::string& text = agreement.description;
  if (agreement.is_vacuous()) {
    text = "no element is finite, so nothing was checked";
    return agreement;
  }
  text = !agrees    ? absl::StrCat(comparison.mismatches, " of ",
                                   comparison.elements, " elements differ")
         : is_equal ? "ok, exactly equal"
                    : "ok";
  if (IsFloat(ComponentType(type))) {
    absl::StrAppendFormat(&text, "%s at rtol %.3g, atol %s%.3g",
                          is_equal ? "," : "", tolerance.relative,
                          comparison.most_allowance > 0 ? "up to " : "",
                          tolerance.absolute + comparison.most_allowance);
  } else if (agrees && !is_equal) {
    text += " but for near ties";
  }
  if (agrees && comparison.finite < comparison.elements) {
    absl::StrAppend(&text, "; ", comparison.elements - comparison.finite,
                    " of ", comparison.elements, " elements are not finite");
  }
  if (!is_equal) absl::StrAppend(&text, "; worst: ", comparison.worst);
  return agreement;
}

// One output, and all that is known of it so far.
class OutputCheck {
 public:
  OutputCheck(const Tensor& actual, const Tensor& expected,
              const ToleranceOverrides& overrides)
      : actual_(actual),
        expected_(expected),
        tolerance_(ToleranceFor(expected, overrides)),
        // An ONNX test case may record an output of any type.
        has_type_(actual.type() == expected.type()) {
    if (has_type_) comparison_ = Compare(actual, expected, tolerance_);
  }

  // Whether a wider spread could change the result.
  bool is_open() const { return !comparison_.agrees(); }
  bool is_hopeless() const {
    return comparison_.mismatches >
           std::max<int64_t>(comparison_.elements / 4, 16);
  }

  void AddTrial(const Tensor& trial) {
    // An error may change a size that comes from data.
    if (trial.type() != expected_.type()) return;
    spread_.Add(trial);
    comparison_ = Compare(actual_, expected_, tolerance_, spread_);
  }

  Agreement result() const {
    if (has_type_) return Report(comparison_, expected_.dtype(), tolerance_);
    return {false, absl::StrCat("is ", ToString(actual_.type()), ", expected ",
                                ToString(expected_.type()))};
  }

 private:
  const Tensor& actual_;
  const Tensor& expected_;
  Tolerance tolerance_;
  bool has_type_;
  Spread spread_;
  Comparison comparison_;
};

// Widens the spreads of the outputs that differ, until none does.
absl::Status AllowForRounding(const Graph& graph,
                              std::span<const Tensor> inputs,
                              const SizeBindings& sizes,
                              std::span<OutputCheck> checks) {
  for (int trial = 0; trial < kMostTrials; ++trial) {
    if (std::ranges::none_of(checks, &OutputCheck::is_open) ||
        (trial >= kTrialsToLoseHope &&
         std::ranges::any_of(checks, &OutputCheck::is_hopeless))) {
      break;
    }
    const absl::StatusOr<std::vector<Tensor>> outputs =
        InterpretPerturbed(graph, inputs, sizes, trial);
    if (absl::IsUnimplemented(outputs.status())) break;
    // An error may push a computed index out of range.
    if (absl::IsOutOfRange(outputs.status())) continue;
    FERRITE_RETURN_IF_ERROR(outputs.status());
    for (size_t i = 0; i < checks.size(); ++i) {
      if (checks[i].is_open()) checks[i].AddTrial((*outputs)[i]);
    }
  }
  return absl::OkStatus();
}

}  // namespace

Agreement CheckAgreement(const Tensor& actual, const Tensor& expected,
                         const ToleranceOverrides& overrides) {
  return OutputCheck(actual, expected, overrides).result();
}

absl::StatusOr<std::vector<Agreement>> CheckOutputs(
    const Graph& graph, std::span<const Tensor> inputs,
    const SizeBindings& sizes, std::span<const Tensor> actual,
    std::span<const Tensor> expected, const ToleranceOverrides& overrides) {
  std::vector<OutputCheck> checks;
  for (size_t i = 0; i < actual.size(); ++i) {
    checks.emplace_back(actual[i], expected[i], overrides);
  }
  if (!overrides.absolute) {
    FERRITE_RETURN_IF_ERROR(AllowForRounding(graph, inputs, sizes, checks));
  }
  std::vector<Agreement> agreements;
  for (const OutputCheck& check : checks) agreements.push_back(check.result());
  return agreements;
}

bool TestsEveryOutput(std::span<const Agreement> outputs) {
  return std::ranges::none_of(outputs, &Agreement::is_vacuous) &&
         std::ranges::any_of(outputs, &Agreement::elements);
}

}  // namespace ferrite
