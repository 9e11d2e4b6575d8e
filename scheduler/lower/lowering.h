// From a graph to buffers and loop nests, one nest for each stored value.

#ifndef FERRITE_SCHEDULER_LOWER_LOWERING_H_
#define FERRITE_SCHEDULER_LOWER_LOWERING_H_

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"

namespace ferrite {

// `graph` has been through the graph passes, and must outlive the result. A
// temporary gets the layout of what it is computed from, so that neither side
// is read against the grain.
NestProgram Lower(const Graph& graph, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_LOWERING_H_
