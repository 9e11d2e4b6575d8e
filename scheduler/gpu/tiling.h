// Chooses how fused kernels are shared out on a GPU; see GpuTiling.

#ifndef FERRITE_SCHEDULER_GPU_TILING_H_
#define FERRITE_SCHEDULER_GPU_TILING_H_

#include "ferrite/scheduler/kernel/kernel_rules.h"

namespace ferrite {

extern const KernelRules kGpuKernelRules;

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_TILING_H_
