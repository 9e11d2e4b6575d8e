// The scheduler: a graph and a description of a machine in, a plan out.

#ifndef FERRITE_SCHEDULER_SCHEDULE_H_
#define FERRITE_SCHEDULER_SCHEDULE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/state.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// Runs the graph passes on `graph` and schedules the result. Equal arguments
// give equal plans.
absl::StatusOr<Plan> Schedule(const Graph& graph, const Target& target,
                              const ScheduleOptions& options = {});

// The names of the phases, in the order in which they run.
std::vector<std::string_view> PhaseNames();

// The program as `phase`, which is one of those, leaves it. With control nodes,
// that is each segment in turn.
absl::StatusOr<std::string> PrintAfter(std::string_view phase,
                                       const Graph& graph, const Target& target,
                                       const ScheduleOptions& options = {});

struct ScheduleState;

// As Schedule, with a call after each phase. An error from it ends the work.
absl::StatusOr<Plan> ScheduleObserved(
    const Graph& graph, const Target& target, const ScheduleOptions& options,
    absl::FunctionRef<absl::Status(std::string_view phase,
                                   const ScheduleState&)>
        observe);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_SCHEDULE_H_
