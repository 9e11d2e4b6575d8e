// Replaces each composite by the primitives that define it. Their Node::origin
// is the composite that the user wrote, and its results keep their names.

#ifndef FERRITE_IR_PASSES_DECOMPOSE_H_
#define FERRITE_IR_PASSES_DECOMPOSE_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Precondition: `graph` is verified.
absl::StatusOr<Graph> Decompose(Graph graph);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_DECOMPOSE_H_
