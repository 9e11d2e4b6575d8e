// The text form's infix and prefix operators, which follow Python's.

#ifndef FERRITE_IR_TEXT_INFIX_H_
#define FERRITE_IR_TEXT_INFIX_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"

namespace ferrite::text {

// From the loosest to the tightest.
enum class Precedence : uint8_t {
  kComparison,
  kOr,
  kXor,
  kAnd,
  kShift,
  kSum,
  kProduct,
  kPrefix,
  kPower,
};

struct Infix {
  std::string_view mark;
  Precedence precedence;
  std::string_view op;   // for Builder::Apply
  bool swapped = false;  // `op` takes the right operand first
};

// Null if `mark` is no infix operator.
const Infix* FindInfix(std::string_view mark);

// Does arithmetic whose result is again a size or a float, such as `2 * n`,
// `min(n, 8)` or `1 / 3`. Gives nothing where a tensor operation is needed.
absl::StatusOr<std::optional<Operand>> FoldNumbers(
    std::string_view op, std::span<const Operand> operands);

}  // namespace ferrite::text

#endif  // FERRITE_IR_TEXT_INFIX_H_
