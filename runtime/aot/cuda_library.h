// The constants that describe a CUDA library, and how they are loaded.

#ifndef FERRITE_RUNTIME_AOT_CUDA_LIBRARY_H_
#define FERRITE_RUNTIME_AOT_CUDA_LIBRARY_H_

#include <memory>
#include <span>

#include "ferrite/runtime/aot/library.h"
#include "ferrite/runtime/aot/weights.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/cuda/gpu.h"

namespace ferrite::aot {

struct CudaKernel {
  const char* symbol = "";
  int threads = 1;
  int shared_bytes = 0;
  cuda::MappedOperands mapped = {};
};

struct CudaModule {
  const void* image = nullptr;  // a cubin, or PTX that ends in a NUL
  std::span<const CudaKernel> kernels;
};

// A plan depends on how much shared memory a GPU has, so each architecture has
// a whole program of its own.
struct CudaVariant {
  // PTX serves all later GPUs, and a cubin those of its major version.
  constexpr bool Serves(int gpu) const {
    return compute_capability <= gpu &&
           (is_ptx || compute_capability / 10 == gpu / 10);
  }

  const char* name = "";
  int compute_capability = 0;
  bool is_ptx = false;
  const core::Program* program = nullptr;
  CudaModule unaligned;
  CudaModule aligned;
};

// `variants` go from best to worst. The weights are copied to the GPU.
std::shared_ptr<const LoadedProgram> LoadCuda(
    std::span<const CudaVariant* const> variants, const Weights& weights,
    const LoadOptions& options);

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_CUDA_LIBRARY_H_
