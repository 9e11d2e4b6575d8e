#include "ferrite/runtime/jit/strided_copy.h"

#include <cstring>
#include <vector>

namespace ferrite::jit {
namespace {

// Calls `copy(dense, strided, length)`, all in bytes, for each run of elements
// that is contiguous in both layouts.
template <typename Copy>
void ForEachRun(const Tensor& tensor, std::span<const int64_t> strides,
                Copy copy) {
  const std::vector<int64_t>& shape = tensor.shape();
  const int64_t element_bytes = ByteSize(tensor.dtype());
  int outer = shape.size();  // how many axes lie outside a run
  int64_t run = 1;
  while (outer > 0 && (strides[outer - 1] == run || shape[outer - 1] == 1)) {
    run *= shape[--outer];
  }
  std::vector<int64_t> coordinates(outer);
  int64_t strided = 0;
  for (int64_t dense = 0, size = tensor.size(); dense < size; dense += run) {
    copy(dense * element_bytes, strided * element_bytes, run * element_bytes);
    for (int axis = outer - 1; axis >= 0; --axis) {
      if (++coordinates[axis] < shape[axis]) {
        strided += strides[axis];
        break;
      }
      coordinates[axis] = 0;
      strided -= (shape[axis] - 1) * strides[axis];
    }
  }
}

}  // namespace

void CopyToStrided(const Tensor& tensor, std::span<const int64_t> strides,
                   std::byte* memory) {
  const std::byte* elements = tensor.bytes().data();
  ForEachRun(tensor, strides,
             [&](int64_t dense, int64_t strided, int64_t size) {
               std::memcpy(memory + strided, elements + dense, size);
             });
}

void CopyFromStrided(const std::byte* memory, std::span<const int64_t> strides,
                     Tensor& tensor) {
  std::byte* elements = tensor.mutable_bytes().data();
  ForEachRun(tensor, strides,
             [&](int64_t dense, int64_t strided, int64_t size) {
               std::memcpy(elements + dense, memory + strided, size);
             });
}

}  // namespace ferrite::jit
