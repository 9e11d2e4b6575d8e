#include "ferrite/ir/file_io.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/reserve.h"

namespace ferrite {
namespace {

absl::Status SystemError(std::string_view path, std::string_view verb) {
  const int cause = errno;
  return absl::ErrnoToStatus(cause, absl::StrCat(path, ": cannot ", verb));
}

}  // namespace

absl::StatusOr<std::string> ReadFile(std::string_view path) {
  std::FILE* file = std::fopen(std::string(path).c_str(), "rbe");
  if (file == nullptr) return SystemError(path, "read");
  const absl::Cleanup close = [file] { std::fclose(file); };
  std::string contents;
  // Only a first guess: a pipe has no size, and a file may grow.
  struct stat info = {};
  fstat(fileno(file), &info);
  std::array<char, 1 << 16> chunk{};
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file)) {
    const size_t size = std::max<size_t>(info.st_size, contents.size() + count);
    if (!TryToReserve(contents, size)) {
      return absl::ResourceExhaustedError(
          absl::StrCat(path, ": there is not enough memory to read it"));
    }
    contents.append(chunk.data(), count);
  }
  if (std::ferror(file) != 0) return SystemError(path, "read");
  return contents;
}

absl::Status WriteFile(std::string_view path, std::string_view contents) {
  std::FILE* file = std::fopen(std::string(path).c_str(), "wbe");
  if (file == nullptr) return SystemError(path, "write");
  const size_t count = std::fwrite(contents.data(), 1, contents.size(), file);
  if (std::fclose(file) != 0 || count != contents.size()) {
    return SystemError(path, "write");
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(std::string_view path, std::string_view contents) {
  // No other thread, of this process or another, has the same number.
  const std::string draft =
      absl::StrCat(path, ".", syscall(SYS_gettid), ".partial");
  absl::Status status = WriteFile(draft, contents);
  if (status.ok() &&
      std::rename(draft.c_str(), std::string(path).c_str()) != 0) {
    status = SystemError(path, "write");
  }
  if (!status.ok()) std::remove(draft.c_str());
  return status;
}

}  // namespace ferrite
