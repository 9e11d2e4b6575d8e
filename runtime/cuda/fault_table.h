// What GPU kernels report their faults to, in host memory that is mapped.

#ifndef FERRITE_RUNTIME_CUDA_FAULT_TABLE_H_
#define FERRITE_RUNTIME_CUDA_FAULT_TABLE_H_

#include <cstdint>
#include <span>

#include "ferrite/codegen_gpu/device/fault_log.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/cuda/gpu.h"

namespace ferrite::cuda {

class FaultTable {
 public:
  // Must succeed before anything else is called. `gpu` must outlive the table.
  FerriteStatus Initialize(const Gpu& gpu,
                           std::span<const char* const> descriptions,
                           FerriteError* error);

  // The last parameter of a kernel whose checks start at number `first`.
  const void* ChecksFrom(int32_t first) const { return checks_ + first; }

  // As FerriteCall::assert_on_fault, for all kernels that run from now on.
  void SetAsserts(bool asserts);

  // Reports, and forgets, the first fault of the kernels that have run so far.
  FerriteStatus Take(FerriteError* error);

 private:
  const Gpu* gpu_ = nullptr;
  Handle memory_;  // the log, the checks and then their descriptions
  device::FaultLog* log_ = nullptr;
  device::Check* checks_ = nullptr;
};

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_FAULT_TABLE_H_
