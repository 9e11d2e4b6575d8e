// The framing of .firb files and dumps: a preamble, a header, and aligned
// blobs. It does not look inside the header.

#ifndef FERRITE_IR_PROTO_CONTAINER_H_
#define FERRITE_IR_PROTO_CONTAINER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ferrite::proto {

struct FileKind {
  std::string_view extension;
  // Eight bytes. A high bit and line ends show up a transfer in text mode.
  std::string_view signature;
  // Rises whenever an older reader would misread a newer file.
  uint32_t version = 0;
};

inline constexpr FileKind kGraphFile = {".firb", "\211FIRB\r\n\n", 1};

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

  std::string Finish(const FileKind& kind, std::string_view header) const;

 private:
  std::vector<std::string_view> blobs_;
  uint64_t end_ = 0;  // of the last blob
};

class ContainerReader {
 public:
  // Checks the preamble and the header's checksum. All views point into `file`.
  static absl::StatusOr<ContainerReader> Open(const FileKind& kind,
                                              std::string_view file);

  std::string_view header() const { return header_; }

  // Checks the blob's bounds and checksum. `what` names it in errors.
  absl::StatusOr<std::string_view> Blob(const BlobLocation& location,
                                        std::string_view what) const;

 private:
  ContainerReader() = default;

  std::string_view header_;
  std::string_view blobs_;
};

}  // namespace ferrite::proto

#endif  // FERRITE_IR_PROTO_CONTAINER_H_
