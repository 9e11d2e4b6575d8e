#include "ferrite/codegen_cpu/prebuilt/arithmetic.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "ferrite/codegen_cpu/prebuilt/chain_primitive.h"
#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite::cpu::prebuilt {
namespace {

bool IsNarrowInteger(DType type) {
  return IsInteger(type) && ByteSize(type) < 4;
}

DType Widened(DType type) { return IsNarrowInteger(type) ? DType::kI32 : type; }

// True if `op` on narrow integers gives one in their range.
bool StaysInRange(PointwiseOp op) {
  using enum PointwiseOp;
  return op == kAnd || op == kOr || op == kXor || op == kShiftRight ||
         op == kMax || op == kMin;
}

std::optional<Link::Code> LinkOf(PointwiseOp op, DType type) {
  using Op = PointwiseOp;
  using enum Link::Code;
  constexpr std::pair<Op, Link::Code> kLinks[] = {
      {Op::kAdd, kAdd},     {Op::kSub, kSub},         {Op::kMul, kMul},
      {Op::kDiv, kDiv},     {Op::kMax, kMaximum},     {Op::kMin, kMinimum},
      {Op::kFma, kFma},     {Op::kNeg, kNeg},         {Op::kAbs, kAbs},
      {Op::kRound, kRound}, {Op::kExp, kExp},         {Op::kErf, kErf},
      {Op::kTanh, kTanh},   {Op::kSigmoid, kSigmoid}, {Op::kLt, kLt},
      {Op::kLe, kLe}};
  if (op == Op::kAdd && type == DType::kI32) return kAddI32;
  for (const auto& [known, link] : kLinks) {
    if (known == op && type == DType::kF32) return link;
  }
  return std::nullopt;
}

std::optional<Link::Code> LinkOf(DType from, DType to) {
  using enum DType;
  using enum Link::Code;
  constexpr std::tuple<DType, DType, Link::Code> kLinks[] = {
      {kI32, kF32, kLoadI32},   {kI8, kF32, kLoadI8},
      {kU8, kF32, kLoadU8},     {kF16, kF32, kLoadF16},
      {kBF16, kF32, kLoadBF16}, {kF32, kI8, kStoreI8},
      {kF32, kU8, kStoreU8},    {kF32, kBF16, kStoreBF16},
      {kBool, kI32, kBoolToI32}};
  for (const auto& [source, target, link] : kLinks) {
    if (source == from && target == to) return link;
  }
  return std::nullopt;
}

}  // namespace

Typed Arithmetic::Constant(uint64_t bits, DType type) {
  const DType held = Widened(type);
  if (held != type) bits = Encode(Decode(bits, type), held);
  return {builder_.Constant(bits, held), type, held};
}

Typed Arithmetic::Convert(Typed x, DType type) {
  if (x.held == type) return {x.value, type};
  if (Primitive* cast = FindCast(builder_.isa(), x.held, type))
    return {builder_.Compute(cast, ValueBytes(type), {x.value},
                             LinkOf(x.held, type)),
            type};
  const DType narrow = ValueBytes(x.held) < 4 ? x.held : type;
  return Convert(Convert(x, IsFloat(narrow) ? DType::kF32 : DType::kI32), type);
}

int Arithmetic::AsStored(Typed x) {
  return Convert(x, x.type == DType::kBool ? DType::kU8 : x.type).value;
}

Typed Arithmetic::FromStored(int value, DType type) {
  return Convert({value, type == DType::kBool ? DType::kU8 : type}, type);
}

Typed Arithmetic::Apply(PointwiseOp op, DType type,
                        std::span<const Typed> operands) {
  if (op == PointwiseOp::kCast) return Convert(operands[0], type);
  if (op == PointwiseOp::kBitcast) return {Exactly(operands[0]), type};
  if (op == PointwiseOp::kSelect)
    return Select(operands[0], operands[1], operands[2]);
  const DType wide = Widened(operands[0].type);
  std::array<int, 3> values = {};
  for (size_t i = 0; i < values.size(); ++i)
    values[i] =
        i < operands.size() ? Convert(operands[i], wide).value : values[0];
  const Typed result = {
      builder_.Compute(FindPointwise(builder_.isa(), op, wide),
                       ValueBytes(Widened(type)),
                       {values[0], values[1], values[2]}, LinkOf(op, wide)),
      type, Widened(type)};
  return StaysInRange(op) ? result : Convert(result, type);
}

Typed Arithmetic::Apply(PointwiseOp op, Typed a, Typed b) {
  return Apply(op, IsComparison(op) ? DType::kBool : a.type, std::array{a, b});
}

Typed Arithmetic::Clamp(PointwiseOp op, Typed x, Typed bound) {
  std::optional<Link::Code> link;
  if (x.type == DType::kF32)
    link = op == PointwiseOp::kMax ? Link::Code::kAtLeast : Link::Code::kAtMost;
  return {builder_.Compute(FindClamp(builder_.isa(), op, x.type),
                           ValueBytes(x.type), {x.value, bound.value}, link),
          x.type};
}

Typed Arithmetic::Select(Typed condition, Typed yes, Typed no) {
  const DType held = yes.held == no.held ? yes.held : Widened(yes.type);
  std::optional<Link::Code> link;
  if (ValueBytes(held) == 4) link = Link::Code::kSelect;
  return {
      builder_.Compute(
          FindPointwise(builder_.isa(), PointwiseOp::kSelect, held),
          ValueBytes(held),
          {condition.value, Convert(yes, held).value, Convert(no, held).value},
          link),
      yes.type, held};
}

std::vector<Typed> Arithmetic::Call(const ScalarFunction& function,
                                    std::vector<Typed> arguments) {
  std::vector<Typed>& values = arguments;
  const auto pick = [&](const std::vector<int>& positions) {
    std::vector<Typed> picked;
    for (const int position : positions) picked.push_back(values[position]);
    return picked;
  };
  for (const ScalarFunction::Step& step : function.steps) {
    values.push_back(step.op ? Apply(*step.op, step.type, pick(step.operands))
                             : Constant(step.bits, step.type));
  }
  return pick(function.results);
}

}  // namespace ferrite::cpu::prebuilt
