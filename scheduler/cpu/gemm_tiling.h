// Chooses the tiles of GEMMs and of attention on a CPU.

#ifndef FERRITE_SCHEDULER_CPU_GEMM_TILING_H_
#define FERRITE_SCHEDULER_CPU_GEMM_TILING_H_

#include "ferrite/scheduler/gemm/gemm_rules.h"

namespace ferrite {

extern const GemmRules kCpuGemmRules;

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CPU_GEMM_TILING_H_
