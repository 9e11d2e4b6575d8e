#include "ferrite/ir/testing/pointwise_bounds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/float_limits.h"
#include "ferrite/ir/interpreter/pointwise.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/testing/interval.h"

namespace ferrite {
namespace {

using enum PointwiseOp;
using interpreter::EvaluatePointwise;

constexpr std::array kApproximated = {kRsqrt, kExp,   kExp2, kExpm1,  kLog,
                                      kLog2,  kLog1p, kPow,  kSin,    kCos,
                                      kAtan2, kTanh,  kErf,  kSigmoid};

uint64_t SignBit(DType type) { return uint64_t{1} << (8 * ByteSize(type) - 1); }

// Whether `op` is monotonic in each operand wherever no operand changes sign.
// Its extremes then lie at the operands' ends and zeros.
bool IsPiecewiseMonotonic(PointwiseOp op, DType result, const Interval& a,
                          const Interval& b) {
  const bool narrow = a.high - a.low < 1;
  switch (op) {
    case kCast:
      return narrow || !IsInteger(result);
    case kBitcast:
    case kFmod:
      return false;
    case kPow:
      return !b.is_nan() && (a.low >= 0 || b.low == b.high);
    case kSin:
      return narrow && (std::cos(a.low) < 0) == (std::cos(a.high) < 0);
    case kCos:
      return narrow && (std::sin(a.low) < 0) == (std::sin(a.high) < 0);
    case kEq:
    case kNe:
      return !(a.low <= b.high && b.low <= a.high);
    default:
      return true;
  }
}

absl::InlinedVector<uint64_t, 4> EndsAndZeros(BitRange range, DType type) {
  if (range.is_exact()) return {range.low};
  if (((range.low ^ range.high) & SignBit(type)) == 0) {
    return {range.low, range.high};
  }
  return {range.low, SignBit(type), 0, range.high};
}

// The elements within kMaxUlps of `bits` that have its sign.
BitRange Neighbours(uint64_t bits, PointwiseOp op, DType type) {
  const uint64_t sign = bits & SignBit(type);
  const uint64_t magnitude = bits ^ sign;
  const uint64_t infinity = Encode(HUGE_VAL, type);
  if (magnitude > infinity) return {bits, bits};
  uint64_t inner = magnitude - std::min<uint64_t>(magnitude, kMaxUlps);
  const uint64_t outer = std::min(magnitude + kMaxUlps, infinity);
  // 1 / (1 + exp(-x)) overflows on its way to a subnormal result.
  if (op == kSigmoid &&
      DecodeFloat(bits, type) < FloatLimits(type).least_normal) {
    inner = 0;
  }
  return sign == 0 ? BitRange{inner, outer}
                   : BitRange{sign | outer, sign | inner};
}

// What a target may give for exact float operands.
BitRange BoundAt(PointwiseOp op, DType type, DType result,
                 const interpreter::OperandBits& operands) {
  const uint64_t bits = EvaluatePointwise(op, type, result, operands);
  const auto [a, b, c] = operands;
  const auto is_nan = [type](uint64_t x) {
    return std::isnan(DecodeFloat(x, type));
  };
  const auto is_special = [type](uint64_t x) {
    const double value = DecodeFloat(x, type);
    return value == 0 || std::isinf(value);
  };
  // Nothing is promised about the sign or payload of a computed NaN.
  if (op == kBitcast && is_nan(a)) return BitRange::Anything(result);
  if (op == kCopysign && is_nan(b)) {
    return {bits | SignBit(type), bits & ~SignBit(type)};
  }
  if (op == kMax || op == kMin) {
    const uint64_t swapped = EvaluatePointwise(op, type, result, {b, a});
    return Hull({bits, bits}, {swapped, swapped}, type);
  }
  if (std::ranges::count(kApproximated, op) == 0 ||
      (is_special(bits) &&
       (is_special(a) || (Info(op).arity == 2 && is_special(b))))) {
    return {bits, bits};
  }
  return Neighbours(bits, op, type);
}

BitRange BoundFloats(PointwiseOp op, DType type, DType result,
                     const OperandRanges& operands) {
  const auto interval = [type](BitRange range) {
    return Interval::FromBits(range, type);
  };
  if (std::ranges::any_of(operands, &Interval::is_anything, interval) ||
      !IsPiecewiseMonotonic(op, result, interval(operands[0]),
                            interval(operands[1]))) {
    return BitRange::Anything(result);
  }
  std::optional<BitRange> hull;
  for (const uint64_t a : EndsAndZeros(operands[0], type)) {
    for (const uint64_t b : EndsAndZeros(operands[1], type)) {
      for (const uint64_t c : EndsAndZeros(operands[2], type)) {
        const BitRange range = BoundAt(op, type, result, {a, b, c});
        hull = Hull(hull.value_or(range), range, result);
      }
    }
  }
  return *hull;
}

}  // namespace

BitRange BoundPointwise(PointwiseOp op, DType type, DType result,
                        const OperandRanges& operands) {
  const auto& [a, b, c] = operands;
  if (op == kCheckRange) return a;
  if (op == kSelect) {
    if (!a.is_exact()) return Hull(b, c, type);
    return a.low != 0 ? b : c;
  }
  if (!std::ranges::all_of(operands, &BitRange::is_exact)) {
    return IsFloat(type) ? BoundFloats(op, type, result, operands)
                         : BitRange::Anything(result);
  }
  if (IsFloat(type)) return BoundAt(op, type, result, {a.low, b.low, c.low});
  const uint64_t bits = EvaluatePointwise(op, type, result, {a.low, b.low});
  return {bits, bits};
}

}  // namespace ferrite
