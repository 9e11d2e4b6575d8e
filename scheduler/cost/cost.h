// The one cost model. Every choice that weighs time says what each candidate
// costs, and compares the estimates. `ferrite bench` prints them beside the
// times that it measures.

#ifndef FERRITE_SCHEDULER_COST_COST_H_
#define FERRITE_SCHEDULER_COST_COST_H_

#include "ferrite/scheduler/target.h"

namespace ferrite {

// What some work asks of a machine.
struct Cost {
  // As much work as both, in one launch.
  Cost& operator+=(const Cost& other);

  // Moved to or from memory. Until a plan is complete, that is all traffic.
  double bytes = 0;
  // Served by a cache.
  double cached_bytes = 0;
  // Of arithmetic, on all cores together.
  double cycles = 0;
  // The share of the cores that have work.
  double occupancy = 1;
  double launches = 1;
};

// The launches, and then the longer of the traffic and the arithmetic. Each
// core adds bandwidth until memory is saturated.
double Microseconds(const Cost& cost, const Target& target);

// The cycles for scalar instructions on 32-bit lanes.
double CyclesOfLanes(double instructions, const Target& target);

// The cycles for multiply-adds on operands of `element_bytes`, by the fastest
// unit that the target has for them.
double CyclesOfMultiplyAdds(double count, int element_bytes,
                            const Target& target, bool is_tf32 = false);

// The occupancy of `tiles` pieces of work, each of which keeps a core busy.
double OccupancyOf(double tiles, const Target& target);

// The traffic that takes as long as one launch.
double BytesPerLaunch(const Target& target);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_COST_COST_H_
