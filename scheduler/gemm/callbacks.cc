#include "ferrite/scheduler/gemm/callbacks.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/nibbles.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/kernel/vectorization.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {
namespace {

// What fetching or storing lane by lane adds to a vector's cost.
constexpr int kScatteredCost = 24;
// How much longer that takes than a division by a constant.
constexpr int kDivisionBySize = 4;

// Which callback has an effect that depends on these loops, and perhaps on a
// dot.
Role OwnerOf(const Nest& nest, LoopSet depends, bool follows_dot) {
  if ((depends & nest.loops.reduced_set()) == 0) return Role::kEpilogue;
  const auto covers = [&](Role role) {
    const auto [first, second] = LoopsOf(role);
    return (depends & ~(Only(kBatchLoop) | Only(first) | Only(second))) == 0;
  };
  if (FormOf(nest) == Form::kGemm)
    return covers(Role::kA) ? Role::kA : Role::kB;
  for (const Role role : {Role::kQueries, Role::kValues, Role::kKeys}) {
    if (!follows_dot && covers(role)) return role;
  }
  return Role::kScores;
}

// `operand_type` is as in GemmRules.
Nest CallbackNest(const Nest& nest, Role role, bool transposed,
                  DType (*operand_type)(DType)) {
  auto [first, second] = LoopsOf(role);
  if (transposed) std::swap(first, second);
  const std::vector<Expr>& extents = nest.loops.extents;
  NestBuilder builder(
      {{extents[kBatchLoop], extents[first], extents[second]}, 3});
  std::vector<Expr> variables(extents.size());
  variables[kBatchLoop] = Expr::Variable(0);
  variables[first] = Expr::Variable(1);
  variables[second] = Expr::Variable(2);

  const std::vector<LoopSet> depends = Dependences(nest);
  const std::vector<bool> follows_dot =
      Follows(nest, [](const Instruction& instruction) {
        return instruction.opcode == Opcode::kDot;
      });
  const int other_dot = FindOtherDot(nest), other_sum = FindOtherSum(nest);
  std::vector<int> copies;
  builder.Append(nest, variables, [&](int position, Instruction copy) {
    // An epilogue is given a weighted sum as it is any other.
    if (copy.opcode == Opcode::kAttend && copy.bits == kWeightedSum)
      copy.bits = kWeightedMean;
    if (copy.opcode == Opcode::kDot) copy.bits = 0;
    if (copy.opcode == Opcode::kDot || copy.opcode == Opcode::kAttend)
      copy = {.opcode = Opcode::kGiven,
              .type = copy.type,
              .bits = position == other_dot || position == other_sum
                          ? uint64_t{kOtherDot}
                          : copy.bits};
    if (copy.opcode == Opcode::kRowSum)
      copy = {
          .opcode = Opcode::kGiven, .type = copy.type, .bits = kTotalWeight};
    const bool is_foreign =
        copy.has_effect() &&
        OwnerOf(nest, depends[position], follows_dot[position]) != role;
    return copies.emplace_back(is_foreign ? kNone
                                          : builder.Add(std::move(copy)));
  });
  if (role != Role::kEpilogue) {
    int value = copies[YieldedBy(nest, role)];
    const DType type = builder[value].type;
    const DType wanted =
        IsPrologue(role) || YieldsScores(role) ? operand_type(type) : type;
    if (wanted != type)
      value = builder.Cast(builder.Cast(value, AccumulatorType(type)), wanted);
    builder.Add({.opcode = Opcode::kYield,
                 .type = builder[value].type,
                 .operands = {value}});
  }
  return std::move(builder).Finish({});
}

int CountScattered(const Callback& callback) {
  const std::vector<Statement>& body = callback.body;
  return std::ranges::count_if(body, [&](const Statement& access) {
    const bool is_indirect =
        access.offset != kNone && body[access.offset].varies;
    return access.is_access() && (is_indirect || (access.lane_stride != 0 &&
                                                  access.lane_stride != 1));
  });
}

bool IsLoadOrBound(const Statement& statement) {
  if (statement.opcode == Opcode::kPointwise)
    return statement.op == PointwiseOp::kAnd ||
           statement.op == PointwiseOp::kCast;
  return statement.opcode == Opcode::kNonNegative ||
         statement.opcode == Opcode::kYield ||
         (statement.opcode == Opcode::kLoad && statement.type != DType::kBool);
}

// Adds the constants that `index` divides by.
void CollectDivisors(const Expr& index,
                     std::set<int64_t, std::greater<>>& divisors) {
  for (const Term& term : index.terms()) {
    for (const auto& atom : term.factors) {
      if (atom->rhs.AsConstant() > 1)
        divisors.insert(atom->rhs.constant_term());
      CollectDivisors(atom->lhs, divisors);
    }
  }
}

// For Callback::run, or 0. Only the divisions in an index can end a run.
int64_t LongestRun(const Callback& a) {
  constexpr int kLoop = Callback::kVectorLoop;
  const auto are_runs = [&](const Ranges& ranges, const Expr& start,
                            const Expr& within) {
    const std::vector<Expr> variables = {Expr::Variable(0), Expr::Variable(1),
                                         start + within};
    return std::ranges::all_of(a.body, [&](const Statement& statement) {
      const Expr moved = statement.opcode == Opcode::kLoad ? within : 0;
      return (VariablesOf(
                  ranges.Simplify(statement.index.Substitute(variables)) -
                  moved) &
              VariablesOf(within)) == 0;
    });
  };
  const std::vector<Expr>& extents = a.loops.extents;
  if (are_runs(a.loops.ranges(), 0, Expr::Variable(kLoop)))
    return extents[kLoop].AsConstant().value_or(kEndlessRun);
  std::set<int64_t, std::greater<>> lengths;
  for (const Statement& statement : a.body)
    CollectDivisors(statement.index, lengths);
  for (const int64_t length : lengths) {
    const std::optional<Expr> runs = ExactDiv(extents[kLoop], length);
    if (runs &&
        are_runs(Ranges({extents[0], extents[1], *runs, length}),
                 length * Expr::Variable(kLoop), Expr::Variable(kLoop + 1)))
      return length;
  }
  return 0;
}

}  // namespace

