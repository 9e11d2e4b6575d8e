#include "ferrite/scheduler/gemm/contraction.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

// A symbolic extent that is small at its hint may not stay so.
constexpr int64_t kLeastSymbolicHint = 64;

int Find(const Nest& nest, Opcode opcode) {
  return std::ranges::find(nest.body, opcode, &Instruction::opcode) -
         nest.body.begin();
}

int FindSecond(const Nest& nest, Opcode opcode) {
  for (int value = Find(nest, opcode) + 1; value < std::ssize(nest.body);
       ++value) {
    if (nest.body[value].opcode == opcode) return value;
  }
  return kNone;
}

Axes GemmAxes(const Nest& nest, const std::vector<LoopSet>& depends) {
  const Operands& operands = nest.body[FindDot(nest)].operands;
  LoopSet a = depends[operands[0]];
  const LoopSet b = depends[operands[1]];
  // Some prologue must be able to make each check along K.
  for (size_t value = 0; value < nest.body.size(); ++value) {
    if (nest.body[value].opcode == Opcode::kCheck &&
        (depends[value] & nest.loops.reduced_set()) != 0 &&
        (depends[value] & ~b) != 0)
      a |= depends[value];
  }
  Axes axes(kKLoop + 1);
  for (int loop = 0; loop < nest.loops.size(); ++loop) {
    const bool in_a = (a & Only(loop)) != 0;
    const bool in_b = (b & Only(loop)) != 0;
    axes[nest.loops.is_reduced(loop) ? kKLoop
         : in_a == in_b              ? kBatchLoop
         : in_a                      ? kMLoop
                                     : kNLoop]
        .push_back(loop);
  }
  return axes;
}

Axes AttentionAxes(const Nest& nest, const std::vector<LoopSet>& depends,
                   const ScheduleContext& context) {
  const Operands& attended = nest.body[FindAttend(nest)].operands;

  LoopSet by_key =
      depends[attended[1]] | depends[nest.body[FindDot(nest)].operands[1]];
  LoopSet by_score = depends[attended[0]] | depends[FindDot(nest)];
  if (const int other = FindOtherDot(nest); other != kNone) {
    by_key |= depends[nest.body[other].operands[1]];
    by_score |= depends[other];
  }
  if (const int bound = FindKeyBound(nest); bound != kNone)
    by_score |= depends[bound];
  // A check along the keys or the features must fit its own callback.
  for (size_t value = 0; value < nest.body.size(); ++value) {
    if (nest.body[value].opcode != Opcode::kCheck ||
        (depends[value] & nest.loops.reduced_set()) == 0)
      continue;
    if ((depends[value] & ~depends[attended[1]]) != 0)
      by_score |= depends[value];
    if ((depends[value] & nest.loops.reduced_set()) == nest.loops.reduced_set())
      by_key |= depends[value];
  }
  const int parallel = nest.loops.parallel;
  Axes axes = {{}, {}, {}, {parallel}, {parallel + 1}};
  const GemmRules& rules = *context.gemm_rules;
  int64_t room =
      rules.most_head_size(nest.body[attended[1]].type, context.target);
  const auto length = [&](int loop) {
    return nest.loops.extents[loop].AsConstant().value_or(0);
  };
  // Rows from one loop have one pitch, so a long loop goes alone.
  LoopSet rows = ~by_key;
  for (int loop = 0; loop < parallel; ++loop) {
    if ((by_score & ~by_key & Only(loop)) != 0 &&
        length(loop) >= rules.most_queries_of_heads)
      rows = Only(loop);
  }
  for (int loop = parallel; loop-- > 0;) {
    const int64_t extent = length(loop);
    const bool has_enough = ExtentOf(nest, axes[kMLoop]).AsConstant() >=
                            rules.most_queries_of_heads;
    int axis = (rows & Only(loop)) != 0 && !has_enough ? kMLoop : kBatchLoop;
    if ((by_score & Only(loop)) == 0 && extent > 0 && extent <= room) {
      axis = kNLoop;
      room /= extent;
    }
    axes[axis].insert(axes[axis].begin(), loop);
  }
  return axes;
}

}  // namespace

int FindDot(const Nest& nest) { return Find(nest, Opcode::kDot); }
int FindAttend(const Nest& nest) { return Find(nest, Opcode::kAttend); }

int FindRowSum(const Nest& nest) {
  const int sum = Find(nest, Opcode::kRowSum);
  return sum == std::ssize(nest.body) ? kNone : sum;
}

int FindKeyBound(const Nest& nest) {
  const int last = nest.body[FindAttend(nest)].operands.back();
  return IsInteger(nest.body[last].type) ? last : kNone;
}

