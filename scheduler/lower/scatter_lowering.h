// The nests that carry out a scatter, with the same result on every run.
//
// Only values that differ along an axis of the indices can meet in one element,
// and not even those where an index is that axis's own coordinate, or counts up
// with it. The other axes of the indices make up the *turns*.
//
// A CPU takes the turns one after another. A GPU has too many threads for that,
// so it sorts the turns by where they go, combines each run of equals with a
// scan, and lets the last of a run write. A long scan would read its values
// twice. So it starts anew in each *chunk* of turns, and a second, short one
// combines the *carries*: the parts of runs that go on into the next chunk.

#ifndef FERRITE_SCHEDULER_LOWER_SCATTER_LOWERING_H_
#define FERRITE_SCHEDULER_LOWER_SCATTER_LOWERING_H_

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/lower/edits.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"

namespace ferrite {

// Adds the nests that update `buffer`, which holds the first operand of the
// scatter `node` in `region`. `assigned` is as for ElementLowering.
void LowerScatter(int node, int buffer, const Region& region,
                  const absl::flat_hash_map<Value, int>& assigned,
                  const ScheduleContext& context, NestProgram& program);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_SCATTER_LOWERING_H_
