// The limits of a GPU that both the scheduler and the generator must respect.

#ifndef FERRITE_SCHEDULER_PLAN_GPU_LIMITS_H_
#define FERRITE_SCHEDULER_PLAN_GPU_LIMITS_H_

#include <cstdint>

namespace ferrite {

inline constexpr int64_t kGpuWarp = 32;
inline constexpr int64_t kGpuMaxBlock = 1024;

// The rows of a GEMM's tile that a warpgroup has.
inline constexpr int64_t kWarpgroupRows = 64;

// The most shared memory that a block spends on transposed accesses.
inline constexpr int kGpuTransposeBytes = 48 << 10;

// The shared memory that even the largest cache of rows leaves for reductions.
inline constexpr int kGpuExchangeBytes = 7 << 10;

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_GPU_LIMITS_H_
