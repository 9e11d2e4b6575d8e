// A call of a library with memory of its own, for benchmarks and tests.

#ifndef FERRITE_RUNTIME_AOT_OWNED_CALL_H_
#define FERRITE_RUNTIME_AOT_OWNED_CALL_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/runtime/aot/library.h"
#include "ferrite/runtime/core/host_memory.h"
#include "ferrite/runtime/cuda/gpu.h"

namespace ferrite::aot {

class OwnedCall {
 public:
  struct Input {
    DLDataType dtype = {};
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    // From its first byte to just past its last.
    std::span<const std::byte> contents;
  };

  // Each tensor starts `misalignment` elements past an aligned address.
  explicit OwnedCall(DLDeviceType device, int misalignment = 0)
      : device_(device), misalignment_(misalignment) {}

  // Copies the inputs to the device, and makes room for the outputs. The
  // arguments must outlive the call, and `library` must see no other sizes.
  FerriteStatus Prepare(Library& library, std::span<const Input> inputs,
                        std::span<const int64_t> sizes, int32_t output_count,
                        FerriteError* error);

  // It suits every variant of the library.
  const FerriteCall& get() const { return call_; }

  // The size of all inputs and outputs.
  int64_t bytes() const { return bytes_; }

  // Copies the memory of one of Library::GetResults as it is laid out. `to` has
  // that size.
  FerriteStatus Download(const DLTensor& output, std::span<std::byte> to,
                         FerriteError* error) const;

 private:
  FerriteStatus Place(std::span<const std::byte> contents, DLTensor& tensor,
                      FerriteError* error);

  DLDeviceType device_;
  int misalignment_;
  cuda::Gpu gpu_;
  std::vector<cuda::Handle> gpu_memory_;
  std::vector<core::HostMemory> host_memory_;
  std::vector<DLTensor> inputs_;
  std::vector<DLTensor> outputs_;
  FerriteCall call_ = {};
  int64_t bytes_ = 0;
};

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_OWNED_CALL_H_
