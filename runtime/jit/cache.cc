#include "ferrite/runtime/jit/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/digest.h"

namespace ferrite::jit {
namespace {

namespace fs = std::filesystem;

absl::Status SystemError(std::string_view action, const fs::path& path) {
  const int number = errno;
  return absl::ErrnoToStatus(
      number, absl::StrCat("cannot ", action, " ", path.native()));
}

absl::StatusOr<fs::path> MakePrivateFolder(const fs::path& parent) {
  if (parent.empty()) return absl::NotFoundError("there is no home folder");
  std::error_code ignored;  // A failure shows in the calls that follow.
  fs::create_directories(parent, ignored);
  fs::path folder =
      fs::absolute(parent, ignored) / absl::StrCat("ferrite-", geteuid());
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return SystemError("create", folder);
  }
  struct stat info = {};
  if (lstat(folder.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) ||
      info.st_uid != geteuid() || (info.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return absl::PermissionDeniedError(absl::StrCat(
        folder.native(), " is not a folder that is private to this user"));
  }
  if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0) {
    return SystemError("write to", folder);
  }
  return folder;
}

// Covers the key, so that an entry under another's name counts as damaged.
std::string Checksum(std::string_view key, std::string_view bytes) {
  return Digest(absl::StrCat(Digest(bytes), key));
}

}  // namespace

absl::StatusOr<ScratchFolder> ScratchFolder::Create(const fs::path& parent) {
  std::string path = parent / "scratch-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    return SystemError("create a folder in", parent);
  }
  return ScratchFolder(path);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

absl::StatusOr<Cache> Cache::Open(const std::string& parent) {
  const Environment environment = Environment::Read();
  const absl::StatusOr<fs::path> wanted =
      MakePrivateFolder(parent.empty() ? environment.cache_dir : parent);
  if (wanted.ok()) return Cache(*wanted);
  const absl::StatusOr<fs::path> fallback =
      MakePrivateFolder(environment.temporary_dir);
  if (fallback.ok()) return Cache(*fallback);
  return absl::UnavailableError(absl::StrCat(
      "there is nowhere to keep compiled kernels (", wanted.status().message(),
      "; ", fallback.status().message(), "); set FERRITE_CACHE_DIR"));
}

std::optional<std::string> Cache::Load(std::string_view key) const {
  const absl::StatusOr<std::string> file = ReadFile((folder_ / key).native());
  if (!file.ok() || file->size() < kDigestLength) return std::nullopt;
  std::string bytes = file->substr(0, file->size() - kDigestLength);
  if (!file->ends_with(Checksum(key, bytes))) return std::nullopt;
  return bytes;
}

// There is no fsync: the checksum finds what a power cut leaves half written.
absl::Status Cache::Store(std::string_view key, std::string_view bytes) const {
  FERRITE_ASSIGN_OR_RETURN(const ScratchFolder scratch,
                           ScratchFolder::Create(folder_));
  const fs::path draft = scratch.path() / key;
  FERRITE_RETURN_IF_ERROR(
      WriteFile(draft.native(), absl::StrCat(bytes, Checksum(key, bytes))));
  const fs::path entry = folder_ / key;
  if (std::rename(draft.c_str(), entry.c_str()) != 0) {
    return SystemError("create", entry);
  }
  return absl::OkStatus();
}

// The system frees the lock of a process that dies.
absl::Status Cache::WithLock(std::string_view name,
                             absl::FunctionRef<absl::Status()> action) const {
  const fs::path path = folder_ / absl::StrCat(name, ".lock");
  const int file =
      open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return SystemError("create", path);
  const absl::Cleanup release = [file] {
    flock(file, LOCK_UN);  // Closing is not enough if another thread forked.
    close(file);
  };
  while (flock(file, LOCK_EX) != 0) {
    if (errno != EINTR) return SystemError("lock", path);
  }
  return action();
}

}  // namespace ferrite::jit
