#include "ferrite/scheduler/kernel/narrowing.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/kernel/value_bounds.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

bool FitsI32(ValueBounds bounds) {
  constexpr double kMost = std::numeric_limits<int32_t>::max();
  return bounds.IsWithin(-kMost, kMost);
}

// True if it gives the same in any type that holds its operands and result.
bool IgnoresWidth(Op op) {
  constexpr Op kOps[] = {Op::kAdd, Op::kSub,    Op::kMul, Op::kNeg,
                         Op::kAbs, Op::kMin,    Op::kMax, Op::kFloorDiv,
                         Op::kMod, Op::kSelect, Op::kCast};
  return IsComparison(op) || std::ranges::count(kOps, op) > 0;
}

class Narrower {
 public:
  explicit Narrower(const Nest& nest)
      : nest_(nest),
        bounds_(BoundValues(nest)),
        builder_(nest.loops),
        twins_(nest.body.size(), kNone) {}

  Nest Narrow() && {
    builder_.Append(nest_, {}, [&](int value, Instruction copy) {
      return Add(value, std::move(copy));
    });
    return std::move(builder_).Finish(nest_.nodes);
  }

 private:
  int Add(int value, Instruction copy) {
    const ValueBounds bounds = bounds_[value];
    const bool is_pointwise = copy.opcode == Opcode::kPointwise;
    if (is_pointwise && copy.type == DType::kBool &&
        bounds.least == bounds.most)
      return builder_.Constant(bounds.least == 1, DType::kBool);
    if (const int offset = nest_.body[value].offset;
        offset != kNone && twins_[offset] != kNone)
      copy.offset = twins_[offset];
    if (copy.opcode == Opcode::kCheck) {
      for (size_t i = 1; i < copy.operands.size(); ++i) {
        if (const int twin = twins_[nest_.body[value].operands[i]];
            twin != kNone)
          copy.operands[i] = twin;
      }
    }

    const bool is_wide = copy.type == DType::kI64;
    if (is_wide && !FitsI32(bounds)) return builder_.Add(std::move(copy));
    if (std::optional<Instruction> narrow =
            is_pointwise ? OnTwins(value, copy) : std::nullopt) {
      if (!is_wide) return builder_.Add(*std::move(narrow));
      narrow->type = DType::kI32;
      twins_[value] = builder_.Add(*std::move(narrow));
      return builder_.Cast(twins_[value], DType::kI64);
    }
    const int added = builder_.Add(copy);
    if (is_wide)
      twins_[value] = copy.opcode == Opcode::kIndex
                          ? builder_.Index(copy.index, DType::kI32)
                          : builder_.Cast(added, DType::kI32);
    return added;
  }

  // The operation `copy` with twins for its i64 operands, if all have one.
  std::optional<Instruction> OnTwins(int value, Instruction copy) const {
    if (!IgnoresWidth(copy.op)) return std::nullopt;
    for (size_t i = 0; i < copy.operands.size(); ++i) {
      const int operand = nest_.body[value].operands[i];
      if (nest_.body[operand].type != DType::kI64) continue;
      if (twins_[operand] == kNone) return std::nullopt;
      copy.operands[i] = twins_[operand];
    }
    return copy;
  }

  const Nest& nest_;
  const std::vector<ValueBounds> bounds_;
  NestBuilder builder_;
  std::vector<int> twins_;  // for each old i64 value, an equal i32, or kNone
};

}  // namespace

Nest NarrowIntegers(const Nest& nest) {
  const bool has_wide_arithmetic =
      std::ranges::any_of(nest.body, [](const Instruction& step) {
        return step.type == DType::kI64 && (step.opcode == Opcode::kPointwise ||
                                            step.opcode == Opcode::kIndex);
      });
  if (!has_wide_arithmetic) return nest;
  Nest narrow = Narrower(nest).Narrow();
  // The loops were chosen for its reductions, so none may lose its last user.
  const auto count = [](const Nest& of) {
    return std::ranges::count_if(of.body, &Instruction::combines);
  };
  return count(narrow) == count(nest) ? narrow : nest;
}

}  // namespace ferrite
