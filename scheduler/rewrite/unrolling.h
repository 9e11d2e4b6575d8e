// Writes short loops out, point by point, so that a nest becomes pointwise.

#ifndef FERRITE_SCHEDULER_REWRITE_UNROLLING_H_
#define FERRITE_SCHEDULER_REWRITE_UNROLLING_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// The window of a pool or of a depthwise convolution is too small to share
// among lanes or threads. Written out, its sums need no accumulators in memory:
//
//   loops [100] reducing [2]      loops [100]
//     v0 = load b0[i0 + i1]         v0 = load b0[i0]
//     v1 = reduce_max v0            v1 = load b0[i0 + 1]
//     v2 = result 0 of v1           v2 = maximum v0, v1
Pieces UnrollWindow(const Nest& nest, NestProgram& program,
                    const ScheduleContext& context);

// On a GPU, a small reduction over a few points waits longer for its threads to
// meet than one thread takes over all of them.
Pieces UnrollSmall(const Nest& nest, NestProgram& program,
                   const ScheduleContext& context);

// A loop over two or four interleaved channels becomes accesses that the thread
// of a warp joins in its registers, where a tile would transpose them; see
// kernel/coalescing.h.
Pieces UnrollChannels(const Nest& nest, NestProgram& program,
                      const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_UNROLLING_H_
