// Checks that a Graph is all that graph.h says it is.

#ifndef FERRITE_IR_VERIFIER_H_
#define FERRITE_IR_VERIFIER_H_

#include "absl/status/status.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Safe on any contents, such as a damaged file may give. If the graph passes,
// and its requirements hold for the sizes of a call, then none of its views
// reads out of bounds.
absl::Status Verify(const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_IR_VERIFIER_H_
