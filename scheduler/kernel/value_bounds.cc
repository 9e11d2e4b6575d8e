#include "ferrite/scheduler/kernel/value_bounds.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// Integers up to this are exact in a double, and a product that is not lies
// beyond it. Floats keep their order when rounded, provided that no compiler
// contracts them.
constexpr double kLargest = 0x1p40;

bool IsFinite(ValueBounds x) { return x.IsWithin(-kLargest, kLargest); }

ValueBounds Spanning(std::initializer_list<double> values) {
  return {std::min(values), std::max(values)};
}

ValueBounds OfType(DType type) {
  if (type == DType::kBool) return {0, 1};
  if (IsFloat(type)) return {};
  const double count =
      ByteSize(type) == 8 ? HUGE_VAL : std::ldexp(1, 8 * ByteSize(type));
  return IsSignedInteger(type) ? ValueBounds{-count / 2, count / 2 - 1}
                               : ValueBounds{0, count - 1};
}

// What becomes of exact results in `type`: integers may wrap around, and floats
// are rounded, which keeps their order.
ValueBounds InType(ValueBounds exact, DType type) {
  const ValueBounds whole = OfType(type);
  if (!IsFinite(exact) || !exact.IsWithin(whole.least, whole.most))
    return whole;
  if (type == DType::kF32)
    return {static_cast<float>(exact.least), static_cast<float>(exact.most)};
  return IsFloat(type) && type != DType::kF64 ? whole : exact;
}

ValueBounds OfConstant(const Instruction& constant) {
  if (constant.type == DType::kBool)
    return Spanning({static_cast<double>(constant.bits != 0)});
  const double value = std::visit([](auto x) { return static_cast<double>(x); },
                                  Decode(constant.bits, constant.type));
  return InType({value, value}, constant.type);
}

ValueBounds OfIndex(const Instruction& index, const Ranges& ranges) {
  const auto end = [](const std::optional<Expr>& bound, double otherwise) {
    return bound && bound->is_constant() && !bound->overflowed()
               ? static_cast<double>(bound->constant_term())
               : otherwise;
  };
  return InType({end(ranges.LowerBound(index.index), -HUGE_VAL),
                 end(ranges.UpperBound(index.index), HUGE_VAL)},
                index.type);
}

// The answer is sure to be yes if `always`, and no if `never`.
ValueBounds Answer(bool always, bool never) {
  return {always ? 1.0 : 0.0, never ? 0.0 : 1.0};
}

// For operations that take integers of any size; `b` is the last operand.
std::optional<ValueBounds> OfOrdering(Op op, ValueBounds a, ValueBounds b) {
  switch (op) {
    case Op::kMin:
      return ValueBounds{std::min(a.least, b.least), std::min(a.most, b.most)};
    case Op::kMax:
      return ValueBounds{std::max(a.least, b.least), std::max(a.most, b.most)};
    case Op::kLt:
      return Answer(a.most < b.least, a.least >= b.most);
    case Op::kLe:
      return Answer(a.most <= b.least, a.least > b.most);
    default:
      return std::nullopt;
  }
}

// The exact results, for finite operands.
ValueBounds OfArithmetic(const Instruction& step, ValueBounds a,
                         ValueBounds b) {
  switch (step.op) {
    case Op::kAdd:
      return {a.least + b.least, a.most + b.most};
    case Op::kSub:
      return {a.least - b.most, a.most - b.least};
    case Op::kMul:
      return Spanning({a.least * b.least, a.least * b.most, a.most * b.least,
                       a.most * b.most});
    case Op::kNeg:
      return {-a.most, -a.least};
    case Op::kAbs:
      return {std::max({a.least, -a.most, 0.0}), std::max(-a.least, a.most)};
    case Op::kFloor:
      return {std::floor(a.least), std::floor(a.most)};
    case Op::kFloorDiv:
      if (IsFloat(step.type) || b.least < 1) return {};
      return {std::min(a.least, 0.0),
              std::floor(std::max(a.most, 0.0) / b.least)};
    case Op::kCast:
      if (step.type == DType::kBool) return {};
      return IsFloat(step.type)
                 ? a
                 : ValueBounds{std::trunc(a.least), std::trunc(a.most)};
    default:
      return {};
  }
}

ValueBounds OfPointwise(const Instruction& step, DType operand_type,
                        std::span<const ValueBounds> bounds) {
  const ValueBounds a = bounds[step.operands[step.op == Op::kSelect]],
                    b = bounds[step.operands.back()];
  const bool is_finite = IsFinite(a) && IsFinite(b);
  if (IsFloat(operand_type) && !is_finite) return OfType(step.type);
  if (step.op == Op::kSelect) {
    const ValueBounds condition = bounds[step.operands[0]];
    return condition.least == 1  ? a
           : condition.most == 0 ? b
                                 : Spanning({a.least, a.most, b.least, b.most});
  }
  if (const std::optional<ValueBounds> ordered = OfOrdering(step.op, a, b))
    return *ordered;
  if (step.op == Op::kMod && !IsFloat(step.type) && b.IsWithin(1, kLargest))
    return {0, b.most - 1};
  return is_finite ? InType(OfArithmetic(step, a, b), step.type)
                   : OfType(step.type);
}

}  // namespace

std::vector<ValueBounds> BoundValues(const Nest& nest) {
  const Ranges ranges = nest.loops.ranges();
  std::vector<ValueBounds> bounds;
  for (const Instruction& step : nest.body) {
    bounds.push_back(
        step.opcode == Opcode::kConstant ? OfConstant(step)
        : step.opcode == Opcode::kIndex  ? OfIndex(step, ranges)
        : step.opcode == Opcode::kPointwise
            ? OfPointwise(step, nest.body[step.operands.back()].type, bounds)
            : OfType(step.type));
  }
  return bounds;
}

}  // namespace ferrite
