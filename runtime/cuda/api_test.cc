// Compares Ferrite's declarations with those of the CUDA toolkit.

#include "ferrite/runtime/cuda/api.h"

#include "gtest/gtest.h"

#ifdef FERRITE_HAVE_CUDA_TOOLKIT
#include <cuda.h>
#include <nvrtc.h>
#if __has_include(<cublasLt.h>)
#include <cublasLt.h>
#endif

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "ferrite/runtime/cuda/blas_api.h"

// CUDA 13 adds a second version with the same parameters, but keeps the first.
#undef cuEventElapsedTime
#if CUDA_VERSION >= 13000
#define cuEventElapsedTime cuEventElapsedTime_v2
#endif

namespace ferrite::cuda {
namespace {

// What stands for the toolkit's type T in api.h.
template <typename T>
auto Erase() {
  using Pointee = std::remove_pointer_t<T>;
  if constexpr (std::is_enum_v<T>) {
    static_assert(sizeof(T) == sizeof(int));
    return int{};
  } else if constexpr (std::is_same_v<T, CUdeviceptr> ||
                       std::is_class_v<Pointee>) {
    static_assert(sizeof(T) == sizeof(void*));
    return static_cast<void*>(nullptr);
  } else if constexpr (std::is_pointer_v<T> && !std::is_const_v<Pointee> &&
                       !std::is_void_v<Pointee>) {
    return static_cast<decltype(Erase<Pointee>())*>(nullptr);
  } else {
    return T{};
  }
}

template <typename Result, typename... Parameters>
auto EraseFunction(Result (*)(Parameters...))
    -> decltype(Erase<Result>()) (*)(decltype(Erase<Parameters>())...);

#define EXPECT_SAME_TYPE(name, ...)                                            \
  EXPECT_TRUE(                                                                 \
      (std::is_same_v<decltype(EraseFunction(::name)), int (*)(__VA_ARGS__)>)) \
      << #name;

TEST(ApiTest, FunctionsHaveTheToolkitsTypes){
    FERRITE_CUDA_DRIVER_FUNCTIONS(EXPECT_SAME_TYPE)
        FERRITE_CUDA_HOPPER_FUNCTIONS(EXPECT_SAME_TYPE)
            FERRITE_NVRTC_FUNCTIONS(EXPECT_SAME_TYPE)}
// cuda.h renames a function whose unversioned symbol is obsolete.
#undef cuEventElapsedTime
#define SPELLING(name) #name
#define EXPECT_NOT_RENAMED(name, ...) EXPECT_STREQ(SPELLING(name), #name);

TEST(ApiTest,
     SymbolsAreCurrent){FERRITE_CUDA_DRIVER_FUNCTIONS(EXPECT_NOT_RENAMED)}

TEST(ApiTest, ConstantsHaveTheToolkitsValues) {
  const int kPairs[][2] = {
      {kErrorOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY},
      {kErrorNotInitialized, CUDA_ERROR_NOT_INITIALIZED},
      {kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {kMemoryClockKilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
      {kMemoryBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
      {kL2CacheBytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
      {kMaxThreadsPerMultiprocessor,
       CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
      {kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {kRegistersPerMultiprocessor,
       CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
      {kFunctionMaxDynamicSharedBytes,
       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
      {kHostAllocDeviceMap, CU_MEMHOSTALLOC_DEVICEMAP},
      {kCooperativeLaunch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH},
      {kStreamNonBlocking, CU_STREAM_NON_BLOCKING},
      {kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED},
      {kMapOf8Bits, CU_TENSOR_MAP_DATA_TYPE_UINT8},
      {kMapOfTf32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32},
      {kMapOf16Bits, CU_TENSOR_MAP_DATA_TYPE_UINT16},
      {kMapSwizzle128Bytes, CU_TENSOR_MAP_SWIZZLE_128B},
      {kMapPromotion128Bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_128B},
  };
  for (const auto& [ours, theirs] : kPairs) EXPECT_EQ(ours, theirs);
  EXPECT_EQ(kStreamPerThread,
            reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD));
}

#if __has_include(<cublasLt.h>)
// The structures that Ferrite passes by address are checked below.
#define EXPECT_SAME_WIDTHS(name, ...) \
  EXPECT_EQ(Widths(decltype(&::name){}), Widths(BlasApi().name)) << #name;

template <typename Result, typename... Parameters>
std::vector<std::pair<size_t, bool>> Widths(Result (*)(Parameters...)) {
  return {{sizeof(Result), false},
          {sizeof(Parameters), std::is_pointer_v<Parameters>}...};
}

TEST(ApiTest, BlasIsDeclaredAsInTheToolkit) {
  FERRITE_BLAS_FUNCTIONS(EXPECT_SAME_WIDTHS);
  const int kPairs[][2] = {
      {sizeof(BlasChoice), sizeof(cublasLtMatmulHeuristicResult_t)},
      {sizeof(BlasChoice::algorithm), sizeof(cublasLtMatmulAlgo_t)},
      {kBlasF32, CUDA_R_32F},
      {kBlasF64, CUDA_R_64F},
      {kBlasF16, CUDA_R_16F},
      {kBlasBF16, CUDA_R_16BF},
      {kComputeF32, CUBLAS_COMPUTE_32F},
      {kComputeF64, CUBLAS_COMPUTE_64F},
      {kProductTransposeFirst, CUBLASLT_MATMUL_DESC_TRANSA},
      {kProductTransposeFirst + 1, CUBLASLT_MATMUL_DESC_TRANSB},
      {kPreferenceAlignmentOfFirst, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES},
      {kPreferenceAlignmentOfFirst + 3,
       CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES},
      {kLayoutBatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT},
      {kLayoutBatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET},
      {kPreferenceWorkspaceBytes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES},
      {kPreferenceReductions, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK},
      {kReduceInComputeType, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE},
      {kBlasOutOfMemory, CUBLAS_STATUS_ALLOC_FAILED},
      {kBlasNotSupported, CUBLAS_STATUS_NOT_SUPPORTED},
  };
  for (const auto& [ours, theirs] : kPairs) EXPECT_EQ(ours, theirs);
}
#endif

}  // namespace
}  // namespace ferrite::cuda

#else

TEST(ApiTest, MatchesTheToolkit) { GTEST_SKIP() << "there is no CUDA toolkit"; }

#endif
