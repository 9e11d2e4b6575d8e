#include "ferrite/scheduler/kernel/vectorization.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {
namespace {

constexpr int kMaxTransposedAlignment = 16;

// The largest power of two that divides both `bits` and the power `limit`.
int PowerOfTwoInBits(uint64_t bits, int limit) {
  return 1 << std::countr_zero(bits | limit);
}

// Indices as the lanes of one vector see them.
class LaneView {
 public:
  LaneView(const Loops& loops, const Tiling& tiling)
      : vector_loop_(tiling.vector_loop),
        lanes_(tiling.lanes),
        peeled_(tiling.peel.has_value()),
        lane_(loops.size()),
        at_first_lane_(LoopVariables(loops.size())) {
    // The vector loop's variable now counts vectors. A peeled loop starts at
    // -(peel % lanes), which differs from -peel by a multiple of `lanes`.
    Expr& position = at_first_lane_[vector_loop_];
    position = (position * lanes_) - tiling.peel.value_or(0);
    at_lane_ = at_first_lane_;
    if (lanes_ > 1) at_lane_[vector_loop_] += Expr::Variable(lane_);
    std::vector<Expr> extents = loops.extents;
    extents[vector_loop_] = CeilDiv(extents[vector_loop_], lanes_);
    extents.emplace_back(lanes_);
    ranges_ = Ranges(std::move(extents));
  }

  // The step from lane to lane, if it is fixed.
  std::optional<Expr> Stride(const Expr& index) const {
    const Expr moving = SelectTerms(
        index, [&](const Expr& t) { return t.HasVariable(vector_loop_); });
    if (IsAffine(moving)) return Coefficient(moving, vector_loop_);
    const auto [stride, rest] =
        DivideTerms(Spread(moving), Expr::Variable(lane_));
    if (rest.overflowed() || rest.HasVariable(lane_) || stride.HasVariables()) {
      return std::nullopt;
    }
    return stride;
  }

  // True if `index >= 0` has the same answer in all lanes.
  bool HasUniformSign(const Expr& index) const {
    const std::optional<Expr> stride = Stride(index);
    if (stride == 0) return true;
    if (peeled_ || !stride || !stride->is_constant()) return false;
    const Expr block = ranges_.Simplify(
        FloorDiv(Spread(index), Max(*stride, -*stride) * lanes_));
    return !block.overflowed() && !block.HasVariable(lane_);
  }

  int Alignment(const Expr& index) const {
    return PowerOfTwoIn(ranges_.Simplify(index.Substitute(at_first_lane_)),
                        lanes_);
  }

 private:
  Expr Spread(const Expr& index) const {
    return ranges_.Simplify(index.Substitute(at_lane_));
  }

  int vector_loop_;
  int lanes_;
  bool peeled_;
  int lane_;  // the id of the variable that counts lanes
  std::vector<Expr> at_first_lane_;
  std::vector<Expr> at_lane_;
  Ranges ranges_;
};

// For each value, a power of two, at most `limit`, that divides it if it is an
// integer.
std::vector<int> PowersOfTwoIn(std::span<const Instruction> body, int limit) {
  std::vector<int> powers;
  const auto power_in = [&](const Instruction& value) {
    if (value.opcode == Opcode::kConstant) {
      return PowerOfTwoInBits(value.bits, limit);
    }
    if (value.opcode == Opcode::kIndex) return PowerOfTwoIn(value.index, limit);
    if (value.opcode != Opcode::kPointwise) return 1;
    const int a = powers[value.operands.front()];
    const int b = powers[value.operands.back()];
    if (value.op == PointwiseOp::kMul) return std::min(a * b, limit);
    return value.op == PointwiseOp::kAdd ? std::min(a, b) : 1;
  };
  for (const Instruction& value : body) powers.push_back(power_in(value));
  return powers;
}

void AnalyzeAccess(Statement& access, const LaneView& view,
                   const Tiling& tiling) {
  if (access.transposed) {
    access.across = LoopAcross(access.index, tiling);
    const Expr rest = access.index - Expr::Variable(access.across) -
                      (access.lane_stride * Expr::Variable(tiling.vector_loop));
    access.alignment = PowerOfTwoIn(rest, kMaxTransposedAlignment);
    access.pitch_alignment =
        PowerOfTwoIn(access.lane_stride, kMaxTransposedAlignment);
    return;
  }
  access.alignment = view.Alignment(access.index);
}

bool IsAscending(const Instruction& position, const Loops& loops) {
  const std::vector<Expr> variables = LoopVariables(loops.size());
  const Expr in_order =
      Dot(std::span(variables).subspan(loops.parallel),
          DenseStrides(ExtentsOf(loops, loops.reduced_set())));
  return position.opcode == Opcode::kIndex &&
         (VariablesOf(position.index - in_order) & loops.reduced_set()) == 0;
}

}  // namespace

