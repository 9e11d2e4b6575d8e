// The parts of the CUDA driver API and of NVRTC that Ferrite uses.
//
// Both libraries are loaded at run time and their interfaces are frozen, so
// they are declared here, and Ferrite builds the same with or without a
// toolkit. api_test.cc compares these declarations with the toolkit's.

#ifndef FERRITE_RUNTIME_CUDA_API_H_
#define FERRITE_RUNTIME_CUDA_API_H_

#include <cstddef>
#include <cstdint>

namespace ferrite::cuda {

// Each function returns a status that is 0 for success. A void* stands for a
// handle, a device address or 64 bits of flags, and an int for an enumeration.
// The symbols are those that every driver since CUDA 11.4 exports.
#define FERRITE_CUDA_DRIVER_FUNCTIONS(X)                                      \
  X(cuInit, unsigned)                                                         \
  X(cuDriverGetVersion, int*)                                                 \
  X(cuGetErrorString, int, const char**)                                      \
  X(cuDeviceGetCount, int*)                                                   \
  X(cuDeviceGet, int*, int)                                                   \
  X(cuDeviceGetAttribute, int*, int, int)                                     \
  X(cuDevicePrimaryCtxRetain, void**, int)                                    \
  X(cuCtxGetCurrent, void**)                                                  \
  X(cuCtxPushCurrent_v2, void*)                                               \
  X(cuCtxPopCurrent_v2, void**)                                               \
  X(cuCtxSynchronize)                                                         \
  X(cuMemAlloc_v2, void**, size_t)                                            \
  X(cuMemAllocAsync, void**, size_t, void*)                                   \
  X(cuMemFreeAsync, void*, void*)                                             \
  X(cuMemFree_v2, void*)                                                      \
  X(cuMemHostAlloc, void**, size_t, unsigned)                                 \
  X(cuMemFreeHost, void*)                                                     \
  X(cuMemcpyHtoD_v2, void*, const void*, size_t)                              \
  X(cuMemcpyDtoH_v2, void*, void*, size_t)                                    \
  X(cuMemcpyDtoDAsync_v2, void*, void*, size_t, void*)                        \
  X(cuModuleLoadData, void**, const void*)                                    \
  X(cuModuleUnload, void*)                                                    \
  X(cuModuleGetFunction, void**, void*, const char*)                          \
  X(cuFuncSetAttribute, void*, int, int)                                      \
  X(cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    unsigned, unsigned, void*, void**, void**)                                \
  X(cuLaunchCooperativeKernel, void*, unsigned, unsigned, unsigned, unsigned, \
    unsigned, unsigned, unsigned, void*, void**)                              \
  X(cuMemsetD8Async, void*, unsigned char, size_t, void*)                     \
  X(cuStreamCreate, void**, unsigned)                                         \
  X(cuStreamDestroy_v2, void*)                                                \
  X(cuStreamIsCapturing, void*, int*)                                         \
  X(cuStreamBeginCapture_v2, void*, int)                                      \
  X(cuStreamEndCapture, void*, void**)                                        \
  X(cuGraphInstantiateWithFlags, void**, void*, void*)                        \
  X(cuGraphLaunch, void*, void*)                                              \
  X(cuGraphDestroy, void*)                                                    \
  X(cuGraphExecDestroy, void*)                                                \
  X(cuStreamSynchronize, void*)                                               \
  X(cuEventCreate, void**, unsigned)                                          \
  X(cuEventDestroy_v2, void*)                                                 \
  X(cuEventRecord, void*, void*)                                              \
  X(cuEventSynchronize, void*)                                                \
  X(cuEventElapsedTime, float*, void*, void*)

// Only kernels for Hopper need these, which came with CUDA 12.0.
#define FERRITE_CUDA_HOPPER_FUNCTIONS(X)                                  \
  X(cuTensorMapEncodeTiled, void*, int, uint32_t, void*, const uint64_t*, \
    const uint64_t*, const uint32_t*, const uint32_t*, int, int, int, int)

#define FERRITE_NVRTC_FUNCTIONS(X)                             \
  X(nvrtcVersion, int*, int*)                                  \
  X(nvrtcCreateProgram, void**, const char*, const char*, int, \
    const char* const*, const char* const*)                    \
  X(nvrtcDestroyProgram, void**)                               \
  X(nvrtcCompileProgram, void*, int, const char* const*)       \
  X(nvrtcGetProgramLogSize, void*, size_t*)                    \
  X(nvrtcGetProgramLog, void*, char*)                          \
  X(nvrtcGetCUBINSize, void*, size_t*)                         \
  X(nvrtcGetCUBIN, void*, char*)                               \
  X(nvrtcGetPTXSize, void*, size_t*)                           \
  X(nvrtcGetPTX, void*, char*)

#define FERRITE_CUDA_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;

// For a member function Bind.
#define FERRITE_CUDA_BIND(name, ...)                                \
  (name) = reinterpret_cast<decltype(name)>(dlsym(library, #name)); \
  if ((name) == nullptr) return #name;

struct DriverApi {
  // Finds the functions in a library from dlopen. Returns the name of one that
  // is missing, or null.
  const char* Bind(void* library);

  FERRITE_CUDA_DRIVER_FUNCTIONS(FERRITE_CUDA_DECLARE)
  FERRITE_CUDA_HOPPER_FUNCTIONS(FERRITE_CUDA_DECLARE)  // may stay null
};

struct NvrtcApi {
  const char* Bind(void* library);  // as above

  FERRITE_NVRTC_FUNCTIONS(FERRITE_CUDA_DECLARE)
};

inline constexpr int kErrorOutOfMemory = 2;
inline constexpr int kErrorNotInitialized = 3;

// The handle that names another stream in each thread.
inline constexpr uintptr_t kStreamPerThread = 2;

enum DeviceAttribute {
  kMultiprocessorCount = 16,
  kMemoryClockKilohertz = 36,
  kMemoryBusBits = 37,
  kL2CacheBytes = 38,
  kMaxThreadsPerMultiprocessor = 39,
  kComputeCapabilityMajor = 75,
  kComputeCapabilityMinor = 76,
  kRegistersPerMultiprocessor = 82,
  kCooperativeLaunch = 95,
};

inline constexpr int kFunctionMaxDynamicSharedBytes = 8;
inline constexpr unsigned kHostAllocDeviceMap = 2;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr int kCaptureRelaxed = 2;
inline constexpr int kMapOf8Bits = 0;
inline constexpr int kMapOf16Bits = 1;
inline constexpr int kMapOfTf32 = 11;
inline constexpr int kMapSwizzle128Bytes = 3;
inline constexpr int kMapPromotion128Bytes = 2;

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_API_H_
