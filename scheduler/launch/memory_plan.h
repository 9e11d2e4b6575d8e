// Gives temporaries their places in the workspace, reusing memory that is dead.

#ifndef FERRITE_SCHEDULER_LAUNCH_MEMORY_PLAN_H_
#define FERRITE_SCHEDULER_LAUNCH_MEMORY_PLAN_H_

#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Removes the temporaries and constants that no step uses. Precondition: the
// plan has no steps of control.
void RemoveUnusedBuffers(Plan& plan);

// For each buffer. What only one variant uses takes no room while another runs.
std::vector<Expr> BytesNeeded(const Plan& plan);

// Sets each temporary's offset and the size of the workspace, and numbers the
// region of each buffer that has one. Temporaries whose lifetimes do not
// overlap may share memory, whatever their sizes turn out to be. Fails if the
// workspace is too large.
absl::Status PlanMemory(Plan& plan, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LAUNCH_MEMORY_PLAN_H_