int PowerOfTwoIn(const Expr& expr, int limit) {
  if (expr.overflowed()) return 1;
  uint64_t bits = expr.constant_term();
  for (const Term& term : expr.terms()) bits |= term.coefficient;
  return PowerOfTwoInBits(bits, limit);
}

Nest ExpandIrregularIndices(const Nest& nest, const Tiling& tiling,
                            DType type) {
  const LaneView view(nest.loops, tiling);
  NestBuilder builder(nest.loops);
  const auto expand = [&](const Expr& index, DType as) {
    return builder.ExpandIndex(
        index, as, [&](const Expr& part) -> std::optional<int> {
          // The builder will simplify it, so that is the form to judge.
          if (!view.Stride(builder.ranges().Simplify(part))) {
            return std::nullopt;
          }
          return builder.Index(part, as);
        });
  };
  builder.Append(nest, {}, [&](int, Instruction copy) {
    copy.index = builder.ranges().Simplify(copy.index);
    if (view.Stride(copy.index)) return builder.Add(std::move(copy));
    if (copy.opcode == Opcode::kIndex) {
      return builder.Cast(expand(copy.index, type), copy.type);
    }
    if (copy.opcode == Opcode::kNonNegative) {
      return builder.Apply(
          PointwiseOp::kLe,
          {builder.Constant(int64_t{0}, type), expand(copy.index, type)});
    }
    const Expr irregular = SelectTerms(copy.index, [&](const Expr& term) {
      return term.HasVariable(tiling.vector_loop) && !IsAffine(term);
    });
    copy.index = copy.index - irregular;
    copy.offset = copy.offset == kNone
                      ? expand(irregular, type)
                      : builder.Apply(PointwiseOp::kAdd,
                                      {builder.Cast(copy.offset, DType::kI64),
                                       expand(irregular, DType::kI64)});
    return builder.Add(std::move(copy));
  });
  return std::move(builder).Finish(nest.nodes);
}

std::vector<Statement> AnalyzeLanes(const Nest& nest, const Tiling& tiling,
                                    std::span<const Reach> reach) {
  const LaneView view(nest.loops, tiling);
  const std::vector<LoopSet> depends = Dependences(nest);
  const std::vector<int> powers = PowersOfTwoIn(nest.body, tiling.lanes);
  std::vector<Statement> body;
  for (size_t value = 0; value < nest.body.size(); ++value) {
    Statement statement{nest.body[value], depends[value]};
    const Opcode opcode = statement.opcode;
    if (opcode != Opcode::kNonNegative ||
        !view.HasUniformSign(statement.index)) {
      statement.lane_stride = *view.Stride(statement.index);
    }
    statement.varies = statement.lane_stride != 0 ||
                       statement.spans_all_loops() || statement.gives_vector();
    statement.ForEachInput(
        [&](int input) { statement.varies |= body[input].varies; });
    if (opcode == Opcode::kResult) {
      statement.varies = (statement.depends & Only(tiling.vector_loop)) != 0;
    } else if (opcode == Opcode::kReduce && statement.operands.size() == 2) {
      statement.ascending =
          statement.scope == Scope::kRow &&
          IsAscending(body[statement.operands[1]], nest.loops);
    } else if (statement.is_access()) {
      statement.transposed = reach[value] == Reach::kTransposed;
      AnalyzeAccess(statement, view, tiling);
      if (const int offset = statement.offset; offset != kNone) {
        statement.alignment = std::min(
            statement.alignment, body[offset].varies ? 1 : powers[offset]);
      }
    }
    body.push_back(std::move(statement));
  }
  return body;
}

}  // namespace ferrite
