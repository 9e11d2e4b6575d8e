#include "ferrite/ir/text/infix.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/expr.h"

namespace ferrite::text {
namespace {

using enum Precedence;

constexpr auto kInfixes = std::to_array<Infix>({
    {"==", kComparison, "eq"},
    {"!=", kComparison, "ne"},
    {"<", kComparison, "lt"},
    {"<=", kComparison, "le"},
    {">", kComparison, "lt", true},
    {">=", kComparison, "le", true},
    {"|", kOr, "or"},
    {"^", kXor, "xor"},
    {"&", kAnd, "and"},
    {"<<", kShift, "shift_left"},
    {">>", kShift, "shift_right"},
    {"+", kSum, "add"},
    {"-", kSum, "sub"},
    {"*", kProduct, "mul"},
    {"/", kProduct, "div"},
    {"//", kProduct, "floor_div"},
    {"%", kProduct, "mod"},
    {"**", kPower, "pow"},
});

Expr Power(Expr base, int64_t exponent) {
  Expr result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result *= base;
    base *= base;
  }
  return result;
}

std::optional<Expr> FoldSizes(std::string_view op, const Expr& a,
                              const Expr& b) {
  if (op == "add") return a + b;
  if (op == "sub") return a - b;
  if (op == "mul") return a * b;
  if (op == "floor_div") return FloorDiv(a, b);
  if (op == "mod") return Mod(a, b);
  if (op == "min") return Min(a, b);
  if (op == "max") return Max(a, b);
  if (op == "pow" && b.AsConstant() >= 0) return Power(a, b.constant_term());
  return std::nullopt;
}

std::optional<double> FoldFloats(std::string_view op, double a, double b) {
  if (op == "add") return a + b;
  if (op == "sub") return a - b;
  if (op == "mul") return a * b;
  if (op == "div") return a / b;
  if (op == "pow") return std::pow(a, b);
  return std::nullopt;
}

std::optional<double> AsFloat(const Operand& operand) {
  if (const auto* real = std::get_if<double>(&operand)) return *real;
  const auto* size = std::get_if<Expr>(&operand);
  if (size == nullptr || !size->is_constant()) return std::nullopt;
  return static_cast<double>(size->constant_term());
}

absl::StatusOr<std::optional<Operand>> FoldPair(std::string_view op,
                                                const Operand& left,
                                                const Operand& right) {
  const auto* a = std::get_if<Expr>(&left);
  const auto* b = std::get_if<Expr>(&right);
  if (a != nullptr && b != nullptr) {
    if ((op == "floor_div" || op == "mod") && b->AsConstant().value_or(1) < 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("a size's divisor must be positive, not ", *b));
    }
    if (const std::optional<Expr> size = FoldSizes(op, *a, *b)) {
      if (!size->overflowed()) return Operand(*size);
      return absl::InvalidArgumentError("this size expression is too large");
    }
  }
  const std::optional<double> x = AsFloat(left);
  const std::optional<double> y = AsFloat(right);
  if (!x.has_value() || !y.has_value()) return std::nullopt;
  return std::optional<Operand>(FoldFloats(op, *x, *y));
}

}  // namespace

const Infix* FindInfix(std::string_view mark) {
  for (const Infix& infix : kInfixes) {
    if (infix.mark == mark) return &infix;
  }
  return nullptr;
}

absl::StatusOr<std::optional<Operand>> FoldNumbers(
    std::string_view op, std::span<const Operand> operands) {
  if (operands.size() == 2) return FoldPair(op, operands[0], operands[1]);
  if (operands.size() != 1) return std::nullopt;
  const auto* real = std::get_if<double>(&operands[0]);
  if (op == "neg" && real != nullptr) return Operand(-*real);
  if (!std::holds_alternative<Expr>(operands[0])) return std::nullopt;
  if (op == "neg") return FoldPair("sub", Expr(0), operands[0]);
  if (op == "not") return FoldPair("sub", Expr(-1), operands[0]);
  return std::nullopt;
}

}  // namespace ferrite::text
