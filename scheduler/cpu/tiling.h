// Chooses how fused kernels are shared out on a CPU; see CpuTiling.

#ifndef FERRITE_SCHEDULER_CPU_TILING_H_
#define FERRITE_SCHEDULER_CPU_TILING_H_

#include "ferrite/scheduler/kernel/kernel_rules.h"

namespace ferrite {

extern const KernelRules kCpuKernelRules;

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CPU_TILING_H_
