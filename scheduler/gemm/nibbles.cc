#include "ferrite/scheduler/gemm/nibbles.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/kernel/vectorization.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// Nibble `number` of a loaded integer, from the lowest.
struct Nibble {
  int load;
  Expr number;
};

class NibbleMatcher {
 public:
  explicit NibbleMatcher(const NestBuilder& builder) : builder_(builder) {}

  std::optional<Nibble> Match(const Instruction& value) const {
    if (Is(value, Op::kSelect)) return MatchChoice(value);
    if (Is(value, Op::kShiftRight)) {
      // The top nibble of an unsigned integer needs no mask.
      const std::optional<Nibble> nibble = MatchShifted(value);
      const bool is_top = nibble && IsUnsignedInteger(value.type) &&
                          nibble->number == 2 * ByteSize(value.type) - 1;
      return is_top ? nibble : std::nullopt;
    }
    if (!Is(value, Op::kAnd) || AsIndex(value.operands[1]) != 15)
      return std::nullopt;
    const int source = value.operands[0];
    if (IsPlainLoad(source)) return Nibble{source, 0};
    return MatchShifted(builder_[source]);
  }

 private:
  static bool Is(const Instruction& value, Op op) {
    return value.opcode == Opcode::kPointwise && value.op == op &&
           IsInteger(value.type);
  }

  bool IsPlainLoad(int value) const {
    const Instruction& load = builder_[value];
    return load.opcode == Opcode::kLoad && !load.loads_nibbles() &&
           load.mask == kNone && load.offset == kNone &&
           ByteSize(load.type) <= 4;
  }

  bool IsBelow(const Expr& index, int64_t end) const {
    return builder_.ranges().ProveNonNegative(index) &&
           builder_.ranges().ProveLess(index, end);
  }

  // For arithmetic on coordinates that stays small enough for any type.
  std::optional<Expr> AsIndex(int position) const {
    const Instruction& value = builder_[position];
    std::optional<Expr> index;
    if (value.opcode == Opcode::kIndex) {
      index = value.index;
    } else if (value.opcode == Opcode::kConstant && IsInteger(value.type)) {
      index = static_cast<int64_t>(value.bits);
    } else if (Is(value, Op::kCast)) {
      index = AsIndex(value.operands[0]);
    } else if (Is(value, Op::kAdd) || Is(value, Op::kMul)) {
      const auto a = AsIndex(value.operands[0]), b = AsIndex(value.operands[1]);
      if (a && b) index = value.op == Op::kAdd ? *a + *b : *a * *b;
    }
    return index && IsBelow(*index, 128) ? index : std::nullopt;
  }

  std::optional<Nibble> MatchShifted(const Instruction& shift) const {
    if (!Is(shift, Op::kShiftRight) || !IsPlainLoad(shift.operands[0]))
      return std::nullopt;
    const std::optional<Expr> bits = AsIndex(shift.operands[1]);
    const std::optional<Expr> number = bits ? ExactDiv(*bits, 4) : std::nullopt;
    if (!number || !IsBelow(*number, 2 * ByteSize(shift.type)))
      return std::nullopt;
    return Nibble{shift.operands[0], *number};
  }

  // For a choice between two nibbles by a coordinate that is 0 or 1.
  std::optional<Nibble> MatchChoice(const Instruction& select) const {
    const Instruction& test = builder_[select.operands[0]];
    const Expr is_true = test.index + 1;
    if (test.opcode != Opcode::kNonNegative || !IsBelow(is_true, 2))
      return std::nullopt;
    const std::optional<Nibble> a = Match(builder_[select.operands[1]]);
    const std::optional<Nibble> b = Match(builder_[select.operands[2]]);
    if (!a || !b || a->load != b->load) return std::nullopt;
    return Nibble{a->load, b->number + is_true * (a->number - b->number)};
  }

  const NestBuilder& builder_;
};

}  // namespace

Nest LoadNibbles(const Nest& nest, int vector_loop) {
  if (std::ranges::count(nest.body, Op::kShiftRight, &Instruction::op) == 0)
    return nest;
  NestBuilder builder(nest.loops);
  builder.Append(nest, {}, [&](int, Instruction copy) {
    if (const std::optional<Nibble> nibble =
            NibbleMatcher(builder).Match(copy)) {
      Instruction load = builder[nibble->load];
      load.bits = 4;
      load.index = builder.ranges().Simplify(
          2 * ByteSize(load.type) * load.index + nibble->number);
      const Expr first = load.index - Expr::Variable(vector_loop);
      if (!first.HasVariable(vector_loop) && PowerOfTwoIn(first, 2) == 2)
        copy = std::move(load);
    }
    return builder.Add(std::move(copy));
  });
  return std::move(builder).Finish(nest.nodes);
}

}  // namespace ferrite
