// The folder in which compiled kernels are kept between runs.

#ifndef FERRITE_RUNTIME_JIT_CACHE_H_
#define FERRITE_RUNTIME_JIT_CACHE_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ferrite::jit {

// A folder that is deleted, with its contents, when this is.
class ScratchFolder {
 public:
  static absl::StatusOr<ScratchFolder> Create(
      const std::filesystem::path& parent);

  ScratchFolder(ScratchFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})) {}
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit ScratchFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

// Maps keys, which are file names, to bytes. Any number of threads and
// processes may use one folder at once. eviction.h says how it stays bounded.
class Cache {
 public:
  // Uses a folder within `parent` that only this user can enter, since what is
  // kept there gets executed. An empty `parent` means the environment's. If
  // that is read-only or nearly full, new entries go to one in the temporary
  // folder.
  static absl::StatusOr<Cache> Open(const std::string& parent);

  // Where entries are stored: an absolute path.
  const std::filesystem::path& folder() const { return folders_.front(); }

  // Each gives nothing if the entry is missing or damaged. Its file holds its
  // bytes and then a checksum; a loader of ELF ignores that.
  std::optional<std::string> Load(std::string_view key) const;
  std::optional<std::filesystem::path> FindFile(std::string_view key) const;

  // Readers see all of the entry or none. It is the file `folder() / key`.
  absl::Status Store(std::string_view key, std::string_view bytes) const;

  // Counts what was written beside an entry, under its key and a suffix.
  void Charge(int64_t bytes) const;

  // Runs `action` while no other thread or process has the lock `name`. Until
  // then it calls `on_wait` every few milliseconds, and stops at its error.
  absl::Status WithLock(std::string_view name,
                        absl::FunctionRef<absl::Status()> action,
                        absl::FunctionRef<absl::Status()> on_wait) const;

 private:
  Cache(std::vector<std::filesystem::path> folders, int64_t limit)
      : folders_(std::move(folders)), limit_(limit) {}

  std::vector<std::filesystem::path>
      folders_;    // all but the first are only read
  int64_t limit_;  // in bytes
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_CACHE_H_
