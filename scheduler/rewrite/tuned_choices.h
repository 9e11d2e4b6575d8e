// Gives each fused nest what ScheduleOptions::tuning has chosen for it.

#ifndef FERRITE_SCHEDULER_REWRITE_TUNED_CHOICES_H_
#define FERRITE_SCHEDULER_REWRITE_TUNED_CHOICES_H_

#include <span>
#include <vector>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

// One variant for each nest of `program`, for all sizes. It takes the nests.
std::vector<Variant> ApplyTuning(NestProgram& program,
                                 const ScheduleContext& context);

// True if `tuning` has entries, but none for these variants.
bool IsUnused(const Tuning& tuning, std::span<const Variant> variants);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_TUNED_CHOICES_H_
