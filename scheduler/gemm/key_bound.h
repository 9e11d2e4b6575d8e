// Keeps attention to the filled part of a cache, where data says how far that
// goes. The bound becomes an operand of each kAttend.
//
// A mask such as `arange(capacity) <= position` gives the bound at once. For
// any other, a reduction finds the last key that it shows; all the attention
// that has this mask shares that.

#ifndef FERRITE_SCHEDULER_GEMM_KEY_BOUND_H_
#define FERRITE_SCHEDULER_GEMM_KEY_BOUND_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"

namespace ferrite {

// Before loops are normalised.
void BoundKeys(NestProgram& program, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_KEY_BOUND_H_
