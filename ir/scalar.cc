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

// A 16-bit float: a sign, then an exponent, then `fraction_bits`.
class SmallFloat {
 public:
  explicit SmallFloat(DType type)
      : fraction_bits_(type == DType::kF16 ? 10 : 7) {}

  uint64_t Encode(float value) const {
    const uint64_t sign = std::signbit(value) ? kSign : 0;
    if (std::isnan(value)) return sign | infinity() | (unit() >> 1);
    if (std::isinf(value)) return sign | infinity();
    if (value == 0) return sign;
    // A carry out of the fraction lands in the exponent, where it belongs.
    const int exponent = std::max(std::ilogb(value), min_exponent());
    const auto significand = static_cast<uint64_t>(std::nearbyint(
        std::ldexp(double{std::abs(value)}, fraction_bits_ - exponent)));
    const auto steps = static_cast<uint64_t>(exponent - min_exponent());
    return sign | std::min((steps * unit()) + significand, infinity());
  }

  double Decode(uint64_t bits) const {
    const double sign = (bits & kSign) != 0 ? -1 : 1;
    bits &= kSign - 1;
    if (bits >= infinity()) {
      return std::copysign(bits == infinity() ? INFINITY : NAN, sign);
    }
    const uint64_t steps = std::max<uint64_t>(bits / unit(), 1) - 1;
    return sign * std::ldexp(static_cast<double>(bits - (steps * unit())),
                             static_cast<int>(steps) + min_exponent() -
                                 fraction_bits_);
  }

 private:
  static constexpr uint64_t kSign = 0x8000;

  uint64_t unit() const { return uint64_t{1} << fraction_bits_; }
  uint64_t infinity() const { return kSign - unit(); }
  int min_exponent() const { return 2 - (1 << (14 - fraction_bits_)); }

  int fraction_bits_;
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
  if (IsFloat(type)) return SmallFloat(type).Encode(As<float>(value));
  const auto* real = std::get_if<double>(&value);
  const uint64_t bits =
      real != nullptr ? Truncate(*real, type) : As<uint64_t>(value);
  return bits << SpareBits(type) >> SpareBits(type);
}

Scalar Decode(uint64_t bits, DType type) {
  if (type == DType::kBool) return bits != 0;
  if (type == DType::kF64) return std::bit_cast<double>(bits);
  if (type == DType::kF32) {
    return double{std::bit_cast<float>(static_cast<uint32_t>(bits))};
  }
  if (IsFloat(type)) return SmallFloat(type).Decode(bits);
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

}  // namespace ferrite
