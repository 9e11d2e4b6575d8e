// Integer arithmetic on counts, which are positive.

#ifndef FERRITE_SCHEDULER_PLAN_ROUNDING_H_
#define FERRITE_SCHEDULER_PLAN_ROUNDING_H_

#include <algorithm>
#include <bit>
#include <cstdint>

namespace ferrite {

inline int64_t DivideUp(int64_t a, int64_t b) { return a / b + (a % b != 0); }
inline int64_t RoundUp(int64_t a, int64_t b) { return DivideUp(a, b) * b; }

// The nearest powers of two. Below 1, that is 1.
inline int64_t PowerAbove(int64_t a) { return std::bit_ceil<uint64_t>(a); }
inline int64_t PowerBelow(int64_t a) {
  return std::bit_floor<uint64_t>(std::max<int64_t>(a, 1));
}

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_ROUNDING_H_
