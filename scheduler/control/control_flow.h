// Schedules a graph that has control nodes.
//
// The graph and its subgraphs are cut into segments without any. Each is
// scheduled as a graph of its own, so no other phase knows of control. The
// plans are then linked, with the steps of plan/control.h between them.

#ifndef FERRITE_SCHEDULER_CONTROL_CONTROL_FLOW_H_
#define FERRITE_SCHEDULER_CONTROL_CONTROL_FLOW_H_

#include "absl/status/statusor.h"
#include "ferrite/scheduler/control/linker.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// `plan` has its prepared graph, sizes and hints.
absl::StatusOr<Plan> ScheduleControlFlow(Plan plan,
                                         const ScheduleContext& context,
                                         SegmentScheduler schedule);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CONTROL_CONTROL_FLOW_H_
