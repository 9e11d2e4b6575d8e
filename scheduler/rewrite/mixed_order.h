// Mixed-order reduction: runs a nest that reduces both its rows and its
// columns, from one read:
//
//   loops [4096] reducing [1024]
//
// becomes one nest that goes through strips of rows and stores each strip's
// partial results for the columns, and one that combines those:
//
//   loops [8, 512] in strips up to 1024 wide, reducing [1024]
//   loops [1024] reducing [8]
//
// A strip's accumulators must stay in on-chip memory, so longer rows are also
// cut into parts, which only a nest with one sweep can be.
//
// A mixed-order nest with two parallel loops reduces the columns of *groups* of
// rows. Each group is a strip, and its results are final.

#ifndef FERRITE_SCHEDULER_REWRITE_MIXED_ORDER_H_
#define FERRITE_SCHEDULER_REWRITE_MIXED_ORDER_H_

#include "absl/status/status.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// OK if the mixed-order `nest` can be cut into strips; otherwise why it cannot.
absl::Status CheckStrips(const Nest& nest);

Pieces CutIntoStrips(const Nest& nest, NestProgram& program,
                     const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_MIXED_ORDER_H_
