#include "ferrite/runtime/jit/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ferrite/ir/file_io.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/runtime/jit/eviction.h"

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
  return folder;
}

bool HasRoom(const fs::path& folder) {
  constexpr uintmax_t kEnoughBytes = 256 << 20;  // for a precompiled header
  std::error_code unknown;  // which reads as the largest number
  return access(folder.c_str(), R_OK | W_OK | X_OK) == 0 &&
         fs::space(folder, unknown).available >= kEnoughBytes;
}

// Covers the key, so that an entry under another's name counts as damaged.
std::string Checksum(std::string_view key, std::string_view bytes) {
  return Digest(absl::StrCat(Digest(bytes), key));
}

std::optional<std::string> LoadEntry(const fs::path& folder,
                                     std::string_view key) {
  const fs::path entry = folder / key;
  MarkUsed(entry);
  absl::StatusOr<std::string> file = ReadFile(entry.native());
  if (!file.ok() || file->size() < kDigestLength) return std::nullopt;
  const size_t length = file->size() - kDigestLength;
  if (!file->ends_with(
          Checksum(key, std::string_view(*file).substr(0, length))))
    return std::nullopt;
  file->resize(length);
  return *std::move(file);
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
  FERRITE_ASSIGN_OR_RETURN(const int64_t limit, environment.CacheBytes());
  const absl::StatusOr<fs::path> wanted =
      MakePrivateFolder(parent.empty() ? environment.cache_dir : parent);
  if (wanted.ok() && HasRoom(*wanted)) return Cache({*wanted}, limit);
  const absl::StatusOr<fs::path> spare =
      MakePrivateFolder(environment.temporary_dir);
  if (wanted.ok() && spare.ok()) {
    const bool spare_is_better =
        HasRoom(*spare) || access(wanted->c_str(), W_OK) != 0;
    return spare_is_better ? Cache({*spare, *wanted}, limit)
                           : Cache({*wanted, *spare}, limit);
  }
  if (wanted.ok() || spare.ok())
    return Cache({wanted.ok() ? *wanted : *spare}, limit);
  return absl::UnavailableError(absl::StrCat(
      "there is nowhere to keep compiled kernels (", wanted.status().message(),
      "; ", spare.status().message(), "); set FERRITE_CACHE_DIR"));
}

std::optional<std::string> Cache::Load(std::string_view key) const {
  for (const fs::path& folder : folders_) {
    if (auto bytes = LoadEntry(folder, key)) return bytes;
  }
  return std::nullopt;
}

std::optional<fs::path> Cache::FindFile(std::string_view key) const {
  for (const fs::path& folder : folders_) {
    if (LoadEntry(folder, key)) return folder / key;
  }
  return std::nullopt;
}

// There is no fsync: the checksum finds what a power cut leaves half written.
absl::Status Cache::Store(std::string_view key, std::string_view bytes) const {
  FERRITE_ASSIGN_OR_RETURN(const ScratchFolder scratch,
                           ScratchFolder::Create(folder()));
  const fs::path draft = scratch.path() / key;
  FERRITE_RETURN_IF_ERROR(
      WriteFile(draft.native(), absl::StrCat(bytes, Checksum(key, bytes))));
  const fs::path entry = folder() / key;
  if (std::rename(draft.c_str(), entry.c_str()) != 0) {
    return SystemError("create", entry);
  }
  Charge(bytes.size() + kDigestLength);
  return absl::OkStatus();
}

void Cache::Charge(int64_t bytes) const { MakeRoom(folder(), bytes, limit_); }

// The system frees the lock of a process that dies.
absl::Status Cache::WithLock(std::string_view name,
                             absl::FunctionRef<absl::Status()> action,
                             absl::FunctionRef<absl::Status()> on_wait) const {
  const fs::path path = folder() / absl::StrCat(name, ".lock");
  const int file =
      open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return SystemError("create", path);
  const absl::Cleanup release = [file] {
    flock(file, LOCK_UN);  // Closing is not enough if another thread forked.
    close(file);
  };
  while (flock(file, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemError("lock", path);
    FERRITE_RETURN_IF_ERROR(on_wait());
    absl::SleepFor(absl::Milliseconds(2));
  }
  return action();
}

}  // namespace ferrite::jit
