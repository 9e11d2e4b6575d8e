// Lengthens the innermost loop where it is one short run of a longer row, such
// as the ten channels of a group in an image whose channels are innermost:
//
//   loops [32] reducing [4096, 10], at 10*i0 + 320*i1 + i2

#ifndef FERRITE_SCHEDULER_SHORT_RUNS_H_
#define FERRITE_SCHEDULER_SHORT_RUNS_H_

#include <optional>
#include <vector>

#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"

namespace ferrite {

// True if the last reduced loop of `nest` is such a run. Making it parallel, in
// a first kernel, lets it join the last parallel loop.
bool ReducesShortRuns(const Nest& nest, const ScheduleContext& context);

// If the last parallel loop is such a run, as for a matrix of a few columns:
// `nest` with a last reduced loop over a few of its rows, which can join it in
// the same way.
std::optional<Nest> GroupShortRuns(const Nest& nest,
                                   const ScheduleContext& context);

// For a pointwise nest in which only small loads keep the last two loops apart:
// nests that repeat those loads' elements along the runs, and then the rest of
// the work, with the loops joined. Otherwise empty.
std::vector<Nest> JoinShortRuns(const Nest& nest, NestProgram& program,
                                const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SHORT_RUNS_H_
