#include "ferrite/scheduler/gemm/masks.h"

#include <cmath>
#include <utility>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

class MaskFinder {
 public:
  MaskFinder(NestBuilder& builder, const MaskVisitor& visitor)
      : builder_(builder), visitor_(visitor) {}

  int Scores(int value, int depth) {
    const Instruction step = builder_[value];
    if (!IsFloat(step.type) || ByteSize(step.type) == 1) return value;
    const auto is = [&](Op op) {
      return step.opcode == Opcode::kPointwise && step.op == op && depth > 0;
    };
    const auto operand = [&](int i) {
      return Scores(step.operands[i], depth - 1);
    };
    if (is(Op::kCast)) return builder_.Cast(operand(0), step.type);
    if (is(Op::kAdd)) {
      const int a = operand(0), b = operand(1);
      // The sign of a zero means nothing to a softmax.
      return IsConstant(builder_[b], 0) ? a : builder_.Apply(Op::kAdd, {a, b});
    }
    for (const int hidden : {1, 2}) {
      if (!is(Op::kSelect) ||
          !IsConstant(builder_[step.operands[hidden]], -HUGE_VAL))
        continue;
      Operands operands = step.operands;
      operands[0] = Condition(operands[0], hidden == 1, depth - 1);
      operands[3 - hidden] = operand(3 - hidden);
      return builder_.Apply(Op::kSelect, std::move(operands));
    }
    visitor_.term(value);
    return value;
  }

  int Factor(int value, int depth) {
    const Instruction step = builder_[value];
    if (step.opcode != Opcode::kPointwise || !IsFloat(step.type) || depth == 0)
      return value;
    Operands operands = step.operands;
    if (step.op == Op::kCast)
      return builder_.Cast(Factor(operands[0], depth - 1), step.type);
    if (step.op == Op::kExp)
      return builder_.Apply(Op::kExp, {Exponent(operands[0])});
    if (step.op == Op::kMul) {
      for (int& factor : operands) factor = Factor(factor, depth - 1);
      return builder_.Apply(Op::kMul, std::move(operands));
    }
    for (const int zero : {1, 2}) {
      if (step.op != Op::kSelect || !IsConstant(builder_[operands[zero]], 0))
        continue;
      operands[0] = Condition(operands[0], zero == 1, kMostMaskDepth);
      operands[3 - zero] = Factor(operands[3 - zero], depth - 1);
      return builder_.Apply(Op::kSelect, std::move(operands));
    }
    return value;
  }

 private:
  // Attention's gradients weigh by exp(scores - log_sum).
  int Exponent(int value) {
    const Instruction step = builder_[value];
    if (step.opcode != Opcode::kPointwise || step.op != Op::kSub)
      return Scores(value, kMostMaskDepth);
    const int scores = Scores(step.operands[0], kMostMaskDepth);
    return builder_.Apply(Op::kSub, {scores, step.operands[1]});
  }

  int Condition(int value, bool hidden, int depth) {
    const Instruction test = builder_[value];
    const bool descends = test.opcode == Opcode::kPointwise && depth > 0;
    if (descends && test.op == Op::kNot) {
      return builder_.Apply(Op::kNot,
                            {Condition(test.operands[0], !hidden, depth - 1)});
    }
    if (!descends || test.op != (hidden ? Op::kOr : Op::kAnd))
      return visitor_.condition(value, hidden);
    const int a = Condition(test.operands[0], hidden, depth - 1);
    const int b = Condition(test.operands[1], hidden, depth - 1);
    return builder_.Apply(test.op, {a, b});
  }

  NestBuilder& builder_;
  const MaskVisitor& visitor_;
};

}  // namespace

int VisitMasks(NestBuilder& builder, int value, const MaskVisitor& visitor) {
  return MaskFinder(builder, visitor).Scores(value, kMostMaskDepth);
}

int VisitZeroingMasks(NestBuilder& builder, int value,
                      const MaskVisitor& visitor) {
  return MaskFinder(builder, visitor).Factor(value, kMostMaskDepth);
}

bool IsConstant(const Instruction& instruction, double value) {
  return instruction.opcode == Opcode::kConstant &&
         instruction.bits == Encode(value, instruction.type);
}

}  // namespace ferrite
