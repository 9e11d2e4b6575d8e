// Depthwise convolutions, and those with groups of a few channels. As GEMMs
// they would have one column, or a few; see DepthwiseKernel.

#ifndef FERRITE_SCHEDULER_GEMM_DEPTHWISE_H_
#define FERRITE_SCHEDULER_GEMM_DEPTHWISE_H_

#include <cstdint>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// True if the template takes groups with so many channels in and out, and a
// window of so many points.
bool SuitsDepthwise(int64_t group, int64_t points, DType type,
                    const ScheduleContext& context);

// It applies if the image has its channels innermost.
Pieces MakeDepthwise(const Nest& nest, NestProgram& program,
                     const ScheduleContext& context);

DepthwiseKernel DraftDepthwise(const Nest& nest, const AsDepthwise& routine,
                               std::span<const Buffer> buffers,
                               const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_DEPTHWISE_H_
