// A row-major array in host memory: a constant, or data on its way to or from
// a file or the interpreter.

#ifndef FERRITE_IR_TENSOR_H_
#define FERRITE_IR_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

class Tensor {
 public:
  // Fails if an extent is negative or the tensor is too large to allocate.
  static absl::StatusOr<Tensor> Zeros(DType dtype, std::vector<int64_t> shape);

  DType dtype() const { return dtype_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  TensorType type() const;
  int64_t size() const;  // in elements

  std::span<const std::byte> bytes() const { return bytes_; }
  std::span<std::byte> mutable_bytes() { return bytes_; }

  // For a complex tensor: its real and imaginary components, along a last axis
  // of 2. Any other tensor is returned as it is.
  Tensor Components() const;
  // Sets the element at the row-major position `to`. `source` has this type.
  void CopyElement(int64_t to, const Tensor& source, int64_t from);

  // The element at a row-major position, as Encode represents it. These four
  // are for real types.
  uint64_t GetBits(int64_t position) const;
  void SetBits(int64_t position, uint64_t bits);

  Scalar Get(int64_t position) const;
  void Set(int64_t position, Scalar value);

  // Compares bits, so a NaN equals itself.
  friend bool operator==(const Tensor&, const Tensor&) = default;

 private:
  Tensor() = default;

  DType dtype_ = DType::kF32;
  std::vector<int64_t> shape_;
  std::vector<std::byte> bytes_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_TENSOR_H_
