// What environment variables say.

#ifndef FERRITE_RUNTIME_ENVIRONMENT_H_
#define FERRITE_RUNTIME_ENVIRONMENT_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace ferrite {

// A variable that is empty counts as unset.
struct Environment {
  static Environment Read();

  // FERRITE_CACHE_MB in bytes, or else 2 GiB.
  absl::StatusOr<int64_t> CacheBytes() const;

  // FERRITE_CACHE_DIR; or else "ferrite" in TEST_TMPDIR, so that a Bazel test
  // leaves nothing behind, or in XDG_CACHE_HOME or ~/.cache; or else empty.
  std::string cache_dir;
  std::string temporary_dir;  // TMPDIR, or else /tmp
  std::string cache_mb;       // FERRITE_CACHE_MB
  std::string compiler;       // FERRITE_CXX
  std::string tier;           // FERRITE_TIER, or else "auto"
  std::string path;           // PATH
  std::string cuda_home;      // CUDA_HOME
  std::string dump_dir;       // FERRITE_DUMP_DIR
};

// As in core/thread_count.h.
absl::StatusOr<int> DefaultThreads();

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_ENVIRONMENT_H_
