#include "ferrite/ir/testing/interval.h"

#include <algorithm>
#include <cmath>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"

namespace ferrite {
namespace {

bool Below(Interval::Real a, Interval::Real b) {
  return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

}  // namespace

BitRange BitRange::Anything(DType type) {
  return IsFloat(type) ? Interval::Anything().ToBits(type) : BitRange{0, 1};
}

Interval Interval::FromBits(BitRange range, DType type) {
  return {DecodeFloat(range.low, type), DecodeFloat(range.high, type)};
}

BitRange Interval::ToBits(DType type) const {
  return {Encode(static_cast<double>(low), type),
          Encode(static_cast<double>(is_nan() ? low : high), type)};
}

bool Interval::Contains(Real value) const {
  if (is_anything()) return true;
  if (is_nan() || std::isnan(value)) return is_nan() && std::isnan(value);
  return !Below(value, low) && !Below(high, value);
}

Interval Hull(const Interval& a, const Interval& b) {
  if (a.is_nan() != b.is_nan()) return Interval::Anything();
  return {std::min(a.low, b.low, Below), std::max(a.high, b.high, Below)};
}

BitRange Hull(BitRange a, BitRange b, DType type) {
  if (a.low == b.low && a.high == b.high) return a;
  if (!IsFloat(type)) return BitRange::Anything(type);
  return Hull(Interval::FromBits(a, type), Interval::FromBits(b, type))
      .ToBits(type);
}

}  // namespace ferrite
