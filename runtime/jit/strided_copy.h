// Moves a Tensor's elements to and from memory that has other strides.

#ifndef FERRITE_RUNTIME_JIT_STRIDED_COPY_H_
#define FERRITE_RUNTIME_JIT_STRIDED_COPY_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferrite/ir/tensor.h"

namespace ferrite::jit {

// Strides are in elements, one for each axis of the tensor.
void CopyToStrided(const Tensor& tensor, std::span<const int64_t> strides,
                   std::byte* memory);
void CopyFromStrided(const std::byte* memory, std::span<const int64_t> strides,
                     Tensor& tensor);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_STRIDED_COPY_H_
