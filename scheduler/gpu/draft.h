// A GPU tiling in the making, and what the rules for each arrangement share.

#ifndef FERRITE_SCHEDULER_GPU_DRAFT_H_
#define FERRITE_SCHEDULER_GPU_DRAFT_H_

#include <cstdint>
#include <vector>

#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

inline constexpr int64_t kGpuBlock = 256;

// What a thread should have in flight. Memory is saturated by about 32 KiB to a
// multiprocessor, where only some of the threads are waiting at any time.
inline constexpr int64_t kGpuBatchBytes = 64;
inline constexpr int64_t kGpuMaxSteps = 16;

struct GpuDraft {
  GpuDraft(const TilingRequest& asked, const Target& machine);

  bool IsRowWise() const;
  int64_t MachineThreads() const;
  int64_t BlockThreads() const;
  bool IsOneBatch() const;
  int64_t LoopVectors() const;
  int64_t ParallelVectors() const;
  int64_t RowVectors() const;
  // The widest vectors that let each heavy access be aligned, perhaps by
  // peeling, or be made of aligned chunks, so that a warp uses all of every
  // sector that it touches.
  void ChooseLanes(bool may_peel);
  // At each point, leaving out what comes from a cache.
  int64_t LoadedBytes() const;
  // The steps that put kGpuBatchBytes in flight.
  int64_t BatchSteps() const;
  int64_t AffordableSteps() const;
  // The longest batch whose kept values fit in registers.
  int64_t RegisterSteps() const;

  const TilingRequest& request;
  const Target& target;
  // At the hints: the vector loop's extent, and the points of the parallel and
  // of the reduced loops.
  const int64_t extent;
  const int64_t rows;
  const int64_t row_points;
  // The accesses that account for most of the traffic.
  std::vector<const AccessSummary*> heavy;
  double bytes = 0;
  int transposed_bytes = 0;  // at each point
  GpuTiling tiling;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_DRAFT_H_
