// Gives temporaries their places in the workspace, reusing memory that is dead.

#ifndef FERRITE_SCHEDULER_MEMORY_PLAN_H_
#define FERRITE_SCHEDULER_MEMORY_PLAN_H_

#include <span>
#include <vector>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

// Lets a pointwise nest overwrite a temporary that dies with it, if each point
// writes the very element that it read. The result then goes by the name of the
// dead buffer in all later nests. `nests` are in launch order.
// Returns each buffer's new name.
std::vector<int> UpdateInPlace(std::span<ArrangedNest> nests,
                               const NestProgram& program);

// Removes the temporaries and constants that no step uses, and sets each
// temporary's offset and the size of the workspace. Temporaries whose lifetimes
// do not overlap may share memory, whatever their sizes turn out to be.
void PlanMemory(Plan& plan, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_MEMORY_PLAN_H_
