// The values that one element may have.

#ifndef FERRITE_IR_TESTING_INTERVAL_H_
#define FERRITE_IR_TESTING_INTERVAL_H_

#include <cstdint>
#include <limits>

#include "ferrite/ir/dtype.h"

namespace ferrite {

// Two elements, as Encode represents them. For floats they are the ends of an
// Interval. An integer or a bool is either exact or may be anything.
struct BitRange {
  static BitRange Anything(DType type);

  bool is_exact() const { return low == high; }

  uint64_t low = 0;
  uint64_t high = 0;
};

// The floats from `low` to `high`, with -0 below +0. If the ends are NaN, it is
// any NaN; if they are the two infinities, it is anything, NaN included.
struct Interval {
  using Real = long double;
  static constexpr Real kInfinity = std::numeric_limits<Real>::infinity();

  static Interval Anything() { return {-kInfinity, kInfinity}; }
  static Interval Point(Real value) { return {value, value}; }
  static Interval FromBits(BitRange range, DType type);

  // Rounding is monotonic, so no value of `type` within the interval is lost.
  BitRange ToBits(DType type) const;

  bool is_nan() const { return low != low; }
  bool is_anything() const { return low == -kInfinity && high == kInfinity; }
  bool Contains(Real value) const;

  Real low = 0;
  Real high = 0;
};

// The least interval that holds both.
Interval Hull(const Interval& a, const Interval& b);
BitRange Hull(BitRange a, BitRange b, DType type);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_INTERVAL_H_