int FindOtherDot(const Nest& nest) { return FindSecond(nest, Opcode::kDot); }

bool IsBackToBack(const Nest& nest) {
  return FormOf(nest) == Form::kAttention &&
         nest.body[FindAttend(nest)].bits == kWeightedSum;
}

int FindOtherSum(const Nest& nest) {
  return IsBackToBack(nest) ? FindSecond(nest, Opcode::kAttend) : kNone;
}

bool IsPairOfSums(const Nest& nest, const ScheduleContext& context) {
  const std::vector<Instruction>& body = nest.body;
  const auto count = [&](Opcode opcode) {
    return std::ranges::count(body, opcode, &Instruction::opcode);
  };
  const int first = FindAttend(nest), second = FindOtherSum(nest);
  if (!context.gemm_rules->pairs_sums || second == kNone ||
      body[second].bits != kWeightedSum || count(Opcode::kAttend) != 2 ||
      count(Opcode::kDot) > 2 || SourcesOf(nest, second)[first])
    return false;
  // Scores and values come first, and then the dots.
  const Operands &a = body[first].operands, &b = body[second].operands;
  const std::vector<LoopSet> depends = Dependences(nest);
  return depends[a[0]] == depends[b[0]] && depends[a[1]] == depends[b[1]] &&
         body[a[1]].type == body[b[1]].type &&
         std::ranges::any_of(std::span(a).subspan(2), [&](int dot) {
           return std::ranges::count(b, dot) > 0;
         });
}

Axes AssignAxes(const Nest& nest, const ScheduleContext& context) {
  const std::vector<LoopSet> depends = Dependences(nest);
  return FormOf(nest) == Form::kGemm ? GemmAxes(nest, depends)
                                     : AttentionAxes(nest, depends, context);
}

Expr ExtentOf(const Nest& nest, const std::vector<int>& loops) {
  Expr extent = 1;
  for (const int loop : loops) extent *= nest.loops.extents[loop];
  return extent;
}

GemmShape ShapeOf(const Nest& nest, const Axes& axes) {
  return {ExtentOf(nest, axes[kBatchLoop]), ExtentOf(nest, axes[kMLoop]),
          ExtentOf(nest, axes[kNLoop]), ExtentOf(nest, axes[kKLoop])};
}

GemmShape ShapeOf(const Nest& flattened) {
  const std::vector<Expr>& extents = flattened.loops.extents;
  return {extents[kBatchLoop], extents[kMLoop], extents[kNLoop],
          extents[kKLoop]};
}

Nest Flatten(const Nest& nest, const Axes& axes) {
  Loops loops = {.parallel = kKLoop};
  std::vector<Expr> variables(nest.loops.size());
  for (const std::vector<int>& axis : axes) {
    Shape shape;
    for (const int loop : axis) shape.push_back(nest.loops.extents[loop]);
    const std::vector<Expr> at = Unflatten(Expr::Variable(loops.size()), shape);
    for (size_t i = 0; i < axis.size(); ++i) variables[axis[i]] = at[i];
    loops.extents.push_back(Product(shape));
  }
  return Remap(nest, std::move(loops), variables);
}

Nest Exchanged(Nest nest) {
  std::ranges::reverse(nest.body[FindDot(nest)].operands);
  return nest;
}

bool WantsTemplate(const Nest& nest, const ScheduleContext& context) {
  if (context.options.gemm != ForcedGemm::kAuto)
    return ForcesTemplate(context.options.gemm);
  const Axes axes = AssignAxes(nest, context);
  const auto count = [&](int axis) -> double {
    const Expr extent = ExtentOf(nest, axes[axis]);
    return std::max(context.Hint(extent),
                    extent.is_constant() ? 0 : kLeastSymbolicHint);
  };
  const GemmRules& rules = *context.gemm_rules;
  const double outputs = count(kMLoop) * count(kNLoop);
  return std::min({count(kMLoop), count(kNLoop), count(kKLoop)}) > kFewRows &&
         outputs >= rules.least_outputs &&
         outputs * count(kBatchLoop) * count(kKLoop) >=
             rules.least_multiplications;
}

Nest AsReduction(const Nest& nest) {
  NestBuilder builder(nest.loops);
  builder.Append(nest, {}, [&](int, Instruction copy) {
    if (copy.opcode != Opcode::kDot) return builder.Add(std::move(copy));
    const int a = builder.Cast(copy.operands[0], copy.type);
    const int product = builder.Apply(
        PointwiseOp::kMul, {a, builder.Cast(copy.operands[1], copy.type)});
    return builder.Result(builder.Reduce(Combiner::kSum, {product}), 0);
  });
  return std::move(builder).Finish(nest.nodes);
}

}  // namespace ferrite
