#include "ferrite/runtime/cuda/api.h"

#include <dlfcn.h>

namespace ferrite::cuda {

const char* DriverApi::Bind(void* library) {
  [&]() -> const char* {
    FERRITE_CUDA_HOPPER_FUNCTIONS(FERRITE_CUDA_BIND) return nullptr;
  }();
  FERRITE_CUDA_DRIVER_FUNCTIONS(FERRITE_CUDA_BIND)
  return nullptr;
}

const char* NvrtcApi::Bind(void* library) {
  FERRITE_NVRTC_FUNCTIONS(FERRITE_CUDA_BIND)
  return nullptr;
}

}  // namespace ferrite::cuda