int YieldedBy(const Nest& nest, Role role) {
  if (role == Role::kScores || role == Role::kValues)
    return nest.body[FindAttend(nest)].operands[role == Role::kValues];
  if (role == Role::kOtherScores || role == Role::kOtherValues)
    return nest.body[FindOtherSum(nest)].operands[role == Role::kOtherValues];
  if (role == Role::kRowTerms) return nest.body[FindRowSum(nest)].operands[0];
  if (role == Role::kKeyBound) return FindKeyBound(nest);
  if (role == Role::kOtherQueries || role == Role::kOtherKeys ||
      role == Role::kOtherB)
    return nest.body[FindOtherDot(nest)].operands[role != Role::kOtherQueries];
  return nest.body[FindDot(nest)]
      .operands[role == Role::kB || role == Role::kKeys];
}

Callback Vectorize(const Nest& own, Callback callback,
                   const ScheduleContext& context) {
  const Tiling tiling = {{Callback::kVectorLoop}, callback.lanes};
  const Nest expanded = ExpandIrregularIndices(
      LoadNibbles(own, Callback::kVectorLoop), tiling,
      context.has_wide_indices ? DType::kI64 : DType::kI32);
  callback.loops = expanded.loops;
  callback.body =
      AnalyzeLanes(expanded, tiling, std::vector<Reach>(expanded.body.size()));
  return callback;
}

Callback MakeCallback(const Nest& nest, Role role, int lanes,
                      const ScheduleContext& context, bool transposed) {
  return Vectorize(
      CallbackNest(nest, role, transposed, context.gemm_rules->operand_type),
      {.role = role, .transposed = transposed, .lanes = lanes}, context);
}

Callback MakeUnconverted(const Nest& nest, Role role,
                         const ScheduleContext& context) {
  const int lanes = context.target.vector_bytes /
                    ByteSize(nest.body[YieldedBy(nest, role)].type);
  return Vectorize(CallbackNest(nest, role, /*transposed=*/false,
                                [](DType type) { return type; }),
                   {.role = role, .lanes = lanes}, context);
}

Callback MakeCallback(const Nest& nest, Role role,
                      std::span<const Buffer> buffers,
                      const ScheduleContext& context) {
  const GemmRules& rules = *context.gemm_rules;
  const DType type =
      rules.operand_type(nest.body[YieldedBy(nest, Role::kA)].type);
  const int lanes = rules.lanes(role, FormOf(nest), type, context.target);
  Callback best = MakeCallback(nest, role, lanes, context);
  if (FormOf(nest) == Form::kAttention && !IsPrologue(role)) return best;
  // Lanes that a short loop leaves idle are paid for all the same.
  const auto cost = [&](const Callback& callback) {
    const int64_t extent = context.Hint(callback.loops.extents.back());
    return (1.0 + CostOf(callback)) * RoundUp(extent, callback.lanes) / extent;
  };
  if (Callback other =
          MakeCallback(nest, role, lanes, context, /*transposed=*/true);
      cost(other) < cost(best))
    best = std::move(other);
  best.direct = IsPrologue(role) && rules.is_direct(best, buffers);
  if (role == Role::kA && !best.direct && rules.reads_runs) {
    std::optional<Callback> indirect = MakeIndirect(nest, context);
    if (indirect && YieldedLoad(*indirect) != nullptr)
      return *std::move(indirect);
  }
  return best;
}

