// The one place where a device is given its rules.

#ifndef FERRITE_SCHEDULER_DEVICE_RULES_H_
#define FERRITE_SCHEDULER_DEVICE_RULES_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

ScheduleContext ContextFor(const Target& target,
                           const ScheduleOptions& options = {});

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_DEVICE_RULES_H_
