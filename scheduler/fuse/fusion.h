// Merges nests that share data, greedily.
//
// A producer and its consumer are tried before two readers of one buffer, then
// the pairs that share the most, then the closest. A pair is merged if the
// program stays acyclic, their loops line up, a strategy can run the union, and
// the estimated time falls. Otherwise the reason is kept for the user.

#ifndef FERRITE_SCHEDULER_FUSE_FUSION_H_
#define FERRITE_SCHEDULER_FUSE_FUSION_H_

#include <vector>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Replaces the nests of `program`. A temporary whose readers all joined its
// writer is no longer stored. The refusals refer to the new nests by position.
std::vector<Refusal> Fuse(NestProgram& program, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_FUSE_FUSION_H_
