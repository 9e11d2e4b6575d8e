#include "ferrite/ir/proto/container.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::proto {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Preamble {
  std::array<char, 8> signature = {};
  uint32_t version = 0;
  uint32_t header_crc32c = 0;
  uint64_t header_size = 0;
};
static_assert(sizeof(Preamble) == 24);

uint64_t Align(uint64_t size) {
  return (size + kBlobAlignment - 1) / kBlobAlignment * kBlobAlignment;
}

uint32_t Checksum(std::string_view bytes) {
  return static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
}

uint32_t Checksum(const Tensor& tensor) {
  absl::crc32c_t sum{0};
  tensor.Stream(
      [&](std::string_view piece) { sum = absl::ExtendCrc32c(sum, piece); });
  return static_cast<uint32_t>(sum);
}

absl::Status Truncated(std::string_view part) {
  return absl::DataLossError(
      absl::StrCat("the file is truncated: it ends within ", part));
}

}  // namespace

absl::Status Corrupt(std::string_view cause) {
  return absl::DataLossError(absl::StrCat("the file is corrupt: ", cause));
}

BlobLocation ContainerWriter::AddBlob(const Tensor& tensor) {
  const uint32_t checksum = Checksum(tensor);
  if (auto known = find_ ? find_(tensor, checksum) : std::nullopt)
    return *std::move(known);
  const uint64_t offset = Align(end_);
  end_ = offset + tensor.bytes().size();
  blobs_.push_back(&tensor);
  return {offset, tensor.bytes().size(), checksum};
}

void ContainerWriter::Write(const FileKind& kind, std::string_view header,
                            ByteSink sink) const {
  Preamble preamble{.version = kind.version,
                    .header_crc32c = Checksum(header),
                    .header_size = header.size()};
  kind.signature.copy(preamble.signature.data(), preamble.signature.size());
  sink({reinterpret_cast<const char*>(&preamble), sizeof preamble});
  sink(header);
  uint64_t size = sizeof preamble + header.size();
  for (const Tensor* blob : blobs_) {
    sink(std::string(Align(size) - size, '\0'));
    blob->Stream(sink);
    size = Align(size) + blob->bytes().size();
  }
}

absl::StatusOr<ContainerReader> ContainerReader::Open(
    const FileKind& kind, std::string_view bytes,
    std::shared_ptr<const MappedFile> file) {
  if (!kind.signature.starts_with(bytes.substr(0, kind.signature.size()))) {
    return absl::InvalidArgumentError(
        absl::StrCat("this is not a ", kind.extension,
                     " file: it does not start with the signature"));
  }
  Preamble preamble;
  if (bytes.size() < sizeof preamble) return Truncated("the preamble");
  std::memcpy(&preamble, bytes.data(), sizeof preamble);
  if (preamble.version == 0) return Corrupt("its format version is 0");
  if (preamble.version > kind.version) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the file has format version ", preamble.version,
        ", from a newer Ferrite; this one reads up to ", kind.version));
  }

  ContainerReader reader;
  reader.kind_ = kind;
  reader.file_ = std::move(file);
  reader.header_ = bytes.substr(sizeof preamble, preamble.header_size);
  if (reader.header_.size() < preamble.header_size) {
    return Truncated("the header");
  }
  if (Checksum(reader.header_) != preamble.header_crc32c) {
    return Corrupt("the header does not match its checksum");
  }
  reader.blobs_ = bytes.substr(std::min<uint64_t>(
      Align(sizeof preamble + preamble.header_size), bytes.size()));
  return reader;
}

absl::StatusOr<Tensor> ContainerReader::ReadBlob(const BlobLocation& location,
                                                 DType dtype,
                                                 std::vector<int64_t> shape,
                                                 std::string_view what) {
  ContainerReader* holder = this;
  if (!location.file.empty()) {
    const absl::StatusOr<ContainerReader*> other = Neighbour(location.file);
    if (!other.ok()) {
      return absl::Status(other.status().code(),
                          absl::StrCat(what, " is kept in another file: ",
                                       other.status().message()));
    }
    holder = *other;
  }
  const std::string_view blobs = holder->blobs_;
  if (location.offset > blobs.size() ||
      location.size > blobs.size() - location.offset) {
    return Truncated(what);
  }
  absl::StatusOr<Tensor> tensor = Tensor::Borrow(
      dtype, std::move(shape), blobs.substr(location.offset, location.size),
      holder->file_);
  if (absl::IsInvalidArgument(tensor.status())) {
    return Corrupt(
        absl::StrCat("the size of ", what, " does not match its shape"));
  }
  if (!tensor.ok()) return tensor;
  if (Checksum(*tensor) != location.crc32c)
    return Corrupt(absl::StrCat(what, " does not match its checksum"));
  if (file_ == nullptr) tensor->mutable_bytes();
  return tensor;
}

absl::StatusOr<ContainerReader*> ContainerReader::Neighbour(
    const std::string& name) {
  std::unique_ptr<ContainerReader>& known = neighbours_[name];
  if (known != nullptr) return known.get();
  if (file_ == nullptr || !name.ends_with(kind_.extension) ||
      name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", absl::CEscape(name), "' is no neighbour of this one"));
  }
  const std::string path =
      std::filesystem::path(file_->path()).replace_filename(name);
  FERRITE_ASSIGN_OR_RETURN(const auto file, MappedFile::Open(path));
  absl::StatusOr<ContainerReader> reader = Open(kind_, file->bytes(), file);
  if (!reader.ok())
    return absl::DataLossError(
        absl::StrCat(path, ": ", reader.status().message()));
  known = std::make_unique<ContainerReader>(*std::move(reader));
  return known.get();
}

}  // namespace ferrite::proto
