// A file's bytes, read where they lie, so that weights need no second copy on
// their way to a device.

#ifndef FERRITE_IR_MAPPED_FILE_H_
#define FERRITE_IR_MAPPED_FILE_H_

#include <sys/stat.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ferrite {

class MappedFile {
 public:
  // Refuses a Git LFS pointer. An error names the path and the system's cause.
  static absl::StatusOr<std::shared_ptr<const MappedFile>> Open(
      std::string_view path);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::string& path() const { return path_; }
  std::string_view bytes() const { return bytes_; }

  // Lets the pages of `part` leave the process until they are next read.
  void Evict(std::string_view part) const;

  // Fails if the file has been written over, which changes the bytes. To
  // replace it by another, or to delete it, does not.
  absl::Status CheckUnchanged() const;

 private:
  MappedFile() = default;

  std::string path_;  // absolute
  struct stat opened_ = {};
  std::string_view bytes_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_MAPPED_FILE_H_
