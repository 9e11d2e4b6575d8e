// Chooses the form and the tiles of a template on a GPU.
//
// Shared memory holds `steps` pieces of the operands. Each 64 rows have a group
// of four warps, except in a pipelined product, where two groups have them all.
// A pipelined block has one more group, which fetches the operands.

#ifndef FERRITE_SCHEDULER_GPU_TEMPLATE_TILING_H_
#define FERRITE_SCHEDULER_GPU_TEMPLATE_TILING_H_

#include <cstdint>

#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/template_problem.h"

namespace ferrite {

// All of these take a kernel that has its loops and slots.
TemplateTiling TileGpuTemplate(const Kernel& kernel,
                               const ScheduleContext& context);

// Into how many equal parts a product with few tiles should cut its depth.
int64_t PartsOfDepth(const Kernel& kernel, const ScheduleContext& context);

// About the time for a product's multiplications alone.
double LeastGpuMicroseconds(const Kernel& kernel,
                            const ScheduleContext& context);

// The features for which tiles of queries and keys have room.
int64_t PaddedFeatures(const Kernel& kernel);

// How many tiles of queries a block of attention holds.
int QueryStages(const Kernel& kernel, const Tiling& tiling);

// The shared memory of a block.
int TemplateSharedBytes(const Kernel& kernel, const Tiling& tiling);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_TEMPLATE_TILING_H_
