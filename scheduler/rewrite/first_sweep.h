// Cuts a nest with several sweeps after its first, so that either half can be
// rewritten in a way that takes only one.

#ifndef FERRITE_SCHEDULER_REWRITE_FIRST_SWEEP_H_
#define FERRITE_SCHEDULER_REWRITE_FIRST_SWEEP_H_

#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// Returns a nest that ends after the first sweep of `nest`, and one that does
// the rest, reading that sweep's results from temporaries.
Pieces SeparateFirstSweep(const Nest& nest, NestProgram& program);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_FIRST_SWEEP_H_
