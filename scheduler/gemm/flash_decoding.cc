#include "ferrite/scheduler/gemm/flash_decoding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/loop_normalization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/partial_results.h"
#include "ferrite/scheduler/nest/reductions.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

constexpr int64_t kForcedParts = 3;

// The parts, and then the loops in `set`.
Shape GridOf(const Loops& loops, LoopSet set, int64_t parts) {
  Shape grid = ExtentsOf(loops, set);
  grid.insert(grid.begin(), parts);
  return grid;
}

// The parallel loops that the scores depend on.
LoopSet RowLoops(const Nest& nest, const ScheduleContext& context) {
  LoopSet rows = ~nest.loops.reduced_set() & (Only(nest.loops.size()) - 1);
  const Axes axes = AssignAxes(nest, context);
  for (const int loop : axes[kNLoop]) rows &= ~Only(loop);
  return rows;
}

class KeyCutter {
 public:
  KeyCutter(const Nest& nest, int64_t parts, NestProgram& program,
            const ScheduleContext& context)
      : nest_(nest),
        loops_(nest.loops),
        keys_(loops_.extents[loops_.parallel]),
        parts_(parts),
        depends_(Dependences(nest)),
        points_(Only(loops_.parallel) - 1),
        rows_(RowLoops(nest, context)),
        means_(program, GridOf(loops_, points_, parts)),
        weights_(program, GridOf(loops_, rows_, parts)) {}

  // Its first loop counts the parts.
  Nest Parts() {
    const Expr length = Length();
    Loops loops = {loops_.extents, loops_.parallel + 1};
    loops.extents[loops_.parallel] = length;
    loops.extents.insert(loops.extents.begin(), parts_);
    std::vector<Expr> variables = LoopVariables(loops.size());
    variables.erase(variables.begin());
    Expr& key = variables[loops_.parallel];
    const Expr part = Expr::Variable(0);
    const bool is_bounded = FindKeyBound(nest_) != kNone;
    key += is_bounded ? kBlock * (FloorDiv(key, kBlock) * (parts_ - 1) + part)
                      : part * length;

    bool is_stored = false;
    NestBuilder builder(loops);
    const int exists = builder.NonNegative(keys_ - 1 - key);
    builder.Append(nest_, variables, [&](int value, Instruction copy) {
      const bool is_by_key = (depends_[value] & Only(loops_.parallel)) != 0;
      if (copy.has_effect() && !IsSwept(value)) return kNone;
      if (copy.opcode == Opcode::kLoad && is_by_key)
        copy.mask = builder.Both(copy.mask, exists);
      if (copy.opcode == Opcode::kCheck && is_by_key)
        copy.operands[0] = builder.Both(copy.operands[0], exists);
      if (copy.opcode != Opcode::kAttend) return builder.Add(std::move(copy));
      if (std::exchange(is_stored, true)) return kNone;
      // What was computed from a key that does not exist could be a NaN.
      for (const int i : {0, 1}) {
        const int none = builder.Constant(i == 0 ? -HUGE_VAL : 0.0,
                                          builder[copy.operands[i]].type);
        copy.operands[i] =
            builder.Apply(Op::kSelect, {exists, copy.operands[i], none});
      }
      if (is_bounded)
        copy.operands.back() = ShareOf(builder, copy.operands.back(), part);
      const auto attended = [&](Attended which) {
        copy.bits = which;
        return builder.Add(copy);
      };
      means_.Store(builder, 0, std::array{attended(kWeightedMean)},
                   means_.Address(Point(points_, part, variables)));
      weights_.Store(
          builder, 0,
          std::array{attended(kGreatestScore), attended(kTotalWeight)},
          weights_.Address(Point(rows_, part, variables)));
      return kNone;
    });
    return std::move(builder).Finish(nest_.nodes);
  }

