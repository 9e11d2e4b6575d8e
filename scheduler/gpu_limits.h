// The limits of a GPU that both the tiling and the generator must respect.

#ifndef FERRITE_SCHEDULER_GPU_LIMITS_H_
#define FERRITE_SCHEDULER_GPU_LIMITS_H_

#include <cstdint>

#include "ferrite/scheduler/target.h"

namespace ferrite {

inline constexpr int64_t kGpuWarp = 32;
inline constexpr int64_t kGpuMaxBlock = 1024;
// The rows of a template's tile that a group of four warps has.
inline constexpr int64_t kGpuGroupRows = 64;

// The most shared memory that a block spends on transposed accesses.
inline constexpr int kGpuTransposeBytes = 48 << 10;

// The shared memory that even the largest stash leaves for reductions.
inline constexpr int kGpuExchangeBytes = 7 << 10;

// The shared memory that a block may have.
inline int GpuSharedBytes(const Target& target) {
  const int capability = target.compute_capability;
  return (capability == 90 || capability == 100 ? 227
          : capability == 80                    ? 163
                                                : 99)
         << 10;
}

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_LIMITS_H_
