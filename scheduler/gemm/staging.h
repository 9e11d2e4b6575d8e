// Lays an operand of a flattened GEMM out anew, by a kernel of its own, where
// many tiles would each collect it lane by lane. That is the case for the
// weights of a convolution whose input has its channels innermost; and on a
// GPU, for a matrix with odd rows, or one that tensor cores cannot transpose.

#ifndef FERRITE_SCHEDULER_GEMM_STAGING_H_
#define FERRITE_SCHEDULER_GEMM_STAGING_H_

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/callback.h"

namespace ferrite {

// The pitch of aligned rows of this length.
Expr AlignedPitch(const Expr& length, DType type);

// Returns a nest that stores `operand` in rows along K, or else across it, and
// makes `nest` read it from there.
ArrangedNest StageOperand(Nest& nest, Role operand, NestProgram& program,
                          const ScheduleContext& context, bool along_k = true);

Pieces StageSlowOperands(const Nest& nest, NestProgram& program,
                         const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_STAGING_H_
