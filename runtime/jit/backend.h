// What the JIT needs from a device.

#ifndef FERRITE_RUNTIME_JIT_BACKEND_H_
#define FERRITE_RUNTIME_JIT_BACKEND_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::jit {

// The kernels of one plan, ready to run.
class LoadedKernels {
 public:
  virtual ~LoadedKernels() = default;

  virtual bool were_cached() const = 0;
  virtual int CountPrebuilt() const { return 0; }

  // This and `program` must outlive the result.
  virtual absl::StatusOr<std::unique_ptr<core::Context>> NewContext(
      const core::Program& program) const = 0;
};

// Owns a block of a device's memory.
using Memory = std::shared_ptr<void>;

// Thread-safe. It must outlive the kernels and memory that it returns.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual DLDevice device() const = 0;
  virtual Target target() const = 0;

  // Loads the vendor's libraries that `plan` calls. False if one is missing.
  virtual bool LoadLibraries(const Plan& /*plan*/) const { return true; }

  // `plan` must be for target(), and must outlive the result.
  virtual absl::StatusOr<std::unique_ptr<LoadedKernels>> Compile(
      const Plan& plan) const = 0;

  // The address is a multiple of kBufferAlignment, and is never null.
  virtual absl::StatusOr<Memory> Allocate(int64_t bytes) const = 0;
  virtual absl::Status Upload(void* to, const void* from,
                              int64_t bytes) const = 0;
  virtual absl::Status Download(void* to, void* from, int64_t bytes) const = 0;

  // Copies within the device, as fast as it can. `threads` is as in a call.
  virtual absl::Status Copy(void* to, void* from, int64_t bytes,
                            int threads) const = 0;

  // Calls `work(0)` to `work(count - 1)`, which use the default stream, and
  // returns the seconds that the device spent on each.
  virtual absl::StatusOr<std::vector<double>> Time(
      int count, absl::FunctionRef<absl::Status(int)> work) const = 0;
};

absl::StatusOr<std::unique_ptr<Backend>> OpenCpu(const CompileOptions& options);
absl::StatusOr<std::unique_ptr<Backend>> OpenCuda(
    const CompileOptions& options);

inline absl::StatusOr<std::unique_ptr<Backend>> OpenBackend(
    const CompileOptions& options) {
  return options.device == Device::kCpu ? OpenCpu(options) : OpenCuda(options);
}

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_BACKEND_H_
