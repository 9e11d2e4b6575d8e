// Pads a quantised image before it is dequantised, not after:
//
//   pad((q - zero) * scale, 0)      becomes      (pad(q, zero) - zero) * scale
//
// An image of a few channels is stored with its padding, and so stays in 8
// bits.

#ifndef FERRITE_SCHEDULER_LOWER_PADDED_CODES_H_
#define FERRITE_SCHEDULER_LOWER_PADDED_CODES_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

absl::StatusOr<Graph> PadCodes(Graph graph);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_PADDED_CODES_H_
