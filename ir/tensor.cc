#include "ferrite/ir/tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/reserve.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

static_assert(std::endian::native == std::endian::little,
              "an element is taken to be the first bytes of a uint64_t");

// The system may grant more than it has, and kill the process that uses it.
absl::Status CheckFitsInMemory(const Tensor& tensor) {
  int64_t room = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) /
                 ByteSize(tensor.dtype());
  for (const int64_t extent : tensor.shape()) room /= extent;
  if (room > 0) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      ToString(tensor.type()), " is larger than this machine's memory"));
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

// Calls `visit` with an unsigned integer of `width` bytes, up to 8.
template <typename Visit>
auto WithWord(int width, const Visit& visit) {
  switch (width) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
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
  FERRITE_RETURN_IF_ERROR(CheckFitsInMemory(tensor));
  size_t bytes = ByteSize(dtype);
  for (const int64_t extent : tensor.shape_) bytes *= extent;
  if (!TryToReserve(tensor.own_, bytes)) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "there is not enough memory for ", ToString(tensor.type())));
  }
  MapPages(tensor.own_.data(), bytes);
  tensor.own_.resize(bytes);
  return tensor;
}

absl::StatusOr<Tensor> Tensor::Borrow(DType dtype, std::vector<int64_t> shape,
                                      std::string_view bytes,
                                      std::shared_ptr<const MappedFile> file) {
  constexpr size_t kLeastBorrowed = 16 << 10;
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = std::move(shape);
  const TensorType type = tensor.type();
  if (std::ranges::any_of(tensor.shape_, [](int64_t n) { return n < 0; }) ||
      (Product(type.shape) * ByteSize(dtype)).AsConstant() !=
          std::ssize(bytes)) {
    return absl::InvalidArgumentError(absl::StrCat(
        bytes.size(), " bytes are not the elements of ", ToString(type)));
  }
  if (!bytes.empty()) FERRITE_RETURN_IF_ERROR(CheckFitsInMemory(tensor));
  tensor.borrowed_ = bytes;
  tensor.file_ = std::move(file);
  if (bytes.size() < kLeastBorrowed) tensor.mutable_bytes();
  return tensor;
}

std::span<std::byte> Tensor::mutable_bytes() {
  if (is_borrowed()) {
    own_.assign(bytes().begin(), bytes().end());
    Evict();
    borrowed_ = {};
    file_ = nullptr;
  }
  return own_;
}

void Tensor::Stream(ByteSink sink) const {
  constexpr size_t kPieceBytes = 4 << 20;
  const std::string_view whole(reinterpret_cast<const char*>(bytes().data()),
                               bytes().size());
  for (size_t start = 0; start < whole.size(); start += kPieceBytes) {
    const std::string_view piece = whole.substr(start, kPieceBytes);
    sink(piece);
    if (file_) file_->Evict(piece);
  }
}

void Tensor::Evict() const {
  if (file_) file_->Evict(borrowed_);
}

absl::Status Tensor::CheckUnchanged() const {
  return file_ ? file_->CheckUnchanged() : absl::OkStatus();
}

bool operator==(const Tensor& a, const Tensor& b) {
  return a.dtype_ == b.dtype_ && a.shape_ == b.shape_ &&
         std::ranges::equal(a.bytes(), b.bytes());
}

TensorType Tensor::type() const {
  return {dtype_, Shape(shape_.begin(), shape_.end())};
}

int64_t Tensor::size() const { return std::ssize(bytes()) / ByteSize(dtype_); }

Tensor Tensor::Components() const {
  Tensor components = *this;
  if (IsComplex(dtype_)) components.shape_.push_back(2);
  components.dtype_ = ComponentType(dtype_);
  return components;
}

void Tensor::CopyElement(int64_t to, const Tensor& source, int64_t from) {
  if (!IsComplex(dtype_)) return SetBits(to, source.GetBits(from));
  const int width = ByteSize(dtype_);
  std::memcpy(&mutable_bytes()[to * width], &source.bytes()[from * width],
              width);
}

uint64_t Tensor::GetBits(int64_t position) const {
  const int width = ByteSize(dtype_);
  const uint64_t bits = WithWord(width, [&](auto word) -> uint64_t {
    std::memcpy(&word, &bytes()[position * width], sizeof word);
    return word;
  });
  return dtype_ == DType::kBool ? std::min<uint64_t>(bits, 1) : bits;
}

void Tensor::SetBits(int64_t position, uint64_t bits) {
  const int width = ByteSize(dtype_);
  std::byte* const element = &mutable_bytes()[position * width];
  WithWord(width, [&](auto word) {
    word = bits;
    std::memcpy(element, &word, sizeof word);
  });
}

Scalar Tensor::Get(int64_t position) const {
  return Decode(GetBits(position), dtype_);
}

void Tensor::Set(int64_t position, Scalar value) {
  SetBits(position, Encode(value, dtype_));
}

}  // namespace ferrite
