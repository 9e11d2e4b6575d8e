// All that a compiled program owns.

#ifndef FERRITE_RUNTIME_JIT_EXECUTABLE_H_
#define FERRITE_RUNTIME_JIT_EXECUTABLE_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/core_program.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {

// Each member refers to those above it.
struct Executable {
  // The executable must outlive the result.
  absl::StatusOr<std::unique_ptr<core::Context>> NewContext() const {
    return kernels->NewContext(program->get());
  }

  std::shared_ptr<const Backend> backend;
  Plan plan;
  std::vector<Memory> constants;
  std::unique_ptr<CoreProgram> program;
  std::unique_ptr<LoadedKernels> kernels;
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_EXECUTABLE_H_
