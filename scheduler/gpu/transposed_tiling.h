// Tiles a GPU kernel some of whose accesses are transposed in shared memory.

#ifndef FERRITE_SCHEDULER_GPU_TRANSPOSED_TILING_H_
#define FERRITE_SCHEDULER_GPU_TRANSPOSED_TILING_H_

#include "ferrite/scheduler/gpu/draft.h"

namespace ferrite {

// Returns false if there is no depth loop, or too little for a block to do.
bool TileCube(GpuDraft& draft);

// Returns false if the loops are too short to give a block enough to do.
bool TileCrossed(GpuDraft& draft);

// Returns false if there are too few rows, or they do not fit.
bool TileCrossedColumns(GpuDraft& draft);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_TRANSPOSED_TILING_H_
