// Chooses the form and the tiles of a GEMM on a GPU; see GemmRules.

#ifndef FERRITE_SCHEDULER_GPU_GEMM_TILING_H_
#define FERRITE_SCHEDULER_GPU_GEMM_TILING_H_

#include <cstdint>

#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite {

TimedTiling TileGpuGemm(const GemmKernel& kernel,
                        const ScheduleContext& context);

int64_t CountGpuKParts(const GemmKernel& kernel,
                       const ScheduleContext& context);

bool PrefersCublas(const GemmKernel& kernel, double microseconds,
                   const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_GEMM_TILING_H_
