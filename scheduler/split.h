// Splits a reduction whose rows are too few to occupy the machine:
//
//   loops [4] reducing [1000000]
//
// becomes one nest that stores a partial result for each part of a row, and one
// that combines those and does the work that follows for each row:
//
//   loops [4, 62] reducing [min(16128, 1000000 - 16128*i1)]
//   loops [4] reducing [62]
//
// The parts depend on the plan alone, so results do not depend on threads.

#ifndef FERRITE_SCHEDULER_SPLIT_H_
#define FERRITE_SCHEDULER_SPLIT_H_

#include <cstdint>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/lowering.h"

namespace ferrite {

struct SplitNests {
  ArrangedNest parts;
  ArrangedNest total;
};

// Cuts each row of `whole`, which has one sweep, into about `count` parts. The
// partial results get temporaries in `program`.
SplitNests SplitReduction(const ArrangedNest& whole, int64_t count,
                          NestProgram& program, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SPLIT_H_
