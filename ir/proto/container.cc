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

// The high bit and the line ends show up a transfer in text mode.
constexpr std::array kMagic = {'\x89', 'F', 'I', 'R', 'B', '\r', '\n', '\n'};

struct Preamble {
  std::array<char, kMagic.size()> magic = kMagic;
  uint32_t version = kFormatVersion;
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

std::string ContainerWriter::Finish(std::string_view header) const {
  const Preamble preamble{.header_crc32c = Checksum(header),
                          .header_size = header.size()};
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

absl::StatusOr<ContainerReader> ContainerReader::Open(std::string_view file) {
  const std::string_view magic(kMagic.data(), kMagic.size());
  if (!magic.starts_with(file.substr(0, magic.size()))) {
    return absl::InvalidArgumentError(
        "this is not a .firb file: it does not start with the signature");
  }
  Preamble preamble;
  if (file.size() < sizeof preamble) return Truncated("the preamble");
  std::memcpy(&preamble, file.data(), sizeof preamble);
  if (preamble.version == 0) return Corrupt("its format version is 0");
  if (preamble.version > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the file has format version ", preamble.version,
        ", from a newer Ferrite; this one reads up to ", kFormatVersion));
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
    const BlobLocation& location) const {
  if (location.offset > blobs_.size() ||
      location.size > blobs_.size() - location.offset) {
    return Truncated("a constant");
  }
  const std::string_view blob = blobs_.substr(location.offset, location.size);
  if (Checksum(blob) != location.crc32c) {
    return Corrupt("a constant does not match its checksum");
  }
  return blob;
}

}  // namespace ferrite::proto
