// Chooses the convolutions that take Winograd's algorithm; see WinogradKernel.

#ifndef FERRITE_SCHEDULER_GEMM_WINOGRAD_H_
#define FERRITE_SCHEDULER_GEMM_WINOGRAD_H_

#include <span>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

Pieces MakeWinograd(const Nest& nest, NestProgram& program,
                    const ScheduleContext& context);

WinogradKernel DraftWinograd(const Nest& nest, const AsWinograd& routine,
                             std::span<const Buffer> buffers,
                             const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_WINOGRAD_H_
