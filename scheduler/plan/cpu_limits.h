// The limits of the CPU's templates, which the scheduler's tiles must respect.

#ifndef FERRITE_SCHEDULER_PLAN_CPU_LIMITS_H_
#define FERRITE_SCHEDULER_PLAN_CPU_LIMITS_H_

#include <cstdint>

namespace ferrite {

// The rows that are multiplied, and finished, together.
inline constexpr int64_t kCpuStripRows = 48;

// The most rows in a tile of a thin GEMM.
inline constexpr int64_t kCpuThinRows = 16;

// The most queries that take keys and values as they lie.
inline constexpr int64_t kCpuFewQueries = 8;

// The most elements in a run that may be an image's padding.
inline constexpr int64_t kCpuPaddedRun = 512;

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_CPU_LIMITS_H_
