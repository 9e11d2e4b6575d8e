// What a caller can tell the JIT.

#ifndef FERRITE_RUNTIME_COMPILE_OPTIONS_H_
#define FERRITE_RUNTIME_COMPILE_OPTIONS_H_

#include <optional>
#include <string>

#include "absl/time/time.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/runtime/interrupt.h"
#include "ferrite/runtime/tier.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

struct CompileOptions {
  Device device = Device::kCpu;
  int device_index = 0;  // which GPU
  ScheduleOptions schedule;

  // If empty, FERRITE_CACHE_DIR, or else a folder in TEST_TMPDIR,
  // XDG_CACHE_HOME or ~/.cache.
  std::string cache_dir;
  // Where to record calls for `ferrite replay`. If absent, FERRITE_DUMP_DIR. If
  // empty, nothing is recorded.
  std::optional<std::string> dump_dir;
  // Is not asked once the compilation has returned.
  Interrupt interrupt;

  // The rest is for CPUs. The default is the host's best instruction set.
  std::optional<cpu::Isa> isa;
  // If absent, FERRITE_TIER, or else kAuto.
  std::optional<Tier> tier;
  // The name or path of GCC or Clang. If empty, FERRITE_CXX, or else the first
  // of c++, g++ and clang++ on the PATH.
  std::string compiler;
  // For each run of the compiler.
  absl::Duration compiler_timeout = absl::Minutes(10);
};

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_COMPILE_OPTIONS_H_
