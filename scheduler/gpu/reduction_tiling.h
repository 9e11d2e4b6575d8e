// Shares the rows of a GPU kernel out among threads, blocks and clusters.

#ifndef FERRITE_SCHEDULER_GPU_REDUCTION_TILING_H_
#define FERRITE_SCHEDULER_GPU_REDUCTION_TILING_H_

#include <cstdint>

#include "ferrite/scheduler/gpu/draft.h"

namespace ferrite {

// These two need the lanes to have been chosen.
void TileRows(GpuDraft& draft);
void TileColumns(GpuDraft& draft);

// The threads that a column-wise block would best have side by side.
int64_t ColumnThreads(const GpuDraft& draft);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_REDUCTION_TILING_H_
