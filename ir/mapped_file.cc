#include "ferrite/ir/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {

absl::StatusOr<std::shared_ptr<const MappedFile>> MappedFile::Open(
    std::string_view path) {
  const auto failure = [&](int cause) {
    return absl::ErrnoToStatus(cause, absl::StrCat(path, ": cannot read"));
  };
  std::shared_ptr<MappedFile> file(new MappedFile);
  std::error_code ignored;
  file->path_ = std::filesystem::absolute(path, ignored);
  // A pipe would wait for its writer.
  const int descriptor =
      open(file->path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return failure(errno);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct stat& info = file->opened_;
  if (fstat(descriptor, &info) != 0) return failure(errno);
  if (S_ISDIR(info.st_mode)) return failure(EISDIR);
  if (!S_ISREG(info.st_mode)) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, ": cannot read: it is not a regular file"));
  }
  if (info.st_size == 0) return file;
  void* start =
      mmap(nullptr, info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) return failure(errno);
  file->bytes_ = {static_cast<char*>(start), static_cast<size_t>(info.st_size)};
  FERRITE_RETURN_IF_ERROR(RefuseLfsPointer(path, file->bytes_));
  return file;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::Evict(std::string_view part) const {
  const uintptr_t ahead =
      reinterpret_cast<uintptr_t>(part.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(part.data()) - ahead, ahead + part.size(),
          MADV_DONTNEED);
}

absl::Status MappedFile::CheckUnchanged() const {
  const auto identity = [](const struct stat& info) {
    return std::tuple(info.st_dev, info.st_ino);
  };
  const auto version = [](const struct stat& info) {
    return std::tuple(info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
  };
  struct stat now = {};
  if (stat(path_.c_str(), &now) != 0 || identity(now) != identity(opened_) ||
      version(now) == version(opened_))
    return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      path_, ": the file was written over while its tensors were in use"));
}

}  // namespace ferrite
