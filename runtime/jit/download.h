// Copies a tensor out of a device's memory.

#ifndef FERRITE_RUNTIME_JIT_DOWNLOAD_H_
#define FERRITE_RUNTIME_JIT_DOWNLOAD_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/jit/backend.h"

namespace ferrite::jit {

// Strides are in elements, and never negative. Whatever writes the tensor must
// have finished.
absl::StatusOr<Tensor> DownloadTensor(const Backend& backend, void* address,
                                      DType dtype,
                                      std::span<const int64_t> shape,
                                      std::span<const int64_t> strides);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_DOWNLOAD_H_
