// The part of cuBLASLt that Ferrite uses, declared as in api.h.

#ifndef FERRITE_RUNTIME_CUDA_BLAS_API_H_
#define FERRITE_RUNTIME_CUDA_BLAS_API_H_

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

#include "ferrite/runtime/cuda/api.h"

namespace ferrite::cuda {

#define FERRITE_BLAS_FUNCTIONS(X)                                             \
  X(cublasLtCreate, void**)                                                   \
  X(cublasLtDestroy, void*)                                                   \
  X(cublasLtMatmulDescCreate, void**, int, int)                               \
  X(cublasLtMatmulDescDestroy, void*)                                         \
  X(cublasLtMatmulDescSetAttribute, void*, int, const void*, size_t)          \
  X(cublasLtMatrixLayoutCreate, void**, int, uint64_t, uint64_t, int64_t)     \
  X(cublasLtMatrixLayoutDestroy, void*)                                       \
  X(cublasLtMatrixLayoutSetAttribute, void*, int, const void*, size_t)        \
  X(cublasLtMatmulPreferenceCreate, void**)                                   \
  X(cublasLtMatmulPreferenceDestroy, void*)                                   \
  X(cublasLtMatmulPreferenceSetAttribute, void*, int, const void*, size_t)    \
  X(cublasLtMatmulAlgoGetHeuristic, void*, void*, void*, void*, void*, void*, \
    void*, int, void*, int*)                                                  \
  X(cublasLtMatmul, void*, void*, const void*, const void*, void*,            \
    const void*, void*, const void*, const void*, void*, void*, void*, void*, \
    void*, size_t, void*)

struct BlasApi {
  const char* Bind(void* library) {
    FERRITE_BLAS_FUNCTIONS(FERRITE_CUDA_BIND)
    return nullptr;
  }

  FERRITE_BLAS_FUNCTIONS(FERRITE_CUDA_DECLARE)
};

struct BlasChoice {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  int status;
  float waves;
  int reserved[4];
};

enum BlasType : uint8_t {
  kBlasF32 = 0,
  kBlasF64 = 1,
  kBlasF16 = 2,
  kBlasBF16 = 14
};

// The first of these two never uses TF32.
inline constexpr int kComputeF32 = 68;
inline constexpr int kComputeF64 = 70;
// Each of these is followed by the same for the next matrix.
inline constexpr int kProductTransposeFirst = 3;
inline constexpr int kPreferenceAlignmentOfFirst = 5;
inline constexpr int kLayoutBatchCount = 5;
inline constexpr int kLayoutBatchStride = 6;
inline constexpr int kPreferenceWorkspaceBytes = 1;
inline constexpr int kPreferenceReductions = 3;
inline constexpr uint32_t kReduceInComputeType = 2;
inline constexpr int kBlasOutOfMemory = 3;
inline constexpr int kBlasNotSupported = 15;

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_BLAS_API_H_
