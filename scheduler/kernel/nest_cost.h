// What a nest costs at the size hints, before it has a kernel.

#ifndef FERRITE_SCHEDULER_KERNEL_NEST_COST_H_
#define FERRITE_SCHEDULER_KERNEL_NEST_COST_H_

#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// For one launch in its best arrangement.
Cost CostOf(const Nest& nest, const ScheduleContext& context);

// The cycles for its arithmetic, with each instruction as far out of the loops
// as it can be.
double CountCycles(const Nest& nest, const ScheduleContext& context);

inline double Microseconds(const Nest& nest, const ScheduleContext& context) {
  return Microseconds(CostOf(nest, context), context.target);
}

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_NEST_COST_H_
