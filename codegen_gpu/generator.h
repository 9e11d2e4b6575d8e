// Turns the kernels of a plan into CUDA C++ for NVRTC.
//
//   Source source = GenerateSource(plan);
//   // Compile source.text with CompilerFlags(90) and DeviceHeaders(), which
//   // are all the headers that it needs.
//
// Each kernel becomes a function
//
//   extern "C" __global__ void symbol(buffers..., long long s0, ...,
//                                     const Check* checks);
//
// to be launched on a one-dimensional grid of KernelSignature::tiles blocks,
// unless that is 0. There is a Check of device/fault_log.h for each of
// Step::checks. They may be in mapped host memory, as only a kernel that meets
// a Fault touches them. A horizontal fusion takes the same 64-bit parameters as
// one struct.

#ifndef FERRITE_CODEGEN_GPU_GENERATOR_H_
#define FERRITE_CODEGEN_GPU_GENERATOR_H_

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::gpu {

// The header that all source includes.
inline constexpr std::string_view kPrelude =
    "ferrite/codegen_gpu/device/kernel.h";

// The widest access that a kernel makes, in bytes.
inline constexpr int kAccessBytes = 16;

struct SourceOptions {
  // Whether every input and output starts at a multiple of kAccessBytes. If
  // false, they need only their element's alignment. The results are the same.
  // That general form also serves a Step that needs_wide_indices.
  bool aligned = true;
};

// An operand that TMA fetches, in boxes of one line of 128
// bytes by `box_lines`.
struct MapEntry {
  int buffer = 0;            // among the kernel's
  std::array<int, 3> sizes;  // as Callback::tma_sizes
  int box_lines = 0;
  int element_bytes = 0;
};

// How to launch one kernel.
struct Entry {
  std::string symbol;  // empty for a LibraryGemm
  int threads = 1;     // in a block, along x
  // Dynamic shared memory. Above 48 KiB, the function's limit must be raised.
  int shared_bytes = 0;
  // How many neighbouring blocks share a row. The source declares a cluster, so
  // a launch need not.
  int row_blocks = 1;
  // If not 0, a launch must first clear this much of its last buffer.
  int exchange_bytes = 0;
  // If true, blocks that share a row are no cluster, and all must run at once.
  bool cooperative = false;
  // Each adds a last parameter, a CUtensorMap.
  std::vector<MapEntry> maps;
  // If not empty, the kernel makes no assertion of its own. This one does, on
  // one thread and with `checks` as its only parameter.
  std::string assertion;
};

struct Source {
  std::string text;            // one translation unit, free of a user's text
  std::vector<Entry> entries;  // one for each kernel, in order
};

// `plan` must have been scheduled for a CUDA target.
Source GenerateSource(const Plan& plan, const SourceOptions& options = {});

// The same for some positions in Plan::kernels, so that parts of a plan can be
// compiled in parallel.
Source GenerateSource(const Plan& plan, const SourceOptions& options,
                      std::span<const int> kernels);

}  // namespace ferrite::gpu

#endif  // FERRITE_CODEGEN_GPU_GENERATOR_H_
