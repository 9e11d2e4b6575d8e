#include "ferrite/scheduler/gemm/quantization.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gemm/packing.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

class Matcher {
 public:
  explicit Matcher(const Nest& nest)
      : nest_(nest), depends_(Dependences(nest)) {}

  std::optional<Quantized> Match(int value) const {
    Quantized parts;
    if (Is(value, Op::kSelect) && Number(Operand(value, 2)) == 0) {
      parts.mask = Operand(value, 0);
      value = Operand(value, 1);
    }
    if (Is(value, Op::kMul) && IsFloat(nest_.body[value].type)) {
      const int scale = IsSameAlongK(Operand(value, 1)) ? 1 : 0;
      parts.scale = Operand(value, scale);
      value = Operand(value, 1 - scale);
    }
    // In a narrower or an unsigned type, the difference would round or wrap.
    const DType type = nest_.body[value].type;
    if (Is(value, Op::kSub) && (type == DType::kF32 || type == DType::kI32)) {
      parts.zero = Uncast(Operand(value, 1));
      value = Operand(value, 0);
    }
    parts.codes = Uncast(value);
    const std::optional<Range> codes = RangeOf(parts.codes);
    const std::optional<Range> zero =
        parts.zero == kNone ? Range() : RangeOf(parts.zero);
    if (!codes || !zero || !IsSameAlongK(parts.zero) ||
        !IsSameAlongK(parts.scale))
      return std::nullopt;
    parts.magnitude =
        std::max(codes->most - zero->least, zero->most - codes->least);
    return parts;
  }

 private:
  struct Range {
    double least = 0, most = 0;
  };

  bool Is(int value, Op op) const {
    return nest_.body[value].opcode == Opcode::kPointwise &&
           nest_.body[value].op == op;
  }
  int Operand(int value, int position) const {
    return nest_.body[value].operands[position];
  }

  bool IsSameAlongK(int value) const {
    return value == kNone || (depends_[value] & nest_.loops.reduced_set()) == 0;
  }

  // What `value` was cast from, through types that hold all integers of 8 bits.
  int Uncast(int value) const {
    const auto holds_bytes = [](DType type) {
      return type == DType::kF32 ||
             (IsSignedInteger(type) && ByteSize(type) > 1);
    };
    while (Is(value, Op::kCast) && holds_bytes(nest_.body[value].type))
      value = Operand(value, 0);
    return value;
  }

  std::optional<double> Number(int value) const {
    const Instruction& constant = nest_.body[value];
    if (constant.opcode != Opcode::kConstant) return std::nullopt;
    return std::visit([](auto number) { return static_cast<double>(number); },
                      Decode(constant.bits, constant.type));
  }

  // Empty unless it is an integer of 8 bits.
  std::optional<Range> RangeOf(int value) const {
    constexpr Range kSigned = {-128, 127}, kUnsigned = {0, 255};
    if (const std::optional<double> number = Number(value)) {
      const bool fits = *number >= kSigned.least && *number <= kUnsigned.most &&
                        *number == static_cast<int>(*number);
      return fits ? std::optional(Range{*number, *number}) : std::nullopt;
    }
    const DType type = nest_.body[value].type;
    if (type == DType::kI8) return kSigned;
    return type == DType::kU8 ? std::optional(kUnsigned) : std::nullopt;
  }

  const Nest& nest_;
  const std::vector<LoopSet> depends_;
};

int AddCentered(NestBuilder& builder, const Quantized& parts) {
  constexpr DType kType = DType::kI32;
  int value = builder.Cast(parts.codes, kType);
  if (parts.zero != kNone)
    value = builder.Apply(Op::kSub, {value, builder.Cast(parts.zero, kType)});
  if (parts.mask == kNone) return value;
  return builder.Apply(Op::kSelect,
                       {parts.mask, value, builder.Constant(false, kType)});
}

// True if `load` is of a constant whose bytes lie within `most` of zero.
bool IsConstantWithin(const Instruction& load, int most,
                      std::span<const Buffer> buffers) {
  if (load.opcode != Opcode::kLoad || buffers[load.buffer].data == nullptr)
    return false;
  const Tensor& data = *buffers[load.buffer].data;
  const int least = load.type == DType::kI8 ? -most : 0;
  const bool is_within = std::ranges::all_of(data.bytes(), [&](std::byte bits) {
    return static_cast<int8_t>(bits) >= least &&
           static_cast<int8_t>(bits) <= most;
  });
  data.Evict();
  return is_within;
}

