// The framing of a .firb file: a preamble, a header, and aligned blobs. It does
// not look inside the header.

#ifndef FERRITE_IR_PROTO_CONTAINER_H_
#define FERRITE_IR_PROTO_CONTAINER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ferrite::proto {

// Rises whenever an older reader would misread a newer file.
inline constexpr uint32_t kFormatVersion = 1;

// Every blob starts at a multiple of this many bytes into the file.
inline constexpr uint64_t kBlobAlignment = 64;

// What a header records in order to find a blob again.
struct BlobLocation {
  uint64_t offset = 0;  // from the first blob
  uint64_t size = 0;
  uint32_t crc32c = 0;
};

// The error for a file whose content makes no sense.
absl::Status Corrupt(std::string_view cause);

class ContainerWriter {
 public:
  // `bytes` must stay valid until Finish.
  BlobLocation AddBlob(std::string_view bytes);

  std::string Finish(std::string_view header) const;

 private:
  std::vector<std::string_view> blobs_;
  uint64_t end_ = 0;  // of the last blob
};

class ContainerReader {
 public:
  // Checks the preamble and the header's checksum. All views point into `file`.
  static absl::StatusOr<ContainerReader> Open(std::string_view file);

  std::string_view header() const { return header_; }

  // Checks the blob's bounds and checksum.
  absl::StatusOr<std::string_view> Blob(const BlobLocation& location) const;

 private:
  ContainerReader() = default;

  std::string_view header_;
  std::string_view blobs_;
};

}  // namespace ferrite::proto

#endif  // FERRITE_IR_PROTO_CONTAINER_H_
