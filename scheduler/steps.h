// From fused nests to the steps of a plan. A nest becomes a call, or else one
// or more kernels for each of its variants.

#ifndef FERRITE_SCHEDULER_STEPS_H_
#define FERRITE_SCHEDULER_STEPS_H_

#include <vector>

#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

// Sets the buffers, kernels, steps and refusals of `plan`. The refusals given
// are between the nests of `program`.
void AddSteps(NestProgram program, std::vector<Refusal> refusals,
              const ScheduleContext& context, Plan& plan);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_STEPS_H_
