#include "ferrite/ir/scalar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <variant>

#include "ferrite/ir/dtype.h"

namespace ferrite {
namespace {

// A float of 8 or 16 bits: a sign, then an exponent, then a fraction.
struct SmallFloat {
  enum Overflow : uint8_t { kToInfinity, kToLargest, kToNan };

  static SmallFloat Of(DType type) {
    switch (type) {
      case DType::kF16:
        return {0x8000, 10, -14, 0x7bff, 0x7e00, kToInfinity};
      case DType::kBF16:
        return {0x8000, 7, -126, 0x7f7f, 0x7fc0, kToInfinity};
      case DType::kF8E5M2:
        return {0x80, 2, -14, 0x7b, 0x7f, kToInfinity};
      case DType::kF8E4M3FN:
        return {0x80, 3, -6, 0x7e, 0x7f, kToLargest};
      case DType::kF8E4M3FNUZ:
        return {0x80, 3, -7, 0x7f, 0x80, kToNan};
      default:
        return {0x80, 2, -15, 0x7f, 0x80, kToNan};
    }
  }

  uint64_t Encode(float value) const {
    const uint64_t magnitude =
        std::isnan(value) ? nan : Magnitude(std::abs(value));
    const bool has_sign =
        std::signbit(value) && (magnitude != 0 || nan != sign);
    return has_sign ? sign | magnitude : magnitude;
  }

  double Decode(uint64_t bits) const {
    if (bits == nan) return NAN;
    const double one = (bits & sign) != 0 ? -1 : 1;
    bits &= sign - 1;
    if (bits > largest) {
      const bool is_infinite = overflow == kToInfinity && bits == largest + 1;
      return std::copysign(is_infinite ? INFINITY : NAN, one);
    }
    const uint64_t steps = std::max<uint64_t>(bits >> fraction_bits, 1) - 1;
    return one *
           std::ldexp(static_cast<double>(bits - (steps << fraction_bits)),
                      static_cast<int>(steps) + min_exponent - fraction_bits);
  }

  uint64_t Magnitude(double value) const {
    const uint64_t limit = overflow == kToLargest ? largest : largest + 1;
    if (std::isinf(value)) return limit;
    if (value == 0) return 0;
    // A carry out of the fraction lands in the exponent, where it belongs.
    const int exponent = std::max(std::ilogb(value), min_exponent);
    const auto significand = static_cast<uint64_t>(
        std::nearbyint(std::ldexp(value, fraction_bits - exponent)));
    const auto steps = static_cast<uint64_t>(exponent - min_exponent);
    return std::min((steps << fraction_bits) + significand, limit);
  }

  uint64_t sign;
  int fraction_bits;
  int min_exponent;
  uint64_t largest;  // the bits of the largest finite number
  uint64_t nan;
  Overflow overflow;
};

template <typename T>
T As(const Scalar& value) {
  return std::visit([](auto number) { return static_cast<T>(number); }, value);
}

template <typename T>
uint64_t Saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<T>(value);
}

uint64_t Truncate(double value, DType type) {
  if (type == DType::kU64) return Saturate<uint64_t>(value);
  if (type == DType::kI64 || type == DType::kU32) {
    return Saturate<int64_t>(value);
  }
  return Saturate<int32_t>(value);
}

int SpareBits(DType type) { return 64 - (8 * ByteSize(type)); }

}  // namespace

uint64_t Encode(Scalar value, DType type) {
  if (type == DType::kBool) return As<bool>(value) ? 1 : 0;
  if (type == DType::kF64) return std::bit_cast<uint64_t>(As<double>(value));
  if (type == DType::kF32) return std::bit_cast<uint32_t>(As<float>(value));
  if (IsFloat(type)) return SmallFloat::Of(type).Encode(As<float>(value));
  const auto* real = std::get_if<double>(&value);
  const uint64_t bits =
      real != nullptr ? Truncate(*real, type) : As<uint64_t>(value);
  return bits << SpareBits(type) >> SpareBits(type);
}

double DecodeFloat(uint64_t bits, DType type) {
  if (type == DType::kF64) return std::bit_cast<double>(bits);
  if (type == DType::kF32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return SmallFloat::Of(type).Decode(bits);
}

Scalar Decode(uint64_t bits, DType type) {
  if (type == DType::kBool) return bits != 0;
  if (IsFloat(type)) return DecodeFloat(bits, type);
  if (IsUnsignedInteger(type)) return static_cast<int64_t>(bits);
  return static_cast<int64_t>(bits << SpareBits(type)) >> SpareBits(type);
}

std::string ToString(const Scalar& value) {
  if (const auto* flag = std::get_if<bool>(&value)) {
    return *flag ? "true" : "false";
  }
  if (const auto* whole = std::get_if<int64_t>(&value)) {
    return std::to_string(*whole);
  }
  const auto real = As<double>(value);
  if (std::isnan(real)) return "nan";
  std::array<char, 32> digits{};
  std::string text(digits.data(),
                   std::to_chars(digits.begin(), digits.end(), real).ptr);
  if (text.find_first_of(".ei") == std::string::npos) text += ".0";
  return text;
}

Scalar Highest(DType type) {
  if (IsFloat(type)) return HUGE_VAL;
  if (!IsSignedInteger(type)) return int64_t{-1};
  return std::numeric_limits<int64_t>::max() >> (64 - (8 * ByteSize(type)));
}

Scalar Lowest(DType type) {
  if (IsFloat(type)) return -HUGE_VAL;
  return ~std::get<int64_t>(Highest(type));
}

}  // namespace ferrite
