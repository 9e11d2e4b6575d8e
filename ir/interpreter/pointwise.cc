#include "ferrite/ir/interpreter/pointwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <variant>

#include "absl/numeric/int128.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"

namespace ferrite::interpreter {
namespace {

using enum PointwiseOp;

// Holds every value of every integer type, and their sums and quotients, so
// wrapping around is nothing but keeping the low bits at the end.
using Integer = absl::int128;

Integer DecodeInteger(uint64_t bits, DType type) {
  if (IsSignedInteger(type)) return std::get<int64_t>(Decode(bits, type));
  return bits;
}

uint64_t Cast(uint64_t bits, DType from, DType to) {
  if (from == to) return bits;
  // A Scalar would take the upper half of u64 for negative numbers.
  if (from == DType::kU64 && IsFloat(to)) {
    return Encode(to == DType::kF64 ? static_cast<double>(bits)
                                    : double{static_cast<float>(bits)},
                  to);
  }
  return Encode(Decode(bits, from), to);
}

template <typename T>
bool Compare(PointwiseOp op, T a, T b) {
  if (op == kEq) return a == b;
  if (op == kNe) return a != b;
  return op == kLt ? a < b : a <= b;
}

Integer FloorQuotient(Integer a, Integer b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

// From Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
uint64_t Philox(uint64_t key, uint64_t counter) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  std::array<uint32_t, 4> c = {low(counter), low(counter >> 32), 0, 0};
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xd2511f53} * c[0];
    const uint64_t second = uint64_t{0xcd9e8d57} * c[2];
    c = {low(second >> 32) ^ c[1] ^ (low(key) + round * 0x9e3779b9),
         low(second),
         low(first >> 32) ^ c[3] ^ (low(key >> 32) + round * 0xbb67ae85),
         low(first)};
  }
  return uint64_t{c[1]} << 32 | c[0];
}

Integer OnIntegers(PointwiseOp op, DType type, Integer a, Integer b) {
  const int width = 8 * ByteSize(type);
  const int count = b < 0 || b > width ? width : static_cast<int>(b);
  switch (op) {
    case kNeg:
      return -a;
    case kAbs:
      return a < 0 ? -a : a;
    case kAdd:
      return a + b;
    case kSub:
      return a - b;
    case kMul:
      return absl::Int128Low64(a) * absl::Int128Low64(b);
    case kFloorDiv:
      return FloorQuotient(a, b);
    case kTruncDiv:
      return a / b;
    case kMod:
      return a - FloorQuotient(a, b) * b;
    case kFmod:
      return a % b;
    case kMax:
      return std::max(a, b);
    case kMin:
      return std::min(a, b);
    case kNot:
      return type == DType::kBool ? 1 - a : ~a;
    case kAnd:
      return a & b;
    case kOr:
      return a | b;
    case kXor:
      return a ^ b;
    case kShiftLeft:
      return count == width ? 0 : absl::Int128Low64(a) << count;
    case kShiftRight:
      return a >> count;
    default:
      return Compare(op, a, b) ? 1 : 0;
  }
}

// The operations whose result is correctly rounded. A double has over twice the
// digits of a float, so going by way of one cannot round twice, except in fma.
std::optional<double> Exactly(PointwiseOp op, DType type, double a, double b,
                              double c) {
  switch (op) {
    case kNeg:
      return -a;
    case kAbs:
      return std::abs(a);
    case kAdd:
      return a + b;
    case kSub:
      return a - b;
    case kMul:
      return a * b;
    case kFma:
      return type == DType::kF64 ? std::fma(a, b, c) : std::fmaf(a, b, c);
    case kDiv:
      return a / b;
    case kFmod:
      return std::fmod(a, b);
    case kMax:
      return std::isnan(b) ? b : std::max(a, b);
    case kMin:
      return std::isnan(b) ? b : std::min(a, b);
    case kCopysign:
      return std::copysign(a, b);
    case kFloor:
      return std::floor(a);
    case kCeil:
      return std::ceil(a);
    case kTrunc:
      return std::trunc(a);
    case kRound:
      return std::nearbyint(a);
    case kSqrt:
      return std::sqrt(a);
    default:
      return std::nullopt;
  }
}

// The other operations on floats, in a type wider than the operands'.
template <typename Wide>
Wide Approximately(PointwiseOp op, Wide a, Wide b) {
  switch (op) {
    case kRsqrt:
      return 1 / std::sqrt(a);
    case kExp:
      return std::exp(a);
    case kExp2:
      return std::exp2(a);
    case kExpm1:
      return std::expm1(a);
    case kLog:
      return std::log(a);
    case kLog2:
      return std::log2(a);
    case kLog1p:
      return std::log1p(a);
    case kPow:
      return std::pow(a, b);
    case kSin:
      return std::sin(a);
    case kCos:
      return std::cos(a);
    case kAtan2:
      return std::atan2(a, b);
    case kTanh:
      return std::tanh(a);
    case kErf:
      return std::erf(a);
    case kSigmoid:
      return 1 / (1 + std::exp(-a));
    default:
      return Compare(op, a, b) ? 1 : 0;
  }
}

double OnFloats(PointwiseOp op, DType type, const OperandBits& operands) {
  const double a = DecodeFloat(operands[0], type);
  const double b = DecodeFloat(operands[1], type);
  const double c = DecodeFloat(operands[2], type);
  if (const auto exact = Exactly(op, type, a, b, c)) return *exact;
  // An infinity needs no precision, and glibc's powl(-inf, -2^63) is wrong.
  return type == DType::kF64 && std::isfinite(a)
             ? Approximately<long double>(op, a, b)
             : Approximately<double>(op, a, b);
}

}  // namespace

uint64_t EvaluatePointwise(PointwiseOp op, DType type, DType result,
                           const OperandBits& operands) {
  const auto [a, b, c] = operands;
  if (op == kCast) return Cast(a, type, result);
  if (op == kBitcast || op == kCheckRange) return a;
  if (op == kPhilox) return Philox(a, b);
  if (op == kSelect) return a != 0 ? b : c;
  if (IsFloat(type)) return Encode(OnFloats(op, type, operands), result);
  const Integer value =
      OnIntegers(op, type, DecodeInteger(a, type), DecodeInteger(b, type));
  return Encode(static_cast<int64_t>(absl::Int128Low64(value)), result);
}

}  // namespace ferrite::interpreter
