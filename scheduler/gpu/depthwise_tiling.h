// The blocks of a depthwise convolution on a GPU.

#ifndef FERRITE_SCHEDULER_GPU_DEPTHWISE_TILING_H_
#define FERRITE_SCHEDULER_GPU_DEPTHWISE_TILING_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"

namespace ferrite {

// A thread takes one stretch of outputs, for one vector of channels.
void TileGpuDepthwise(DepthwiseKernel& kernel, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_DEPTHWISE_TILING_H_
