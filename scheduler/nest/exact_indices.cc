#include "ferrite/scheduler/nest/exact_indices.h"

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

// An f32 holds every integer below this.
constexpr int64_t kExactLimit = 1 << 24;
constexpr int64_t kMostDenominator = 1 << 10;
constexpr int kMostDepth = 6;

struct Fraction {
  Expr numerator;
  int64_t denominator = 1;  // a power of two
};

std::optional<Fraction> ConstantFraction(double value) {
  for (int64_t denominator = 1; denominator <= kMostDenominator;
       denominator *= 2) {
    const double scaled = value * denominator;
    if (std::abs(scaled) < kExactLimit && scaled == std::floor(scaled))
      return Fraction{static_cast<int64_t>(scaled), denominator};
  }
  return std::nullopt;
}

std::optional<Fraction> AsFraction(std::span<const Instruction> body, int value,
                                   const Ranges& ranges, int depth) {
  const Instruction& step = body[value];
  if (step.type != DType::kF32 && step.type != DType::kF64) return std::nullopt;
  if (step.opcode == Opcode::kConstant)
    return ConstantFraction(std::get<double>(Decode(step.bits, step.type)));
  if (step.opcode != Opcode::kPointwise || depth == 0) return std::nullopt;
  Fraction result;
  if (const Instruction& first = body[step.operands[0]];
      step.op == PointwiseOp::kCast && first.opcode == Opcode::kIndex) {
    result = {first.index};
  } else if (step.op == PointwiseOp::kAdd || step.op == PointwiseOp::kMul) {
    const auto a = AsFraction(body, step.operands[0], ranges, depth - 1);
    const auto b = a ? AsFraction(body, step.operands[1], ranges, depth - 1)
                     : std::nullopt;
    if (!a || !b) return std::nullopt;
    result = {step.op == PointwiseOp::kMul ? a->numerator * b->numerator
                                           : a->numerator * b->denominator +
                                                 b->numerator * a->denominator,
              a->denominator * b->denominator};
  } else {
    return std::nullopt;
  }
  const bool is_exact = !result.numerator.overflowed() &&
                        result.denominator <= kMostDenominator &&
                        ranges.ProveNonNegative(result.numerator) &&
                        ranges.ProveLess(result.numerator, kExactLimit);
  return is_exact ? std::optional(result) : std::nullopt;
}

}  // namespace

std::optional<Expr> TruncatedIndex(std::span<const Instruction> body, int value,
                                   const Ranges& ranges) {
  const std::optional<Fraction> exact =
      AsFraction(body, value, ranges, kMostDepth);
  if (!exact || !exact->numerator.HasVariables()) return std::nullopt;
  return FloorDiv(exact->numerator, exact->denominator);
}

}  // namespace ferrite
