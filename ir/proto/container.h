// The framing of .firb files and dumps: a preamble, a header, and aligned
// blobs. It does not look inside the header.

#ifndef FERRITE_IR_PROTO_CONTAINER_H_
#define FERRITE_IR_PROTO_CONTAINER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/mapped_file.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::proto {

struct FileKind {
  std::string_view extension;
  // Eight bytes. A high bit and line ends show up a transfer in text mode.
  std::string_view signature;
  // Rises whenever an older reader would misread a newer file.
  uint32_t version = 0;
};

inline constexpr FileKind kGraphFile = {".firb", "\211FIRB\r\n\n", 3};

// Every blob starts at a multiple of this many bytes into the file.
inline constexpr uint64_t kBlobAlignment = 64;

// What a header records in order to find a blob again.
struct BlobLocation {
  uint64_t offset = 0;  // from the first blob
  uint64_t size = 0;
  uint32_t crc32c = 0;
  std::string file;  // the name of a neighbour that holds it, if one does
};

// The error for a file whose content makes no sense.
absl::Status Corrupt(std::string_view cause);

class ContainerWriter {
 public:
  // Given a tensor and its checksum, says where a neighbouring file has it.
  using Finder =
      std::function<std::optional<BlobLocation>(const Tensor&, uint32_t)>;

  explicit ContainerWriter(Finder find = nullptr) : find_(std::move(find)) {}

  // `tensor` must stay valid until the container is written.
  BlobLocation AddBlob(const Tensor& tensor);

  void Write(const FileKind& kind, std::string_view header,
             ByteSink sink) const;

 private:
  Finder find_;
  std::vector<const Tensor*> blobs_;
  uint64_t end_ = 0;  // of the last blob
};

class ContainerReader {
 public:
  // Checks the preamble and the header's checksum. If `bytes` are those of a
  // mapped `file`, tensors are borrowed from it and from its neighbours.
  static absl::StatusOr<ContainerReader> Open(
      const FileKind& kind, std::string_view bytes,
      std::shared_ptr<const MappedFile> file = nullptr);

  std::string_view header() const { return header_; }

  // Checks the blob's bounds, size and checksum. `what` names it in errors.
  absl::StatusOr<Tensor> ReadBlob(const BlobLocation& location, DType dtype,
                                  std::vector<int64_t> shape,
                                  std::string_view what);

 private:
  ContainerReader() = default;

  absl::StatusOr<ContainerReader*> Neighbour(const std::string& name);

  FileKind kind_;
  std::shared_ptr<const MappedFile> file_;
  std::string_view header_;
  std::string_view blobs_;
  std::map<std::string, std::unique_ptr<ContainerReader>> neighbours_;
};

}  // namespace ferrite::proto

#endif  // FERRITE_IR_PROTO_CONTAINER_H_
