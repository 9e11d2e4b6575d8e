// Turns a nest into several where one kernel would not do it well.
//
// Rows that are too few to occupy the machine are cut into parts (cuts.h). So
// are rows that are read both along and against the grain, or in short runs
// (short_runs.h). A nest with several sweeps first becomes one nest for each. A
// mixed nest is always cut into strips (strips.h).

#ifndef FERRITE_SCHEDULER_SPLIT_H_
#define FERRITE_SCHEDULER_SPLIT_H_

#include <vector>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"

namespace ferrite {

// The nests that do the work of `nest`, in order: just the one, unless a split
// pays. What passes between them gets temporaries in `program`.
std::vector<ArrangedNest> ArrangeAndSplit(const Nest& nest,
                                          NestProgram& program,
                                          const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SPLIT_H_
