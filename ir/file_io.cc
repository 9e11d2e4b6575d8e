#include "ferrite/ir/file_io.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/byte_stream.h"
#include "ferrite/ir/reserve.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kOwnerMode = S_IRUSR | S_IWUSR;

constexpr std::string_view kLfsSignature =
    "version https://git-lfs.github.com/spec/";

absl::Status SystemError(std::string_view path, std::string_view verb) {
  const int cause = errno;
  return absl::ErrnoToStatus(cause, absl::StrCat(path, ": cannot ", verb));
}

// The number of the descriptor, if `path` is an entry of /proc/self/fd.
std::optional<int> DescriptorAt(const fs::path& path) {
  std::error_code ignored;
  int number = 0;
  if (absl::SimpleAtoi(path.filename().native(), &number) &&
      fs::equivalent(path.parent_path(), "/proc/self/fd", ignored)) {
    return number;
  }
  return std::nullopt;
}

// Where a chain of symbolic links ends: at a file, a descriptor, or nothing.
fs::path FollowLinks(fs::path path) {
  constexpr int kMostLinks = 40;  // as in the kernel, which reports a cycle
  for (int i = 0; i < kMostLinks && !DescriptorAt(path); ++i) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

// A failure leaves its cause in errno. Only root can give a file away. If the
// group cannot be kept either, its rights must not pass to another.
bool CopyRights(const struct stat& old, int file) {
  const bool keeps_group =
      fchown(file, geteuid() == 0 ? old.st_uid : -1, old.st_gid) == 0;
  return fchmod(file, old.st_mode & ~(keeps_group ? 0 : S_IRWXG)) == 0;
}

// A name beside `target` that no other thread, process or container picks.
fs::path DraftFor(const fs::path& target) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return target.parent_path() / absl::StrCat(".ferrite-", syscall(SYS_gettid),
                                             "-", now.count(), ".partial");
}

absl::Status WriteStream(std::string_view path, std::string_view contents) {
  // To open it again would start a redirected output over.
  const std::optional<int> descriptor = DescriptorAt(FollowLinks(path));
  if (!descriptor) return WriteFile(path, contents);
  return WriteAll(*descriptor, contents) ? absl::OkStatus()
                                         : SystemError(path, "write");
}

}  // namespace

absl::StatusOr<std::string> ReadFile(std::string_view path) {
  FERRITE_ASSIGN_OR_RETURN(std::string contents, ReadFileStart(path, SIZE_MAX));
  FERRITE_RETURN_IF_ERROR(RefuseLfsPointer(path, contents));
  return contents;
}

absl::StatusOr<std::string> ReadFileStart(std::string_view path, size_t count) {
  std::FILE* file = std::fopen(std::string(path).c_str(), "rbe");
  if (file == nullptr) return SystemError(path, "read");
  const absl::Cleanup close = [file] { std::fclose(file); };
  std::string contents;
  // Only a first guess: a pipe has no size, and a file may grow.
  struct stat info = {};
  fstat(fileno(file), &info);
  const size_t guess = std::min<size_t>(info.st_size, count);
  std::array<char, 1 << 16> chunk{};
  while (const size_t size = std::fread(
             chunk.data(), 1, std::min(chunk.size(), count - contents.size()),
             file)) {
    if (!TryToReserve(contents, std::max(guess, contents.size() + size))) {
      return absl::ResourceExhaustedError(
          absl::StrCat(path, ": there is not enough memory to read it"));
    }
    contents.append(chunk.data(), size);
  }
  if (std::ferror(file) != 0) return SystemError(path, "read");
  return contents;
}

absl::Status RefuseLfsPointer(std::string_view path,
                              std::string_view contents) {
  if (!contents.starts_with(kLfsSignature)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(path,
                   ": this is a Git LFS pointer, not the file itself; fetch it "
                   "with 'git lfs pull'"));
}

absl::Status ReplaceFile(std::string_view path, std::string_view contents,
                         Readers readers) {
  return ReplaceFile(path, [&](ByteSink write) { write(contents); }, readers);
}

absl::Status ReplaceFile(std::string_view path, ByteSource contents,
                         Readers readers) {
  if (IsStream(path)) return WriteStream(path, Collect(contents));
  const std::string name(path);
  struct stat old = {};
  const bool exists = stat(name.c_str(), &old) == 0;
  // Renaming would take no notice that the old file is read-only.
  if (exists ? access(name.c_str(), W_OK) != 0 : errno != ENOENT) {
    return SystemError(path, "write");
  }
  if (exists && !S_ISREG(old.st_mode)) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, ": cannot write: it is not a regular file"));
  }
  const bool is_private = readers == Readers::kOwnerOnly;
  const bool inherits = exists && (!is_private || old.st_uid == geteuid());

  const fs::path target = FollowLinks(path);
  const fs::path draft = DraftFor(target);
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        is_private || inherits ? kOwnerMode : DEFFILEMODE);
  if (file < 0) return SystemError(path, "write");
  bool is_whole = true;
  contents([&](std::string_view piece) {
    is_whole = is_whole && WriteAll(file, piece);
  });
  // The old contents may go only once the new ones would survive a power cut.
  const bool is_written = is_whole && (!inherits || CopyRights(old, file)) &&
                          (!exists || fsync(file) == 0);
  if (close(file) == 0 && is_written &&
      std::rename(draft.c_str(), target.c_str()) == 0) {
    return absl::OkStatus();
  }
  const absl::Cleanup discard = [&draft] { unlink(draft.c_str()); };
  return SystemError(path, "write");
}

bool WriteAll(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool IsStream(std::string_view path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  return fs::is_fifo(status) || fs::is_character_file(status) ||
         DescriptorAt(FollowLinks(path)).has_value();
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

}  // namespace ferrite
