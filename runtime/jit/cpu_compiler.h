// Compiles a plan's CPU kernels, or any of them, and finds each in the cache
// again, whichever others it was compiled with.

#ifndef FERRITE_RUNTIME_JIT_CPU_COMPILER_H_
#define FERRITE_RUNTIME_JIT_CPU_COMPILER_H_

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/interrupt.h"
#include "ferrite/runtime/jit/cxx_compiler.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::jit {

struct CompiledKernel {
  cpu::KernelFunction* function = nullptr;
  std::shared_ptr<void> library;
};

class CpuCompiler {
 public:
  using Sources = std::span<const cpu::KernelSource* const>;

  // Fails with kUnavailable if there is no compiler, or nowhere for a cache.
  static absl::StatusOr<CpuCompiler> Find(const CompileOptions& options,
                                          cpu::Isa isa, const Target& target);

  // A copy for another thread, which shows no progress.
  CpuCompiler Unattended(Interrupt interrupt) const {
    return {compiler_.Unattended(std::move(interrupt)), target_};
  }

  // Each that is missing, or cannot be loaded, has no function.
  std::vector<CompiledKernel> FindCached(Sources sources) const;

  // Runs at most so many `processes` at once.
  absl::StatusOr<std::vector<CompiledKernel>> Compile(Sources sources,
                                                      int processes) const;

 private:
  CpuCompiler(CxxCompiler compiler, const Target& target)
      : compiler_(std::move(compiler)), target_(target) {}

  // That of an entry which holds the key of the kernel's library.
  std::string KeyOf(const cpu::KernelSource& source) const;

  CxxCompiler compiler_;
  Target target_;
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_CPU_COMPILER_H_
