#include "ferrite/scheduler/gemm/block_kinds.h"

#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// After the batch and the two loops over blocks come two within a block.
constexpr int kQueryInBlock = 3, kKeyInBlock = 4;

class Classifier {
 public:
  Classifier(NestBuilder& builder, bool& is_complete)
      : builder_(builder),
        is_complete_(is_complete),
        depends_(Dependences({builder.loops(), builder.body()})) {}

  // True if `value` may hold somewhere in the block; or if not `is_upper`, true
  // only if it holds all over.
  int Bound(int value, bool is_upper) {
    if ((depends_[value] & (Only(kQueryInBlock) | Only(kKeyInBlock))) == 0)
      return value;
    const auto [known, is_new] = bounds_.try_emplace({value, is_upper});
    if (is_new) known->second = Derive(builder_[value], is_upper);
    return known->second;
  }

 private:
  int Derive(Instruction step, bool is_upper) {
    if (step.opcode == Opcode::kNonNegative) {
      if (const std::optional<Expr> corner = AtCorner(step.index, is_upper))
        return builder_.NonNegative(*corner);
    } else if (step.opcode == Opcode::kPointwise &&
               (step.op == Op::kNot || step.op == Op::kAnd ||
                step.op == Op::kOr)) {
      for (int& operand : step.operands)
        operand = Bound(operand, is_upper != (step.op == Op::kNot));
      return builder_.Apply(step.op, std::move(step.operands));
    }
    is_complete_ = false;
    return builder_.Constant(is_upper, DType::kBool);
  }

  static std::optional<Expr> AtCorner(Expr index, bool is_greatest) {
    for (const int loop : {kQueryInBlock, kKeyInBlock}) {
      const std::optional<int64_t> slope =
          Coefficient(index, loop).AsConstant();
      if (!slope) return std::nullopt;
      index = index - *slope * Expr::Variable(loop);
      if (index.HasVariable(loop)) return std::nullopt;
      if ((*slope > 0) == is_greatest) index += *slope * (kMaskBlock - 1);
    }
    return index;
  }

  NestBuilder& builder_;
  bool& is_complete_;
  const std::vector<LoopSet> depends_;
  std::map<std::pair<int, bool>, int> bounds_;
};

}  // namespace

BlockKinds ClassifyBlocks(const Nest& mask) {
  const std::vector<Expr>& extents = mask.loops.extents;
  const Loops blocks = {{extents[0], CeilDiv(extents[1], kMaskBlock),
                         CeilDiv(extents[2], kMaskBlock)},
                        3};
  Loops points = {blocks.extents, kKeyInBlock + 1};
  points.extents.resize(points.parallel, kMaskBlock);
  const std::vector<Expr> at = LoopVariables(points.size());
  NestBuilder builder(points);
  BlockKinds kinds;
  builder.Append(
      mask,
      std::vector<Expr>{at[0], kMaskBlock * at[1] + at[kQueryInBlock],
                        kMaskBlock * at[2] + at[kKeyInBlock]},
      [&](int, Instruction copy) {
        if (copy.opcode != Opcode::kYield) return builder.Add(std::move(copy));
        Classifier classifier(builder, kinds.is_complete);
        Operands bounds;
        for (const bool is_upper : {true, false}) {
          bounds.push_back(builder.Cast(
              classifier.Bound(copy.operands[0], is_upper), DType::kI32));
        }
        static_assert(kPartialBlock == 1 && kFullBlock == 2);
        copy.type = DType::kI32;
        copy.operands = {builder.Apply(Op::kAdd, bounds)};
        return builder.Add(std::move(copy));
      });
  kinds.nest = Remap(std::move(builder).Finish({}), blocks,
                     std::vector<Expr>{at[0], at[1], at[2], 0, 0});
  return kinds;
}

}  // namespace ferrite
