// Lets small independent kernels share a launch; see HorizontalFusion. Flat
// loops of different lengths, as in an optimiser's step, then share their code
// too.

#ifndef FERRITE_SCHEDULER_LAUNCH_HORIZONTAL_FUSION_H_
#define FERRITE_SCHEDULER_LAUNCH_HORIZONTAL_FUSION_H_

#include <vector>

#include "ferrite/scheduler/launch/steps.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Reorders `launches` too, if the options allow any change, and renumbers
// `refusals` to match. The launches then have no sources.
void FuseHorizontally(Launches& launches, std::vector<Refusal>& refusals,
                      const NestProgram& program,
                      const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LAUNCH_HORIZONTAL_FUSION_H_
