// Questions about a DLTensor whose rank and shape pointer are sound.

#ifndef FERRITE_RUNTIME_CORE_DL_TENSOR_H_
#define FERRITE_RUNTIME_CORE_DL_TENSOR_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "dlpack/dlpack.h"

namespace ferrite::core {

inline std::span<const int64_t> ShapeOf(const DLTensor& tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.ndim)};
}

inline uintptr_t AddressOf(const DLTensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset;
}

inline int64_t StrideOf(const DLTensor& tensor, int axis) {
  if (tensor.strides != nullptr) return tensor.strides[axis];
  uint64_t stride = 1;  // Unsigned, as the shape may not be checked yet.
  for (int64_t extent : ShapeOf(tensor).subspan(axis + 1)) stride *= extent;
  return static_cast<int64_t>(stride);
}

// False if no element's address depends on the stride, which producers then
// set as they please.
inline bool StrideMatters(const DLTensor& tensor, int axis) {
  return tensor.shape[axis] > 1 && std::ranges::count(ShapeOf(tensor), 0) == 0;
}

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_DL_TENSOR_H_
