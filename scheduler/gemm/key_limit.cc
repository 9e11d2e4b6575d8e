#include "ferrite/scheduler/gemm/key_limit.h"

#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// Masks lie close to the end of the scores.
constexpr int kMaxDepth = 8;

// A value as it is before `limit`, if there is one.
struct Limited {
  int value;
  std::optional<Expr> limit;
};

std::optional<Expr> Least(const std::optional<Expr>& a,
                          const std::optional<Expr>& b) {
  return a && b ? Min(*a, *b) : a ? a : b;
}

bool IsConstant(const Instruction& instruction, double value) {
  return instruction.opcode == Opcode::kConstant &&
         instruction.bits == Encode(value, instruction.type);
}

bool IsForRow(const Expr& index) {
  return (VariablesOf(index) & ~(Only(kBatchLoop) | Only(kMLoop))) == 0;
}

// From the limit on, the bool `value` is `hidden`.
Limited Condition(NestBuilder& builder, int value, bool hidden, int depth) {
  const Instruction test = builder[value];
  if (test.opcode == Opcode::kNonNegative) {
    const Expr limit =
        (hidden ? -test.index : test.index + 1) + Expr::Variable(kKLoop);
    if (!IsForRow(limit)) return {value};
    return {builder.Constant(!hidden, DType::kBool), limit};
  }
  if (test.opcode != Opcode::kPointwise || depth == 0) return {value};
  if (test.op == Op::kNot) {
    const Limited inner =
        Condition(builder, test.operands[0], !hidden, depth - 1);
    return {builder.Apply(Op::kNot, {inner.value}), inner.limit};
  }
  if (test.op != (hidden ? Op::kOr : Op::kAnd)) return {value};
  const Limited a = Condition(builder, test.operands[0], hidden, depth - 1);
  const Limited b = Condition(builder, test.operands[1], hidden, depth - 1);
  return {builder.Apply(test.op, {a.value, b.value}), Least(a.limit, b.limit)};
}

// From the limit on, the float `value` is -inf, or a sum with that.
Limited Scores(NestBuilder& builder, int value, int depth) {
  const Instruction step = builder[value];
  if (step.opcode != Opcode::kPointwise || depth == 0 || !IsFloat(step.type) ||
      ByteSize(step.type) == 1)
    return {value};
  const auto operand = [&](int i) {
    return Scores(builder, step.operands[i], depth - 1);
  };
  if (step.op == Op::kCast) {
    const Limited inner = operand(0);
    return {builder.Cast(inner.value, step.type), inner.limit};
  }
  if (step.op == Op::kAdd) {
    const Limited a = operand(0), b = operand(1);
    // The sign of a zero means nothing to a softmax.
    return {IsConstant(builder[b.value], 0)
                ? a.value
                : builder.Apply(Op::kAdd, {a.value, b.value}),
            Least(a.limit, b.limit)};
  }
  if (step.op != Op::kSelect) return {value};
  for (const int hidden : {1, 2}) {
    if (!IsConstant(builder[step.operands[hidden]], -HUGE_VAL)) continue;
    const Limited test =
        Condition(builder, step.operands[0], hidden == 1, depth - 1);
    const Limited seen = operand(3 - hidden);
    Operands operands = step.operands;
    operands[0] = test.value;
    operands[3 - hidden] = seen.value;
    return {builder.Apply(Op::kSelect, std::move(operands)),
            Least(test.limit, seen.limit)};
  }
  return {value};
}

// Narrows `keys` to those for which `value` may be other than zero or false.
void Narrow(const Nest& nest, int value, int depth,
            std::pair<Expr, Expr>& keys) {
  const Instruction& step = nest.body[value];
  if (step.opcode == Opcode::kNonNegative) {
    const Expr key = Expr::Variable(kKLoop);
    if (IsForRow(key - step.index))
      keys.first = Max(keys.first, key - step.index);
    if (IsForRow(key + step.index))
      keys.second = Min(keys.second, key + step.index + 1);
  }
  if (step.opcode != Opcode::kPointwise || depth == 0) return;
  std::span<const int> factors = step.operands;
  if (step.op == Op::kSelect && IsConstant(nest.body[factors[2]], 0)) {
    factors = factors.first(2);
  } else if (step.op != Op::kCast && step.op != Op::kMul &&
             step.op != Op::kAnd) {
    return;
  }
  for (const int factor : factors) Narrow(nest, factor, depth - 1, keys);
}

}  // namespace

std::pair<Expr, Expr> FindNonzeroKeys(const Nest& nest) {
  std::pair<Expr, Expr> keys = {0, nest.loops.extents[kKLoop]};
  Narrow(nest, YieldedBy(nest, Role::kScores), kMaxDepth, keys);
  return keys;
}

Expr ExtractKeyLimit(Nest& nest) {
  NestBuilder builder(nest.loops);
  std::optional<Limited> scores;
  builder.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode == Opcode::kAttend) {
      if (!scores) scores = Scores(builder, copy.operands[0], kMaxDepth);
      copy.operands[0] = scores->value;
    }
    return builder.Add(std::move(copy));
  });
  nest = std::move(builder).Finish(nest.nodes);
  return scores->limit.value_or(nest.loops.extents[kKLoop]);
}

}  // namespace ferrite