std::optional<Callback> MakeIndirect(const Nest& nest,
                                     const ScheduleContext& context) {
  // To set a pointer up takes about as long as to copy so many elements.
  constexpr int64_t kLeastRun = 4;
  Callback a = MakeCallback(nest, Role::kA, /*lanes=*/1, context);
  const Statement* load = ConvertedLoad(a);
  if (load == nullptr || load->offset != kNone || HasChecks(a) ||
      !std::ranges::all_of(a.body, IsLoadOrBound))
    return std::nullopt;
  a.direct = true;
  a.run = LongestRun(a);
  return a.run >= kLeastRun ? std::optional(std::move(a)) : std::nullopt;
}

Nest WithOperand(Nest nest, Role role, int value) {
  nest.body[FindDot(nest)].operands[role == Role::kB] = value;
  return nest;
}

bool IsScattered(const Callback& callback) {
  return CountScattered(callback) > 0;
}

bool HasChecks(const Callback& callback) {
  return std::ranges::count(callback.body, Opcode::kCheck, &Statement::opcode) >
         0;
}

int CostOf(const Callback& callback) {
  int cost = kScatteredCost * CountScattered(callback);
  for (const Statement& statement : callback.body) {
    const bool divides_by_size =
        statement.opcode == Opcode::kPointwise &&
        IsIntegerDivision(statement.op, statement.type) &&
        callback.body[statement.operands[1]].opcode != Opcode::kConstant;
    if (statement.varies)
      cost += CostOf(statement) * (divides_by_size ? kDivisionBySize : 1);
  }
  return cost;
}

std::optional<float> ScaleOf(const Callback& scores) {
  const std::vector<Statement>& body = scores.body;
  const Statement& yielded = Yielded(scores);
  if (yielded.type != DType::kF32) return std::nullopt;
  if (body.size() == 2 && yielded.opcode == Opcode::kGiven) return 1;
  const auto factor =
      std::ranges::find(body, Opcode::kConstant, &Statement::opcode);
  if (body.size() != 4 || factor == body.end() ||
      yielded.opcode != Opcode::kPointwise || yielded.op != PointwiseOp::kMul ||
      std::ranges::count(body, Opcode::kGiven, &Statement::opcode) != 1)
    return std::nullopt;
  // A greater one could make a score overflow.
  const auto scale = std::bit_cast<float>(static_cast<uint32_t>(factor->bits));
  return scale >= 0x1p-20F && scale <= 1 ? std::optional(scale) : std::nullopt;
}

Expr PitchOf(const Statement& access) {
  return Coefficient(access.index - OriginOf(access), 1);
}

bool IsMatrix(const Callback& callback, const Statement& access) {
  const Expr within = access.index - OriginOf(access);
  return access.mask == kNone && access.offset == kNone &&
         access.lane_stride == 1 && IsAffine(within) &&
         !within.HasVariable(0) && PitchOf(access) != 0 &&
         Ranges().ProveNonNegative(PitchOf(access)) && !HasChecks(callback);
}

std::optional<TmaLines> FindTmaLines(const Callback& prologue) {
  const Statement* load = prologue.direct ? YieldedLoad(prologue) : nullptr;
  if (load == nullptr) return std::nullopt;
  if (IsMatrix(prologue, *load)) return TmaLines{PitchOf(*load)};
  // The queries of heads that share their keys come in runs. No tile along K
  // may straddle two.
  constexpr int64_t kMostDepth = 128;
  if (prologue.line_loop() != kKLoop) return std::nullopt;
  const std::vector<Expr>& extents = prologue.loops.extents;
  std::set<int64_t, std::greater<>> lengths;
  CollectDivisors(load->index, lengths);
  for (const int64_t length : lengths) {
    const std::optional<Expr> runs = ExactDiv(extents[1], length);
    if (!runs || length % kMostDepth != 0) continue;
    // Each run is taken for a matrix of the batch.
    const Expr matrix = Expr::Variable(0);
    Statement within = *load;
    within.index = Ranges({extents[0] * *runs, length, extents[2]})
                       .Simplify(load->index.Substitute(std::vector<Expr>{
                           FloorDiv(matrix, *runs),
                           Mod(matrix, *runs) * length + Expr::Variable(1),
                           Expr::Variable(2)}));
    if (IsMatrix(prologue, within)) return TmaLines{PitchOf(within), length};
  }
  return std::nullopt;
}

}  // namespace ferrite
