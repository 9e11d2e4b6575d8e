#include "ferrite/scheduler/gemm/row_norm.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/thin_gemm.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

// True for one row, of which each element is stored after one sum over all.
bool IsNorm(const Nest& nest) {
  const auto count = [&](auto is) {
    return std::ranges::count_if(nest.body, is);
  };
  const auto is_sum = [](const Instruction& step) {
    return step.opcode == Opcode::kReduce && step.combiner == Combiner::kSum &&
           step.type == DType::kF32;
  };
  return nest.loops.parallel == 0 && nest.loops.size() == 1 &&
         FormOf(nest) == Form::kPlain && count(&Instruction::combines) == 1 &&
         count(is_sum) == 1 && count(&Instruction::has_effect) == 1 &&
         nest.body.back().opcode == Opcode::kStore &&
         nest.body.back().index == Expr::Variable(0);
}

}  // namespace

std::optional<Nest> WithNormInside(const Nest& norm, const Nest& gemm,
                                   const ScheduleContext& context) {
  if (!IsNorm(norm) || !IsThin(gemm, context) || FindRowSum(gemm) != kNone)
    return std::nullopt;
  const GemmShape shape = ShapeOf(gemm, AssignAxes(gemm, context));
  const int a = YieldedBy(gemm, Role::kA);
  const Instruction& load = gemm.body[a];
  const int row = norm.body.back().buffer;
  const std::vector<Expr> variables = LoopVariables(gemm.loops.size());
  const Expr depth =
      Dot(std::span(variables).subspan(gemm.loops.parallel),
          DenseStrides(ExtentsOf(gemm.loops, gemm.loops.reduced_set())));
  const auto uses_a = [&](const Instruction& step) {
    bool uses = false;
    step.ForEachInput([&](int input) { uses |= input == a; });
    return uses && (step.opcode != Opcode::kDot || step.operands[1] == a);
  };
  if (shape.batch * shape.m != 1 || shape.k != norm.loops.extents[0] ||
      context.Hint(shape.n) > context.gemm_rules->most_normalizing_columns ||
      load.buffer != row || load.index != depth || load.mask != kNone ||
      load.offset != kNone ||
      std::ranges::count(gemm.body, row, &Instruction::buffer) != 1 ||
      std::ranges::any_of(gemm.body, uses_a))
    return std::nullopt;

  NestBuilder builder(gemm.loops);
  int normalized = kNone;
  builder.Append(norm, {{depth}}, [&](int, Instruction copy) {
    if (copy.opcode == Opcode::kStore) return normalized = copy.operands[0];
    if (copy.opcode == Opcode::kResult) return copy.operands[0];
    if (copy.opcode == Opcode::kReduce) copy.opcode = Opcode::kRowSum;
    return builder.Add(std::move(copy));
  });
  builder.Append(gemm, {}, [&](int position, Instruction copy) {
    return position == a ? normalized : builder.Add(std::move(copy));
  });
  std::vector<int> nodes;
  std::ranges::set_union(norm.nodes, gemm.nodes, std::back_inserter(nodes));
  return std::move(builder).Finish(std::move(nodes));
}

}  // namespace ferrite
