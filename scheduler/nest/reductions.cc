#include "ferrite/scheduler/nest/reductions.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int Plain(NestBuilder& builder, Combiner combiner, int input) {
  return builder.Result(builder.Reduce(combiner, {input}), 0);
}

int CountAs(NestBuilder& builder, const Expr& count, DType type) {
  return builder.Cast(builder.Index(count, DType::kI64), type);
}

int SquaredDistance(NestBuilder& builder, int input, int mean) {
  const int distance = builder.Apply(Op::kSub, {input, mean});
  return builder.Apply(Op::kMul, {distance, distance});
}

int ShiftedExp(NestBuilder& builder, int input, int maximum) {
  return builder.Apply(Op::kExp, {builder.Apply(Op::kSub, {input, maximum})});
}

Results MergeMoments(NestBuilder& builder, Results part, const Expr& part_count,
                     const Expr& row_count) {
  const DType type = builder[part[0]].type;
  const int count = CountAs(builder, part_count, type);
  const int weight =
      builder.Apply(Op::kDiv, {count, CountAs(builder, row_count, type)});
  const int mean = Plain(builder, Combiner::kSum,
                         builder.Apply(Op::kMul, {weight, part[0]}));
  const int squares = builder.Apply(
      Op::kFma, {count, SquaredDistance(builder, part[0], mean), part[1]});
  return {mean, Plain(builder, Combiner::kSum, squares)};
}

// `value`, unless `maximum` is -inf.
int UnlessLowest(NestBuilder& builder, int maximum, int value,
                 double otherwise) {
  const DType type = builder[value].type;
  const int is_lowest =
      builder.Apply(Op::kEq, {maximum, builder.Constant(-kInfinity, type)});
  return builder.Apply(Op::kSelect,
                       {is_lowest, builder.Constant(otherwise, type), value});
}

// A part's sum of exponentials, beside the whole row's `maximum`.
int Rescaled(NestBuilder& builder, Results part, int maximum) {
  return builder.Apply(Op::kMul,
                       {part[1], ShiftedExp(builder, part[0], maximum)});
}

// A part that is all -inf has a NaN sum. That counts only if all parts are.
Results MergeSoftmax(NestBuilder& builder, Results part) {
  const int maximum = Plain(builder, Combiner::kMax, part[0]);
  const int sum = Plain(
      builder, Combiner::kSum,
      UnlessLowest(builder, part[0], Rescaled(builder, part, maximum), 0));
  return {maximum, UnlessLowest(builder, maximum, sum, kNan)};
}

Results TwoSweeps(NestBuilder& builder, Combiner combiner, int input) {
  if (combiner == Combiner::kSoftmax) {
    const int maximum = Plain(builder, Combiner::kMax, input);
    return {maximum, Plain(builder, Combiner::kSum,
                           ShiftedExp(builder, input, maximum))};
  }
  const Loops& loops = builder.loops();
  const int count =
      CountAs(builder, Product(ExtentsOf(loops, loops.reduced_set())),
              builder[input].type);
  const int mean =
      builder.Apply(Op::kDiv, {Plain(builder, Combiner::kSum, input), count});
  return {mean, Plain(builder, Combiner::kSum,
                      SquaredDistance(builder, input, mean))};
}

bool HasTwoSweepForm(Combiner combiner) {
  return combiner == Combiner::kMoments || combiner == Combiner::kSoftmax;
}

constexpr std::pair<Combiner, Op> kPlainCombiners[] = {
    {Combiner::kSum, Op::kAdd},
    {Combiner::kProduct, Op::kMul},
    {Combiner::kMax, Op::kMax},
    {Combiner::kMin, Op::kMin}};

// True if the value `a` ranks above `b`. A NaN ranks above every number.
int Beats(NestBuilder& builder, Combiner combiner, int a, int b) {
  const int is_no_better = builder.Apply(
      Op::kLe, combiner == Combiner::kArgMax ? Operands{a, b} : Operands{b, a});
  return builder.Both(builder.Apply(Op::kNot, {is_no_better}),
                      builder.Apply(Op::kEq, {b, b}));
}

// What `value` is at the one point of the row where `chosen` holds.
int Extract(NestBuilder& builder, int value, int chosen) {
  const DType type = builder[value].type;
  if (type == DType::kBool) {
    return Plain(builder, Combiner::kMax, builder.Both(value, chosen));
  }
  const auto bitcast = [&](int operand, DType to) {
    return builder.Add({.opcode = Opcode::kPointwise,
                        .type = to,
                        .op = Op::kBitcast,
                        .operands = {operand}});
  };
  const DType bits = BitsType(type);
  const int alone = builder.Apply(
      Op::kSelect,
      {chosen, bitcast(value, bits), builder.Constant(int64_t{0}, bits)});
  return bitcast(Plain(builder, Combiner::kSum, alone), type);
}

}  // namespace

Results ResultsOf(NestBuilder& builder, int reduction) {
  const bool pair = Info(builder[reduction].combiner).results == 2;
  return {builder.Result(reduction, 0),
          pair ? builder.Result(reduction, 1) : kNone};
}

