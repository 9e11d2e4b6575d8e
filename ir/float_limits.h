// The precision and the range of a float type.

#ifndef FERRITE_IR_FLOAT_LIMITS_H_
#define FERRITE_IR_FLOAT_LIMITS_H_

#include <cmath>
#include <cstdint>
#include <variant>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"

namespace ferrite {

struct FloatLimits {
  explicit FloatLimits(DType type) {
    const auto value = [&](uint64_t bits) {
      return std::get<double>(Decode(bits, type));
    };
    roundoff = (value(Encode(1.0, type) + 1) - 1) / 2;
    least_normal = value(1) / (2 * roundoff);
    greatest = value(Encode(HUGE_VAL, type) - 1);
  }

  // These are wider than any of the types, so that bounds which are computed
  // from them neither overflow nor vanish.
  long double roundoff;      // the greatest relative error of one rounding
  long double least_normal;  // the least positive value with all the digits
  long double greatest;
};

}  // namespace ferrite

#endif  // FERRITE_IR_FLOAT_LIMITS_H_
