// Writes short loops out, point by point, so that a nest becomes pointwise.
//
// The window of a pool or of a depthwise convolution is too small to share
// among lanes or threads, and its sums then need no accumulators in memory. A
// loop over interleaved channels becomes accesses that a GPU's thread joins in
// its registers; see coalescing.h.

#ifndef FERRITE_SCHEDULER_UNROLLING_H_
#define FERRITE_SCHEDULER_UNROLLING_H_

#include <optional>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"

namespace ferrite {

// `nest` without its reduced loops, if they are such a window.
std::optional<Nest> UnrollWindow(const Nest& nest,
                                 const ScheduleContext& context);

// `arranged` without its cross loop, if that runs over interleaved channels.
std::optional<ArrangedNest> UnrollChannels(const ArrangedNest& arranged,
                                           const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_UNROLLING_H_
