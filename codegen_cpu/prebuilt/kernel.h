// A kernel that needs no compiler.
//
// It interprets the kernel's statements over functions that were built ahead,
// and gives the bits that generated code would, but for those of NaNs.
// docs/cpu.md has the design.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_KERNEL_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_KERNEL_H_

#include <cstdint>
#include <functional>

#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/scheduler/plan/kernel.h"

namespace ferrite::cpu::prebuilt {

struct PrebuiltKernel {
  // Thread-safe.
  std::function<KernelFunction> function;
  int64_t scratch_bytes = 0;
};

// `kernel` must outlive the result, and be planned for `isa`, which the host
// must have.
PrebuiltKernel Interpret(const Kernel& kernel, Isa isa);

}  // namespace ferrite::cpu::prebuilt

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_KERNEL_H_
