// What follows from a GPU's compute capability, such as 90 for sm_90.

#ifndef FERRITE_CODEGEN_GPU_ARCHITECTURE_H_
#define FERRITE_CODEGEN_GPU_ARCHITECTURE_H_

#include <string>
#include <vector>

#include "ferrite/scheduler/target.h"

namespace ferrite::gpu {

// What such a GPU can do. Its counts and its speeds are an H100's.
Target TargetFor(int compute_capability);

// NVRTC's options for a cubin.
std::vector<std::string> CompilerFlags(int compute_capability);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_ARCHITECTURE_H_
