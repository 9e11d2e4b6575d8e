#include "ferrite/scheduler/gemm/dequantization.h"

#include <cmath>
#include <optional>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// What a number is known to be: a multiple of `unit` from `least` to `most`.
struct Grid {
  double least, most, unit = 1;
};

class Recognizer {
 public:
  explicit Recognizer(const Callback& prologue)
      : body_(prologue.body), type_(Yielded(prologue).type) {}

  std::optional<Dequantization> Run(int value) {
    if (type_ != DType::kF32) {
      if (!Is(value, Op::kCast)) return std::nullopt;
      value = body_[value].operands[0];
    }
    if (Is(value, Op::kMul) && body_[value].type == DType::kF32) {
      const Operands& factors = body_[value].operands;
      const bool scale_is_first = !body_[factors[0]].varies;
      found_.scale = factors[!scale_is_first];
      if (!IsOfType(found_.scale)) return std::nullopt;
      value = factors[scale_is_first];
    }
    value = WithoutCasts(value);
    if (Is(value, Op::kSub) && HoldsDifferences(body_[value].type)) {
      found_.zero = body_[value].operands[1];
      value = WithoutCasts(body_[value].operands[0]);
    }
    if (Is(value, Op::kXor) && ValueOf(body_[value].operands[1]) == 8) {
      found_.flips_top_bit = true;
      value = body_[value].operands[0];
      if (!body_[value].loads_nibbles()) return std::nullopt;
    }
    found_.load = value;
    const std::optional<Grid> codes = GridOf(value);
    return body_[value].opcode == Opcode::kLoad && codes && SuitsZero(*codes)
               ? std::optional(found_)
               : std::nullopt;
  }

 private:
  bool Is(int value, Op op) const {
    return body_[value].opcode == Opcode::kPointwise && body_[value].op == op;
  }

  // True if no code, nor its difference from a zero point, changes in `type`.
  static bool HoldsDifferences(DType type) {
    return ByteSize(type) > 1 && !IsUnsignedInteger(type);
  }

  int WithoutCasts(int value) const {
    while (Is(value, Op::kCast) && HoldsDifferences(body_[value].type) &&
           (IsFloat(body_[value].type) ||
            IsInteger(body_[body_[value].operands[0]].type)))
      value = body_[value].operands[0];
    return value;
  }

  std::optional<double> ValueOf(int value) const {
    const Statement& constant = body_[value];
    if (constant.opcode != Opcode::kConstant || constant.type == DType::kU64)
      return std::nullopt;
    return std::visit([](auto x) { return static_cast<double>(x); },
                      Decode(constant.bits, constant.type));
  }

  // True for an f32 that is the same in all lanes and exact in the result's
  // type, so that its product with a difference is exact too.
  bool IsOfType(int value) const {
    return !body_[value].varies &&
           (type_ == DType::kF32 ||
            (Is(value, Op::kCast) &&
             body_[body_[value].operands[0]].type == type_));
  }

  std::optional<Grid> GridOf(int value) const {
    if (const std::optional<double> x = ValueOf(value)) {
      if (std::fmod(*x, 0.5) != 0) return std::nullopt;
      return Grid{*x, *x, std::fmod(*x, 1) == 0 ? 1 : 0.5};
    }
    const Statement& step = body_[value];
    if (step.loads_nibbles() || IsNibble(value)) return Grid{0, 15};
    if (step.type == DType::kU8) return Grid{0, 255};
    if (step.type == DType::kI8) return Grid{-128, 127};
    const int source = WithoutCasts(value);
    return source == value ? std::nullopt : GridOf(source);
  }

  bool IsNibble(int value) const {
    const Operands& operands = body_[value].operands;
    if (Is(value, Op::kSelect))
      return IsNibble(operands[1]) && IsNibble(operands[2]);
    if (Is(value, Op::kShiftRight))
      return body_[value].type == DType::kU8 && ValueOf(operands[1]) == 4;
    if (Is(value, Op::kXor))
      return IsNibble(operands[0]) && ValueOf(operands[1]) == 8;
    return Is(value, Op::kAnd) && ValueOf(operands[1]) == 15;
  }

  // Bytes leave no room for halves.
  bool SuitsZero(const Grid& codes) const {
    if (found_.zero == kNone) return true;
    const std::optional<Grid> zero = GridOf(found_.zero);
    return zero && !body_[found_.zero].varies && zero->least >= codes.least &&
           zero->most <= codes.most &&
           (zero->unit == 1 || body_[found_.load].loads_nibbles());
  }

  const std::vector<Statement>& body_;
  const DType type_;
  Dequantization found_;
};

}  // namespace

std::optional<Dequantization> FindDequantization(const Callback& prologue) {
  const DType type = Yielded(prologue).type;
  if ((ByteSize(type) != 2 && type != DType::kF32) || HasChecks(prologue))
    return std::nullopt;
  const std::optional<Dequantization> found =
      Recognizer(prologue).Run(prologue.body.back().operands[0]);
  if (!found) return std::nullopt;
  const Statement& load = prologue.body[found->load];
  if (load.lane_stride != 1 || load.mask != kNone || load.offset != kNone)
    return std::nullopt;
  const int bits = load.loads_nibbles() ? 4 : 8;
  const bool is_one_load =
      ExactDiv(prologue.loops.extents.back(), prologue.lanes) &&
      load.alignment == prologue.lanes && bits * prologue.lanes <= 128;
  return type == DType::kF32 || is_one_load ? found : std::nullopt;
}

}  // namespace ferrite
