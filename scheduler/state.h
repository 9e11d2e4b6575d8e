// A plan in the making: what the phases of schedule.cc pass on to each other.

#ifndef FERRITE_SCHEDULER_STATE_H_
#define FERRITE_SCHEDULER_STATE_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/launch/steps.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

struct ScheduleState {
  const Graph& source;
  const ScheduleContext context;
  // A phase that fails sets this, and is the last to run.
  absl::Status status;

  // The work passes through these in order. The plan takes the graph when it
  // is lowered, and the buffers at the end.
  Graph graph;
  NestProgram program;
  std::vector<Variant> variants;
  Launches launches;
  Plan plan;

  // Those that RewriteToFixpoint has been given so far.
  std::vector<Rewrite*> rewrites;
};

// The program, in the latest form that it has reached: a graph, nests or a
// plan.
std::string ToString(const ScheduleState& state);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_STATE_H_
