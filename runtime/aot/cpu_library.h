// The constants that describe a CPU library, and how they are loaded.

#ifndef FERRITE_RUNTIME_AOT_CPU_LIBRARY_H_
#define FERRITE_RUNTIME_AOT_CPU_LIBRARY_H_

#include <memory>
#include <span>

#include "ferrite/runtime/aot/library.h"
#include "ferrite/runtime/aot/weights.h"
#include "ferrite/runtime/core/cpu_context.h"
#include "ferrite/runtime/core/program.h"

namespace ferrite::aot {

// A plan depends on the width of vectors, so each instruction set has a whole
// program of its own.
struct CpuVariant {
  const char* name = "";
  bool (*is_supported)() = nullptr;
  const core::Program* program = nullptr;
  std::span<const core::CpuKernel> kernels;
};

// Whether the processor and the system run all that Highway's target may use.
bool SupportsBaseline();
#ifdef __x86_64__
bool SupportsAvx2();
bool SupportsAvx512();
#endif

// `variants` go from best to worst.
std::shared_ptr<const LoadedProgram> LoadCpu(
    std::span<const CpuVariant* const> variants, const Weights& weights,
    const LoadOptions& options);

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_CPU_LIBRARY_H_
