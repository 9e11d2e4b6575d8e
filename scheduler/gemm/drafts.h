// Makes the kernel of a flattened contraction, with its callbacks and its
// tiling. A draft still names the plan's buffers and sizes, so rewrites can
// judge by it.

#ifndef FERRITE_SCHEDULER_GEMM_DRAFTS_H_
#define FERRITE_SCHEDULER_GEMM_DRAFTS_H_

#include <span>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

GemmKernel DraftGemm(const Nest& nest, std::span<const Buffer> buffers,
                     const ScheduleContext& context);

AttentionKernel DraftAttention(Nest nest, std::span<const Buffer> buffers,
                               const ScheduleContext& context);

BackToBackGemm DraftBackToBack(Nest nest, std::span<const Buffer> buffers,
                               const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_DRAFTS_H_
