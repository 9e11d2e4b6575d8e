#include "ferrite/scheduler/gemm/key_limit.h"

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/masks.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

bool IsForRow(const Expr& index) {
  return (VariablesOf(index) & ~(Only(kBatchLoop) | Only(kMLoop))) == 0;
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
  Narrow(nest, YieldedBy(nest, Role::kScores), kMostMaskDepth, keys);
  return keys;
}

Expr ExtractKeyLimit(Nest& nest) {
  NestBuilder builder(nest.loops);
  std::optional<Expr> limit;
  const auto take = [&](int condition, bool hidden) {
    const Instruction& test = builder[condition];
    const Expr own =
        (hidden ? -test.index : test.index + 1) + Expr::Variable(kKLoop);
    if (test.opcode != Opcode::kNonNegative || !IsForRow(own)) return condition;
    limit = limit ? Min(*limit, own) : own;
    return builder.Constant(!hidden, DType::kBool);
  };
  int scores = kNone;
  builder.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode == Opcode::kAttend) {
      if (scores == kNone)
        scores = VisitMasks(builder, copy.operands[0], {take, [](int) {}});
      copy.operands[0] = scores;
    }
    return builder.Add(std::move(copy));
  });
  nest = std::move(builder).Finish(nest.nodes);
  return limit.value_or(nest.loops.extents[kKLoop]);
}

}  // namespace ferrite
