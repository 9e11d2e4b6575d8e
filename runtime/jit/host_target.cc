#include "ferrite/runtime/jit/host_target.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::jit {
namespace {

// The number at the start of a file that describes a cache, or 0. The C library
// knows these too, but on AMD processors it adds up caches that no core shares.
int64_t CacheProperty(int cache, const char* name) {
  std::ifstream file(absl::StrCat("/sys/devices/system/cpu/cpu0/cache/index",
                                  cache, "/", name));
  int64_t value = 0;
  file >> value;
  return value;
}

}  // namespace

Target HostTarget(int vector_bytes) {
  const int cores = std::max<int>(1, sysconf(_SC_NPROCESSORS_ONLN));
  Target target = Target::Cpu(cores, vector_bytes);
  // They are listed from the nearest.
  for (int cache = 0;; ++cache) {
    const int64_t level = CacheProperty(cache, "level");
    if (level == 0) break;
    const int64_t bytes = CacheProperty(cache, "size") << 10;
    if (bytes <= 0) continue;
    if (level == 2) target.on_chip_bytes = bytes;
    if (level >= 2) target.cache_bytes = bytes;
  }
  return target;
}

}  // namespace ferrite::jit
