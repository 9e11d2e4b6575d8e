// Lays an operand of a flattened GEMM out anew, by a kernel of its own, where
// many tiles would each collect it lane by lane. That is the case for the
// weights of a convolution whose input has its channels innermost.

#ifndef FERRITE_SCHEDULER_GEMM_STAGING_H_
#define FERRITE_SCHEDULER_GEMM_STAGING_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite {

// True for a prologue of `draft` that would gain.
bool IsWorthStaging(const GemmKernel& draft, const Callback& callback,
                    const ScheduleContext& context);

// Returns a nest that stores `operand` in rows along K, or else across it, and
// makes `nest` read it from there.
ArrangedNest StageOperand(Nest& nest, Role operand, NestProgram& program,
                          const ScheduleContext& context, bool along_k = true);

Pieces StageSlowOperands(const Nest& nest, NestProgram& program,
                         const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_STAGING_H_
