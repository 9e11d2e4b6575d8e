// A row-major array in host memory: a constant, or data on its way to or from
// a file or the interpreter.

#ifndef FERRITE_IR_TENSOR_H_
#define FERRITE_IR_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

class MappedFile;

class Tensor {
 public:
  // Fails if an extent is negative or the tensor is too large to allocate.
  static absl::StatusOr<Tensor> Zeros(DType dtype, std::vector<int64_t> shape);

  // Uses `bytes` where they lie, until it is changed. They are part of `file`,
  // or else must outlive the tensor and its copies. A few bytes are copied.
  // Fails unless they are as many as the type needs.
  static absl::StatusOr<Tensor> Borrow(
      DType dtype, std::vector<int64_t> shape, std::string_view bytes,
      std::shared_ptr<const MappedFile> file = nullptr);

  DType dtype() const { return dtype_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  TensorType type() const;
  int64_t size() const;  // in elements

  std::span<const std::byte> bytes() const {
    return is_borrowed() ? std::as_bytes(std::span(borrowed_)) : own_;
  }
  std::span<std::byte> mutable_bytes();

  bool is_borrowed() const { return !borrowed_.empty(); }

  // Gives `sink` the bytes, and keeps few of a file's pages resident.
  void Stream(ByteSink sink) const;

  // As in MappedFile, if the bytes lie in one.
  void Evict() const;
  absl::Status CheckUnchanged() const;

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
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  Tensor() = default;

  DType dtype_ = DType::kF32;
  std::vector<int64_t> shape_;
  std::vector<std::byte> own_;
  std::string_view borrowed_;
  std::shared_ptr<const MappedFile> file_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_TENSOR_H_
