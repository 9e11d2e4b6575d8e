// Runs a nest that reduces both its rows and its columns, from one read:
//
//   loops [4096] reducing [1024]
//
// becomes one nest that goes through strips of rows and stores each strip's
// partial results for the columns, and one that combines those:
//
//   loops [8, 512] in strips up to 1024 wide, reducing [1024]
//   loops [1024] reducing [8]
//
// A strip's accumulators must stay in near memory, so longer rows are also cut
// into parts, which only a nest with one sweep can be.
//
// A mixed nest with two parallel loops reduces the columns of *groups* of rows.
// Each group is a strip, and its results are final.

#ifndef FERRITE_SCHEDULER_STRIPS_H_
#define FERRITE_SCHEDULER_STRIPS_H_

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"

namespace ferrite {

// OK if the mixed `nest` can be cut into strips; otherwise why it cannot.
absl::Status CheckStrips(const Nest& nest);

struct Strips {
  std::vector<ArrangedNest> rows;  // these run first, in order
  std::optional<Nest> columns;
};

// What passes between the nests gets temporaries in `program`.
Strips CutIntoStrips(const Nest& nest, NestProgram& program,
                     const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_STRIPS_H_
