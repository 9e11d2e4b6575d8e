// Matrix products by cuBLASLt, which is loaded when one is first wanted.

#ifndef FERRITE_RUNTIME_CUDA_BLAS_H_
#define FERRITE_RUNTIME_CUDA_BLAS_H_

#include <cstdint>
#include <memory>

#include "ferrite/runtime/cuda/blas_api.h"
#include "ferrite/runtime/cuda/gpu.h"

namespace ferrite::cuda {

// The first call loads it, in a version up to `newest_major`.
bool HasBlas(int newest_major);

// Takes the buffers and sizes that scheduler/gemm/library_gemm.h lists.
// Precondition: HasBlas has been true, and `gpu` outlives the routine.
std::unique_ptr<Routine> MakeBlasGemm(const Gpu& gpu, BlasType operands,
                                      BlasType result, int64_t workspace_bytes);

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_BLAS_H_
