// Moves arithmetic on floats of 8 and 16 bits to f32, and so settles where
// values are rounded before anything is fused. With x of type f16,
//
//   a = add(x, x)           w = cast(x, f32)
//   b = mul(a, 0.1)   =>    a = add(w, w)
//   return b                b = mul(a, 0.1)
//                           return cast(b, f16)
//
// A chain of arithmetic is not rounded on the way, even where it passes through
// a view, select, pad, concat or gather. A value is rounded where a small error
// could become a large one or the user asked for it: before a cast, a bitcast,
// an output, a comparison, an arg-reduction or a discontinuous operation.
// What a cast or a dot takes is rounded for its other users too, so that it
// need not be stored twice. Elements that are only moved keep every bit.
//
// Afterwards the 16-bit floats occur only in inputs, constants, splats, casts,
// bitcasts and the operations that move data. Dead code is left behind.

#ifndef FERRITE_IR_PASSES_WIDEN_H_
#define FERRITE_IR_PASSES_WIDEN_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Precondition: `graph` is verified and has no composites.
absl::StatusOr<Graph> Widen(Graph graph);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_WIDEN_H_
