// Chooses the form and the tiles of attention on a GPU; see GemmRules.

#ifndef FERRITE_SCHEDULER_GPU_ATTENTION_TILING_H_
#define FERRITE_SCHEDULER_GPU_ATTENTION_TILING_H_

#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

GemmTiling TileGpuAttention(const AttentionKernel& kernel,
                            const ScheduleContext& context);

GemmTiling TileGpuBackToBack(const BackToBackGemm& kernel,
                             const ScheduleContext& context);

int64_t CountGpuKeyParts(const GemmProblem& problem, bool is_bounded,
                         const Target& target);

int64_t MostGpuHeadSize(DType type, const Target& target);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_ATTENTION_TILING_H_