Results ReduceNothing(NestBuilder& builder, Combiner combiner, DType type) {
  const auto constant = [&](Scalar value) {
    return builder.Constant(value, type);
  };
  const int position = builder.Constant(int64_t{0}, DType::kI32);
  switch (combiner) {
    case Combiner::kSum:
      return {constant(int64_t{0}), kNone};
    case Combiner::kProduct:
      return {constant(int64_t{1}), kNone};
    case Combiner::kMax:
      return {constant(Lowest(type)), kNone};
    case Combiner::kMin:
      return {constant(Highest(type)), kNone};
    case Combiner::kArgMax:
      return {constant(Lowest(type)), position};
    case Combiner::kArgMin:
      return {constant(Highest(type)), position};
    case Combiner::kMoments:
      return {constant(kNan), constant(0.0)};
    case Combiner::kSoftmax:
      break;
  }
  return {constant(-kInfinity), constant(0.0)};
}

Results ReduceOne(NestBuilder& builder, Combiner combiner, int input) {
  const Results empty = ReduceNothing(builder, combiner, builder[input].type);
  switch (combiner) {
    case Combiner::kSum:  // which turns -0 into +0
      return {builder.Apply(Op::kAdd, {input, empty[0]}), kNone};
    case Combiner::kMoments:
      return {input, SquaredDistance(builder, input, input)};
    case Combiner::kSoftmax:
      return {input, ShiftedExp(builder, input, input)};
    default:
      return {input, empty[1]};
  }
}

Results ReduceTwo(NestBuilder& builder, Combiner combiner, Results a,
                  Results b) {
  for (const auto& [plain, op] : kPlainCombiners) {
    if (combiner == plain) return {builder.Apply(op, {a[0], b[0]}), kNone};
  }
  const int is_tie_break = builder.Both(
      builder.Apply(Op::kLt, {b[1], a[1]}),
      builder.Apply(Op::kNot, {Beats(builder, combiner, a[0], b[0])}));
  const int wins = builder.Apply(
      Op::kOr, {Beats(builder, combiner, b[0], a[0]), is_tie_break});
  return {builder.Apply(Op::kSelect, {wins, b[0], a[0]}),
          builder.Apply(Op::kSelect, {wins, b[1], a[1]})};
}

Results ReduceParts(NestBuilder& builder, Combiner combiner, Results part,
                    const Expr& part_count, const Expr& row_count) {
  if (IsArgCombiner(combiner)) {
    return ResultsOf(builder, builder.Reduce(combiner, {part[0], part[1]}));
  }
  if (!HasTwoSweepForm(combiner)) {
    return {Plain(builder, combiner, part[0]), kNone};
  }
  const Results merged =
      combiner == Combiner::kMoments
          ? MergeMoments(builder, part, part_count, row_count)
          : MergeSoftmax(builder, part);
  const Results empty = ReduceNothing(builder, combiner, builder[part[0]].type);
  const int any = builder.NonNegative(row_count - 1);
  return {builder.Apply(Op::kSelect, {any, merged[0], empty[0]}),
          builder.Apply(Op::kSelect, {any, merged[1], empty[1]})};
}

int MergeWeightedMeans(NestBuilder& builder, int mean, Results part,
                       Results whole) {
  const int term =
      builder.Apply(Op::kMul, {Rescaled(builder, part, whole[0]), mean});
  const int sum =
      Plain(builder, Combiner::kSum, UnlessLowest(builder, part[0], term, 0));
  // Only an empty row has no weight, and it gives zero.
  const int zero = builder.Constant(0.0, builder[sum].type);
  return builder.Apply(Op::kSelect,
                       {builder.Apply(Op::kEq, {whole[1], zero}), zero,
                        builder.Apply(Op::kDiv, {sum, whole[1]})});
}

std::optional<Combiner> AsCombiner(const ScalarFunction& function) {
  for (const auto& [combiner, op] : kPlainCombiners) {
    if (function.AsOperation() == op) return combiner;
  }
  return std::nullopt;
}

Operands TotalsOfScan(NestBuilder& builder, const Instruction& scan) {
  if (const std::optional<Combiner> combiner = AsCombiner(*scan.combine)) {
    return {Plain(builder, *combiner, scan.operands[0])};
  }
  const Loops& loops = builder.loops();
  const int is_last = builder.NonNegative(Expr::Variable(loops.size() - 1) + 1 -
                                          loops.extents.back());
  Operands totals = builder.Scan(scan.combine, scan.operands);
  for (int& total : totals) total = Extract(builder, total, is_last);
  return totals;
}

Nest ExpandToTwoSweeps(const Nest& nest) {
  NestBuilder builder(nest.loops);
  absl::flat_hash_map<int, Results> expanded;  // by the old reduction
  builder.Append(nest, {}, [&](int position, Instruction copy) {
    if (copy.opcode == Opcode::kReduce && copy.scope == Scope::kRow &&
        HasTwoSweepForm(copy.combiner)) {
      expanded[position] = TwoSweeps(builder, copy.combiner, copy.operands[0]);
    } else if (copy.opcode == Opcode::kResult) {
      const auto found = expanded.find(nest.body[position].operands[0]);
      if (found != expanded.end()) return found->second[copy.bits];
    }
    return builder.Add(std::move(copy));
  });
  return std::move(builder).Finish(nest.nodes);
}

}  // namespace ferrite
