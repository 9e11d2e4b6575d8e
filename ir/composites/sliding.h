// What convolutions and pools share: windows that slide over the last axes.

#ifndef FERRITE_IR_COMPOSITES_SLIDING_H_
#define FERRITE_IR_COMPOSITES_SLIDING_H_

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"

namespace ferrite {

// How a window moves along one spatial axis.
struct Sliding {
  Expr Span() const { return dilation * (kernel - 1) + 1; }

  Expr extent;
  Expr kernel;
  Expr stride;
  Expr dilation;
  Expr before;
  Expr after;
  Expr steps;
  Expr overhang;  // of the last window, beyond the padding
};

// `own`, and then the parameters for padding and dilation.
std::vector<Parameter> WithSlidingParameters(std::vector<Parameter> own);

// The list `key` for `count` axes. One entry serves all.
absl::StatusOr<std::vector<Expr>> PerAxis(const Call& call,
                                          std::string_view key, size_t count);

// For the last axes of the first operand, but without Sliding::steps.
absl::StatusOr<std::vector<Sliding>> ReadSlides(
    Call& call, const std::vector<Expr>& kernel);

// With `ceil`, a last window may overhang, unless it would start in the
// padding.
absl::Status CountSteps(Call& call, std::vector<Sliding>& slides, bool ceil);

// `x` with its spatial axes replaced by the steps and then by the kernel.
Var Windows(Var x, const Operand& fill, std::span<const Sliding> slides);

std::vector<Expr> LastAxes(size_t count);

}  // namespace ferrite

#endif  // FERRITE_IR_COMPOSITES_SLIDING_H_
