// Rewrites that change no value:
//
//  - equal nodes are computed once;
//  - casts and views that change nothing go, and two views of a kind merge;
//  - a narrow float that is widened and narrowed again stays as it was;
//  - casts and views of splats, and constants of one element, become splats;
//  - x * 1, x / 1 and x - 0 become x. So does x + 0 on integers, but not on
//    floats, where it takes -0.0 to 0.0;
//  - division by a power of two becomes multiplication;
//  - a select with a constant condition becomes the operand it picks.
//
// Dead code is left behind.

#ifndef FERRITE_IR_PASSES_SIMPLIFY_H_
#define FERRITE_IR_PASSES_SIMPLIFY_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Precondition: `graph` is verified and widened. Before that, a cast of f16 to
// f16 still has the effect of rounding.
absl::StatusOr<Graph> Simplify(Graph graph);

// True if `node` is a splat of `value`, down to the sign of a zero.
bool IsSplatOf(const Node& node, double value);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_SIMPLIFY_H_
