// What a GPU decides about its GEMMs and its attention.

#ifndef FERRITE_SCHEDULER_GPU_GEMM_RULES_H_
#define FERRITE_SCHEDULER_GPU_GEMM_RULES_H_

#include "ferrite/scheduler/gemm/gemm_rules.h"

namespace ferrite {

extern const GemmRules kGpuGemmRules;

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_GEMM_RULES_H_
