#include "ferrite/runtime/cuda/api.h"

#include <dlfcn.h>

namespace ferrite::cuda {

#define FERRITE_CUDA_BIND(name, ...)                                \
  (name) = reinterpret_cast<decltype(name)>(dlsym(library, #name)); \
  if ((name) == nullptr) return #name;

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
