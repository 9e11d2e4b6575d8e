#include "ferrite/ir/proto/container.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/crc/crc32c.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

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

absl::Status Truncated(std::string_view part) {
  return absl::DataLossError(
      absl::StrCat("the file is truncated: it ends within ", part));
}

}  // namespace

absl::Status Corrupt(std::string_view cause) {
  return absl::DataLossError(absl::StrCat("the file is corrupt: ", cause));
}

BlobLocation ContainerWriter::AddBlob(std::string_view bytes) {
  const uint64_t offset = Align(end_);
  end_ = offset + bytes.size();
  blobs_.push_back(bytes);
  return {offset, bytes.size(), Checksum(bytes)};
}

std::string ContainerWriter::Finish(const FileKind& kind,
                                    std::string_view header) const {
  Preamble preamble{.version = kind.version,
                    .header_crc32c = Checksum(header),
                    .header_size = header.size()};
  kind.signature.copy(preamble.signature.data(), preamble.signature.size());
  std::string file;
  file.reserve(Align(sizeof preamble + header.size()) + end_);
  file.append(reinterpret_cast<const char*>(&preamble), sizeof preamble);
  file.append(header);
  for (const std::string_view blob : blobs_) {
    file.resize(Align(file.size()));
    file.append(blob);
  }
  return file;
}

absl::StatusOr<ContainerReader> ContainerReader::Open(const FileKind& kind,
                                                      std::string_view file) {
  if (!kind.signature.starts_with(file.substr(0, kind.signature.size()))) {
    return absl::InvalidArgumentError(
        absl::StrCat("this is not a ", kind.extension,
                     " file: it does not start with the signature"));
  }
  Preamble preamble;
  if (file.size() < sizeof preamble) return Truncated("the preamble");
  std::memcpy(&preamble, file.data(), sizeof preamble);
  if (preamble.version == 0) return Corrupt("its format version is 0");
  if (preamble.version > kind.version) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the file has format version ", preamble.version,
        ", from a newer Ferrite; this one reads up to ", kind.version));
  }

  ContainerReader reader;
  reader.header_ = file.substr(sizeof preamble, preamble.header_size);
  if (reader.header_.size() < preamble.header_size) {
    return Truncated("the header");
  }
  if (Checksum(reader.header_) != preamble.header_crc32c) {
    return Corrupt("the header does not match its checksum");
  }
  reader.blobs_ = file.substr(std::min<uint64_t>(
      Align(sizeof preamble + preamble.header_size), file.size()));
  return reader;
}

absl::StatusOr<std::string_view> ContainerReader::Blob(
    const BlobLocation& location, std::string_view what) const {
  if (location.offset > blobs_.size() ||
      location.size > blobs_.size() - location.offset) {
    return Truncated(what);
  }
  const std::string_view blob = blobs_.substr(location.offset, location.size);
  if (Checksum(blob) != location.crc32c) {
    return Corrupt(absl::StrCat(what, " does not match its checksum"));
  }
  return blob;
}

}  // namespace ferrite::proto
