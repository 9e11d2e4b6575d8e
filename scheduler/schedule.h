// The scheduler: a graph and a description of a machine in, a plan out.

#ifndef FERRITE_SCHEDULER_SCHEDULE_H_
#define FERRITE_SCHEDULER_SCHEDULE_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// Runs the graph passes on `graph` and schedules the result. Equal arguments
// give equal plans.
absl::StatusOr<Plan> Schedule(const Graph& graph, const Target& target,
                              const ScheduleOptions& options = {});

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SCHEDULE_H_
