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
// A nest with several sweeps first becomes one nest for each.
//
// The parts depend on the plan alone, so results do not depend on threads.

#ifndef FERRITE_SCHEDULER_SPLIT_H_
#define FERRITE_SCHEDULER_SPLIT_H_

#include <vector>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/lowering.h"
#include "ferrite/scheduler/nest.h"

namespace ferrite {

// The nests that do the work of `nest`, in order: just the one, unless a split
// pays. What passes between them gets temporaries in `program`.
std::vector<ArrangedNest> ArrangeAndSplit(const Nest& nest,
                                          NestProgram& program,
                                          const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SPLIT_H_
