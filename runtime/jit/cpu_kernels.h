// The kernels of a CPU plan, in any tier.

#ifndef FERRITE_RUNTIME_JIT_CPU_KERNELS_H_
#define FERRITE_RUNTIME_JIT_CPU_KERNELS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {

// `plan` must be for `isa`, and outlive the result.
absl::StatusOr<std::unique_ptr<LoadedKernels>> LoadCpuKernels(
    const Plan& plan, const CompileOptions& options, cpu::Isa isa);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_CPU_KERNELS_H_
