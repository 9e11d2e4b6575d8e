#include "ferrite/codegen_gpu/architecture.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::gpu {

Target TargetFor(int compute_capability) {
  const int major = compute_capability / 10;
  const int shared_kibibytes =
      major >= 9 && major <= 11                              ? 227
      : compute_capability == 80 || compute_capability == 87 ? 163
                                                             : 99;
  Target target = Target::Hopper();
  target.shared_bytes = shared_kibibytes << 10;
  target.has_tma = major >= 9;
  if (major < 9) target.cluster_blocks = 1;
  // Later GPUs have other instructions in its place.
  target.has_wgmma = compute_capability == 90;
  return target;
}

std::vector<std::string> CompilerFlags(int compute_capability) {
  return {
      // The suffix unlocks Hopper's own tensor cores.
      absl::StrCat("--gpu-architecture=sm_", compute_capability,
                   compute_capability == 90 ? "a" : ""),
      "--std=c++20",
      "--fmad=false",
      // Lambdas and constants are device code too.
      "--device-as-default-execution-space",
      // Not every kernel reads every loop variable.
      "--diag-suppress=177",
      // The limit belongs to the process, and compilations would race for it.
      "--modify-stack-limit=false",
  };
}

}  // namespace ferrite::gpu