Callback MakeAcross(const Nest& nest, Role role, int value,
                    const ScheduleContext& context) {
  return MakeCallback(WithOperand(nest, role, value), role, kPanelWidth,
                      context, /*transposed=*/true);
}

}  // namespace

std::optional<int> AddIntegerDot(NestBuilder& builder,
                                 const Operands& factors) {
  if (builder[factors[0]].type != DType::kF32) return std::nullopt;
  const Nest nest = {builder.loops(), builder.body()};
  const Matcher matcher(nest);
  const std::optional<Quantized> a = matcher.Match(factors[0]),
                                 b = matcher.Match(factors[1]);
  const std::optional<int64_t> depth =
      Product(ExtentsOf(nest.loops, nest.loops.reduced_set())).AsConstant();
  if (!a || !b || !depth ||
      a->magnitude * b->magnitude * *depth >
          std::numeric_limits<int32_t>::max())
    return std::nullopt;
  const int left = AddCentered(builder, *a), right = AddCentered(builder, *b);
  int sum = builder.Cast(builder.Add({.opcode = Opcode::kDot,
                                      .type = DType::kI32,
                                      .operands = {left, right}}),
                         DType::kF32);
  for (const int scale : {a->scale, b->scale}) {
    if (scale != kNone) sum = builder.Apply(Op::kMul, {sum, scale});
  }
  return sum;
}

std::optional<std::array<Quantized, 2>> MatchIntegers(
    const Nest& nest, std::span<const Buffer> buffers) {
  const Instruction& dot = nest.body[FindDot(nest)];
  if (dot.type != DType::kI32) return std::nullopt;
  const Matcher matcher(nest);
  const std::optional<Quantized> a = matcher.Match(dot.operands[0]);
  std::optional<Quantized> b = matcher.Match(dot.operands[1]);
  if (!a || !b) return std::nullopt;
  if (b->zero != kNone && IsConstantWithin(nest.body[b->zero], 0, buffers))
    b->zero = kNone;
  return std::array{*a, *b};
}

bool CanReadCodes(const Nest& nest, const Quantized& parts) {
  const Instruction& load = nest.body[parts.codes];
  const bool is_bare = parts.mask == kNone && parts.zero == kNone;
  return load.opcode == Opcode::kLoad && (load.mask == parts.mask || is_bare);
}

void AddZeroPoints(TemplateKernel& draft, const Nest& nest, Role role,
                   const Quantized& parts, const ScheduleContext& context) {
  if (parts.zero == kNone) return;
  Callback& added =
      draft.callbacks.emplace_back(MakeAcross(nest, role, parts.zero, context));
  added.role = role == Role::kA ? Role::kAZeroPoints : Role::kBZeroPoints;
  added.transposed = false;
}

void ReadWeightCodes(TemplateKernel& draft, const Nest& nest,
                     const Quantized& parts, std::span<const Buffer> buffers,
                     const ScheduleContext& context) {
  if (!CanReadCodes(nest, parts)) return;
  Callback codes = MakeAcross(nest, Role::kB, parts.codes, context);
  if (!IsPacked(codes, ConvertedLoad(codes), buffers)) return;
  codes.direct = true;
  draft.callbacks[1] = std::move(codes);
  AddZeroPoints(draft, nest, Role::kB, parts, context);
}

void PackIntegers(GemmKernel& draft, const Nest& nest,
                  std::span<const Buffer> buffers,
                  const ScheduleContext& context) {
  const auto operands = MatchIntegers(nest, buffers);
  if (!operands) return;
  const auto& [a, b] = *operands;
  if (auto codes =
          CanReadCodes(nest, a)
              ? MakeIndirect(WithOperand(nest, Role::kA, a.codes), context)
              : std::nullopt) {
    draft.callbacks[0] = *std::move(codes);
    AddZeroPoints(draft, nest, Role::kA, a, context);
  }
  ReadWeightCodes(draft, nest, b, buffers, context);
  draft.k_pack = 2;
  // The padding becomes the zero point, which must then be a code too.
  if (!draft[Role::kA].direct || !draft[Role::kB].direct || a.magnitude > 255 ||
      b.zero != kNone)
    return;
  // AVX2's instruction for bytes adds two products in 16 bits, and saturates.
  constexpr int kSmallWeight = std::numeric_limits<int16_t>::max() / (2 * 255);
  const Instruction& weights = nest.body[b.codes];
  draft.has_small_weights = IsConstantWithin(weights, kSmallWeight, buffers);
  if (draft.has_small_weights ||
      (weights.type == DType::kI8 &&
       context.gemm_rules->multiplies_bytes(context.target)))
    draft.k_pack = 4;
}

}  // namespace ferrite
