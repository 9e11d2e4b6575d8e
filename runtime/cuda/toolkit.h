// Finds the libraries of the CUDA toolkit at run time.

#ifndef FERRITE_RUNTIME_CUDA_TOOLKIT_H_
#define FERRITE_RUNTIME_CUDA_TOOLKIT_H_

#include <string_view>

namespace ferrite::cuda {

inline constexpr int kOldestMajor = 12;

// Loads `name`, such as "libnvrtc", in its newest version up to `newest_major`,
// for good. One that the process has already is preferred. `package` is its
// folder among NVIDIA's Python packages. Returns null if there is none.
void* OpenToolkitLibrary(std::string_view name, std::string_view package,
                         int newest_major);

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_TOOLKIT_H_
