// Cuts a template's loops into tiles.
//
// A tile is `cross_tile` rows by `vector_tile` columns of one matrix of the
// batch, and takes `depth_tile` steps along the depth at a time. Attention's
// tiles have all columns. On a GPU, each 64 rows have a group of four warps,
// and shared memory holds `steps` such pieces of the operands.

#ifndef FERRITE_SCHEDULER_TEMPLATE_TILING_H_
#define FERRITE_SCHEDULER_TEMPLATE_TILING_H_

#include <cstdint>

#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"

namespace ferrite {

struct TemplateTiling {
  Tiling tiling;
  double cycles = 0;  // an estimate, for comparing ways to do one product
};

// `kernel` has its loops and slots.
TemplateTiling TileTemplate(const Kernel& kernel,
                            const ScheduleContext& context);

// The features for which a GPU's tiles of queries and keys have room.
int64_t PaddedFeatures(const Kernel& kernel);

// The shared memory of a GPU's block.
int TemplateSharedBytes(const Kernel& kernel);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TEMPLATE_TILING_H_
