// Gives a contraction one loop for each GemmLoop; see contraction.h. For a GEMM
// that includes which operand is A, and the order of the loops within K.

#ifndef FERRITE_SCHEDULER_GEMM_FLATTENING_H_
#define FERRITE_SCHEDULER_GEMM_FLATTENING_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

Pieces FlattenContraction(const Nest& nest, NestProgram& program,
                          const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_FLATTENING_H_
