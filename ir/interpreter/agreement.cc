#include "ferrite/ir/interpreter/agreement.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

Agreement CheckAgreement(const Tensor& actual, const Tensor& expected,
                         const ToleranceOverrides& overrides) {
  if (IsComplex(expected.dtype()))
    return CheckAgreement(actual.Components(), expected.Components(),
                          overrides);
  Tolerance tolerance = DefaultTolerance(expected);
  tolerance.relative = overrides.relative.value_or(tolerance.relative);
  tolerance.absolute = overrides.absolute.value_or(tolerance.absolute);
  const Comparison comparison = Compare(actual, expected, tolerance);
  if (comparison.worst.empty()) return {true, "ok, exactly equal"};
  std::string text = comparison.agrees()
                         ? "ok"
                         : absl::StrCat(comparison.mismatches, " of ",
                                        actual.size(), " elements differ");
  if (IsFloat(expected.dtype())) {
    absl::StrAppendFormat(&text, " at rtol %.3g, atol %.3g", tolerance.relative,
                          tolerance.absolute);
  }
  return {comparison.agrees(),
          absl::StrCat(text, "; worst: ", comparison.worst)};
}

}  // namespace ferrite
