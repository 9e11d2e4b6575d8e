// Store or recompute: which values of a graph get a loop nest of their own.
//
// Every other value is computed again, element by element, inside each nest
// that uses it. Storing is only a proposal: when fusion puts a stored value
// together with all its readers, it stays in a register after all.

#ifndef FERRITE_SCHEDULER_LOWER_STORAGE_H_
#define FERRITE_SCHEDULER_LOWER_STORAGE_H_

#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/context.h"

namespace ferrite {

// For each node, whether its results are in memory. Inputs, constants, calls,
// reductions, scans, scatters and sorts always are. `graph` has no composites.
std::vector<bool> ChooseStoredNodes(const Graph& graph,
                                    const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_STORAGE_H_
