#include "ferrite/ir/tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/reserve.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"

namespace ferrite {
namespace {

static_assert(std::endian::native == std::endian::little,
              "an element is taken to be the first bytes of a uint64_t");

// The system may grant more than it has, and kill the process that uses it.
bool FitsInMemory(DType dtype, const std::vector<int64_t>& shape) {
  int64_t room = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) /
                 ByteSize(dtype);
  for (const int64_t extent : shape) room /= extent;
  return room > 0;
}

// Taking fresh pages a fault at a time is most of the cost of loading weights.
// Both requests are only advice.
void MapPages(std::byte* data, size_t bytes) {
  constexpr size_t kLeastBytes = 256 << 10;
  constexpr int kPopulateWrite = 23;  // from Linux 5.14
  void* first = data;
  if (bytes < kLeastBytes) return;
  std::align(sysconf(_SC_PAGESIZE), 1, first, bytes);
  if (bytes >= 4 << 20) madvise(first, bytes, MADV_HUGEPAGE);
  madvise(first, bytes, kPopulateWrite);
}

}  // namespace

absl::StatusOr<Tensor> Tensor::Zeros(DType dtype, std::vector<int64_t> shape) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = std::move(shape);
  const int64_t least =
      tensor.shape_.empty() ? 1 : std::ranges::min(tensor.shape_);
  if (least < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(ToString(tensor.type()), " has a negative extent"));
  }
  if (least == 0) return tensor;
  if (!FitsInMemory(dtype, tensor.shape_)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        ToString(tensor.type()), " is larger than this machine's memory"));
  }
  size_t bytes = ByteSize(dtype);
  for (const int64_t extent : tensor.shape_) bytes *= extent;
  if (!TryToReserve(tensor.bytes_, bytes)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "there is not enough memory for ", ToString(tensor.type())));
  }
  MapPages(tensor.bytes_.data(), bytes);
  tensor.bytes_.resize(bytes);
  return tensor;
}

TensorType Tensor::type() const {
  return {dtype_, Shape(shape_.begin(), shape_.end())};
}

int64_t Tensor::size() const { return std::ssize(bytes_) / ByteSize(dtype_); }

Tensor Tensor::Components() const {
  Tensor components = *this;
  if (IsComplex(dtype_)) components.shape_.push_back(2);
  components.dtype_ = ComponentType(dtype_);
  return components;
}

void Tensor::CopyElement(int64_t to, const Tensor& source, int64_t from) {
  if (!IsComplex(dtype_)) return SetBits(to, source.GetBits(from));
  const int width = ByteSize(dtype_);
  std::memcpy(&bytes_[to * width], &source.bytes_[from * width], width);
}

uint64_t Tensor::GetBits(int64_t position) const {
  const int width = ByteSize(dtype_);
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes_[position * width],
              std::min<size_t>(width, sizeof bits));
  return dtype_ == DType::kBool ? std::min<uint64_t>(bits, 1) : bits;
}

void Tensor::SetBits(int64_t position, uint64_t bits) {
  const int width = ByteSize(dtype_);
  std::memcpy(&bytes_[position * width], &bits,
              std::min<size_t>(width, sizeof bits));
}

Scalar Tensor::Get(int64_t position) const {
  return Decode(GetBits(position), dtype_);
}

void Tensor::Set(int64_t position, Scalar value) {
  SetBits(position, Encode(value, dtype_));
}

}  // namespace ferrite
