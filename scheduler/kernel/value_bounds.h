// The least and the greatest that each value of a nest can be.

#ifndef FERRITE_SCHEDULER_KERNEL_VALUE_BOUNDS_H_
#define FERRITE_SCHEDULER_KERNEL_VALUE_BOUNDS_H_

#include <cmath>
#include <vector>

#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// Both ends are included. A float that has finite bounds is never a NaN, and a
// bool is 0 or 1.
struct ValueBounds {
  bool IsWithin(double low, double high) const {
    return least >= low && most <= high;
  }

  double least = -HUGE_VAL;
  double most = HUGE_VAL;
};

// For each instruction, at every point of the loops and at any sizes.
std::vector<ValueBounds> BoundValues(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_VALUE_BOUNDS_H_
