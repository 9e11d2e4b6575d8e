// How a GPU tiles a thin GEMM. These are for GemmRules.

#ifndef FERRITE_SCHEDULER_GPU_THIN_TILING_H_
#define FERRITE_SCHEDULER_GPU_THIN_TILING_H_

#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"

namespace ferrite {

GemmTiling TileGpuThinGemm(const ThinGemm& kernel,
                           const ScheduleContext& context);

int64_t MostGpuThinRows(DType type);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_THIN_TILING_H_
