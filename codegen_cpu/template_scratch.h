// The scratch memory that each template takes from its Arena.

#ifndef FERRITE_CODEGEN_CPU_TEMPLATE_SCRATCH_H_
#define FERRITE_CODEGEN_CPU_TEMPLATE_SCRATCH_H_

#include <cstdint>

#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite::cpu {

int64_t ScratchBytes(const GemmKernel& kernel);
int64_t ScratchBytes(const ThinGemm& kernel);
int64_t ScratchBytes(const DepthwiseKernel& kernel);
int64_t ScratchBytes(const WinogradKernel& kernel);
int64_t ScratchBytes(const AttentionKernel& kernel);
int64_t ScratchBytes(const BackToBackGemm& kernel);

// The pixels along a line that are under the windows of a tile.
int64_t CountPositions(const DepthwiseKernel& kernel);

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_TEMPLATE_SCRATCH_H_
