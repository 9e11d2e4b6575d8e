// Says what each launch costs, now that its tiles and its neighbours are known.

#ifndef FERRITE_SCHEDULER_LAUNCH_ESTIMATES_H_
#define FERRITE_SCHEDULER_LAUNCH_ESTIMATES_H_

#include <span>

#include "ferrite/scheduler/launch/steps.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Sets Step::cost, for the size hints of `context`.
void EstimateLaunches(Launches& launches, std::span<const Buffer> buffers,
                      const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LAUNCH_ESTIMATES_H_
