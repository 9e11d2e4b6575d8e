#include "ferrite/runtime/jit/download.h"

#include <cstddef>

#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/jit/strided_copy.h"

namespace ferrite::jit {

absl::StatusOr<Tensor> DownloadTensor(const Backend& backend, void* address,
                                      DType dtype,
                                      std::span<const int64_t> shape,
                                      std::span<const int64_t> strides) {
  FERRITE_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Zeros(dtype, {shape.begin(), shape.end()}));
  if (tensor.size() == 0) return tensor;
  int64_t last = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    last += (shape[axis] - 1) * strides[axis];
  }
  FERRITE_ASSIGN_OR_RETURN(Tensor staged, Tensor::Zeros(dtype, {last + 1}));
  const std::span<std::byte> bytes = staged.mutable_bytes();
  FERRITE_RETURN_IF_ERROR(
      backend.Download(bytes.data(), address, bytes.size()));
  CopyFromStrided(bytes.data(), strides, tensor);
  return tensor;
}

}  // namespace ferrite::jit
