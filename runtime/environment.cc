#include "ferrite/runtime/environment.h"

#include <cstdint>
#include <cstdlib>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/core/thread_count.h"
#include "ferrite/runtime/core/thread_pool.h"
#include "ferrite/runtime/status.h"

namespace ferrite {
namespace {

std::string Variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::string CacheDir() {
  constexpr struct {
    const char* variable;
    const char* suffix;
  } kPlaces[] = {{"FERRITE_CACHE_DIR", ""},
                 {"TEST_TMPDIR", "/ferrite"},
                 {"XDG_CACHE_HOME", "/ferrite"},
                 {"HOME", "/.cache/ferrite"}};
  for (const auto& [variable, suffix] : kPlaces) {
    if (std::string base = Variable(variable); !base.empty()) {
      return base + suffix;
    }
  }
  return "";
}

}  // namespace

Environment Environment::Read() {
  return {.cache_dir = CacheDir(),
          .temporary_dir = Variable("TMPDIR", "/tmp"),
          .cache_mb = Variable("FERRITE_CACHE_MB"),
          .compiler = Variable("FERRITE_CXX"),
          .tier = Variable("FERRITE_TIER", "auto"),
          .path = Variable("PATH", "/usr/bin:/bin"),
          .cuda_home = Variable("CUDA_HOME"),
          .dump_dir = Variable("FERRITE_DUMP_DIR")};
}

absl::StatusOr<int64_t> Environment::CacheBytes() const {
  int megabytes = 2048;
  if (cache_mb.empty() ||
      (absl::SimpleAtoi(cache_mb, &megabytes) && megabytes > 0)) {
    return int64_t{megabytes} << 20;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "FERRITE_CACHE_MB must be a positive integer, not \"", cache_mb, "\""));
}

absl::StatusOr<int> DefaultThreads() {
  int threads = 0;
  FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
    return core::DefaultThreads(&threads, error);
  }));
  return threads;
}

}  // namespace ferrite
