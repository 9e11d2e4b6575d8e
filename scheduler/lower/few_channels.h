// Rewrites of the graph for convolutions whose images have few channels, as a
// network's first has three.

#ifndef FERRITE_SCHEDULER_LOWER_FEW_CHANNELS_H_
#define FERRITE_SCHEDULER_LOWER_FEW_CHANNELS_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/context.h"

namespace ferrite {

// On a CPU such an image is stored with its padding. It stays in 8 bits if it
// is padded before it is dequantised:
//
//   pad((q - zero) * scale, 0)      becomes      (pad(q, zero) - zero) * scale
//
// A GPU copies whole vectors of channels to its tensor cores. So the image and
// the weights get channels of zeros, up to a multiple of that. Most often
// they first take in a row of taps: see window_rows.h.
absl::StatusOr<Graph> PadFewChannels(Graph graph,
                                     const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_FEW_CHANNELS_H_
