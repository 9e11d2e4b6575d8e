// The folder in which compiled kernels are kept between runs.

#ifndef FERRITE_RUNTIME_JIT_CACHE_H_
#define FERRITE_RUNTIME_JIT_CACHE_H_

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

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
// processes may use one folder at once.
class Cache {
 public:
  // Uses a folder within `parent` that only this user can enter, since what is
  // kept there gets executed. An empty `parent` means the environment's. If
  // that will not do, it uses one in the temporary folder.
  static absl::StatusOr<Cache> Open(const std::string& parent);

  // An absolute path.
  const std::filesystem::path& folder() const { return folder_; }

  // Nothing if the entry is missing or damaged.
  std::optional<std::string> Load(std::string_view key) const;

  // Readers see all of the entry or none. It is the file `folder() / key`,
  // which holds `bytes` and then a checksum; a loader of ELF ignores that.
  absl::Status Store(std::string_view key, std::string_view bytes) const;

  // Runs `action` while no other thread or process has the lock `name`.
  absl::Status WithLock(std::string_view name,
                        absl::FunctionRef<absl::Status()> action) const;

 private:
  explicit Cache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path folder_;
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_CACHE_H_
