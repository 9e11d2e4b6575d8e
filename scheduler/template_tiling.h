// Cuts a template's loops into tiles.
//
// A tile is `cross_tile` rows by `vector_tile` columns of one matrix of the
// batch, and takes `depth_tile` steps along the depth at a time. Attention's
// tiles have all columns.

#ifndef FERRITE_SCHEDULER_TEMPLATE_TILING_H_
#define FERRITE_SCHEDULER_TEMPLATE_TILING_H_

#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/template_problem.h"

namespace ferrite {

// `kernel` has its loops and slots.
TemplateTiling TileTemplate(const Kernel& kernel,
                            const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TEMPLATE_TILING_H_
