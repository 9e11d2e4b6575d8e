// Compiles a plan's kernels with NVRTC, and loads them on a GPU.

#ifndef FERRITE_RUNTIME_JIT_CUDA_KERNELS_H_
#define FERRITE_RUNTIME_JIT_CUDA_KERNELS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/interrupt.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {

// `gpu` and `plan` must outlive the result.
absl::StatusOr<std::unique_ptr<LoadedKernels>> CompileForGpu(
    const cuda::Gpu& gpu, const Plan& plan, Cache cache,
    const Interrupt& interrupt);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_CUDA_KERNELS_H_
