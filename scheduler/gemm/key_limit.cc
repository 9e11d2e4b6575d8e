#include "ferrite/scheduler/gemm/key_limit.h"

#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/masks.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

bool IsForRow(const Expr& index) {
  return (VariablesOf(index) & ~(Only(kBatchLoop) | Only(kMLoop))) == 0;
}

}  // namespace

std::pair<Expr, Expr> FindNonzeroKeys(const Nest& nest) {
  NestBuilder builder(nest.loops);
  std::pair<Expr, Expr> keys = {0, nest.loops.extents[kKLoop]};
  const auto narrow = [&](int condition, bool hidden) {
    const Instruction& test = builder[condition];
    if (test.opcode != Opcode::kNonNegative) return condition;
    const Expr margin = hidden ? -test.index - 1 : test.index;
    const Expr key = Expr::Variable(kKLoop);
    if (IsForRow(key - margin)) keys.first = Max(keys.first, key - margin);
    if (IsForRow(key + margin))
      keys.second = Min(keys.second, key + margin + 1);
    return condition;
  };
  builder.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode == Opcode::kAttend)
      VisitZeroingMasks(builder, copy.operands[0], {narrow, [](int) {}});
    return builder.Add(std::move(copy));
  });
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
