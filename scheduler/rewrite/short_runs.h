// Lengthens the innermost loop where it is one short run of a longer row, such
// as the ten channels of a group in an image whose channels are innermost.

#ifndef FERRITE_SCHEDULER_REWRITE_SHORT_RUNS_H_
#define FERRITE_SCHEDULER_REWRITE_SHORT_RUNS_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// For a pointwise nest in which only small loads keep the last two loops apart,
//
//   loops [4096, 32, 10]: b0[320*i0 + 10*i1 + i2] * b1[i1]
//
// first repeats those loads' elements along the runs, so that the loops join:
//
//   loops [32, 10]: b2[10*i0 + i1] = b1[i0]
//   loops [4096, 320]: b0[320*i0 + i1] * b2[i1]
Pieces JoinShortRuns(const Nest& nest, NestProgram& program,
                     const ScheduleContext& context);

// For a reduction whose last reduced loop is such a run,
//
//   loops [32] reducing [4096, 10]: b0[10*i0 + 320*i1 + i2]
//
// makes that loop parallel in a first kernel, where it joins the last parallel
// loop:
//
//   loops [320] reducing [4096]: b0[i0 + 320*i1]
//   loops [32] reducing [10]
//
// If the last parallel loop is the run, as for a matrix of a few columns, it is
// joined by a few of the rows in the same way.
Pieces ReduceShortRuns(const Nest& nest, NestProgram& program,
                       const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_SHORT_RUNS_H_