  // It reduces the parts, and must come after Parts.
  Nest Merge() const {
    Loops loops = {ExtentsOf(loops_, points_), loops_.parallel};
    loops.extents.push_back(parts_);
    NestBuilder builder(loops);
    std::vector<Expr> variables = LoopVariables(loops_.parallel);
    variables.resize(loops_.size());
    const Expr part = Expr::Variable(loops_.parallel);
    const Results weight = weights_.LoadResults(
        builder, 0, weights_.Address(Point(rows_, part, variables)));
    const int mean = means_.Load(
        builder, 0, means_.Address(Point(points_, part, variables)))[0];
    const Results all =
        ReduceParts(builder, Combiner::kSoftmax, weight, Length(), keys_);
    // By Attended.
    const std::array whole = {MergeWeightedMeans(builder, mean, weight, all),
                              all[0], all[1]};
    builder.Append(nest_, variables, [&](int value, Instruction copy) {
      if (copy.opcode == Opcode::kAttend) return whole[copy.bits];
      return copy.has_effect() && IsSwept(value) ? kNone
                                                 : builder.Add(std::move(copy));
    });
    return std::move(builder).Finish(nest_.nodes);
  }

 private:
  // The keys that a tile takes at a time.
  static constexpr int64_t kBlock = kWarpgroupRows;

  Expr Length() const { return kBlock * CeilDiv(keys_, kBlock * parts_); }

  // How many of the first `bound` keys fall to `part`, if the parts take turns.
  int ShareOf(NestBuilder& builder, int bound, const Expr& part) const {
    const auto apply = [&](Op op, int value, const Expr& other) {
      return builder.Apply(op, {value, builder.Index(other, DType::kI64)});
    };
    const int rounds = apply(Op::kTruncDiv, bound, kBlock * parts_);
    int rest = apply(Op::kFmod, bound, kBlock * parts_);
    rest = apply(Op::kSub, rest, kBlock * part);
    rest = apply(Op::kMin, apply(Op::kMax, rest, 0), kBlock);
    return builder.Apply(Op::kAdd, {apply(Op::kMul, rounds, kBlock), rest});
  }

  bool IsSwept(int value) const {
    return (depends_[value] & loops_.reduced_set()) != 0;
  }

  // A place in GridOf.
  static std::vector<Expr> Point(LoopSet set, const Expr& part,
                                 std::span<const Expr> variables) {
    std::vector<Expr> point = {part};
    for (int loop = 0; loop < std::ssize(variables); ++loop) {
      if ((set & Only(loop)) != 0) point.push_back(variables[loop]);
    }
    return point;
  }

  const Nest& nest_;
  const Loops& loops_;
  const Expr keys_;
  const int64_t parts_;
  const std::vector<LoopSet> depends_;
  const LoopSet points_, rows_;
  PartialResults means_;
  PartialResults weights_;  // the greatest score and the total weight
};

int64_t CountParts(const Nest& nest, const ScheduleContext& context) {
  if (context.options.gemm != ForcedGemm::kAuto)
    return context.options.gemm == ForcedGemm::kSplit ? kForcedParts : 1;
  const auto count = context.gemm_rules->split_keys;
  if (count == nullptr) return 1;
  const DType type = nest.body[nest.body[FindDot(nest)].operands[0]].type;
  return count({ShapeOf(nest, AssignAxes(nest, context)), type, context},
               FindKeyBound(nest) != kNone, context.target);
}

}  // namespace

Pieces SplitKeys(const Nest& nest, NestProgram& program,
                 const ScheduleContext& context) {
  if (FormOf(nest) != Form::kAttention || IsBackToBack(nest)) return {};
  const int64_t parts = CountParts(nest, context);
  if (parts == 1) return {};
  KeyCutter cutter(nest, parts, program, context);
  Pieces pieces = {cutter.Parts(), NormalizeLoops(cutter.Merge(), context)};
  // A merge of a few parts is left open, to be unrolled.
  if (FindKeyBound(nest) == kNone) pieces[1] = Arrange(pieces[1].nest, context);
  return pieces;
}

}  // namespace ferrite
