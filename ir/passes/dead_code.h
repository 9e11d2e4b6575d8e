// Removes the nodes that no output depends on. Inputs and requirements stay,
// since they are the graph's contract with its caller, and so does whatever
// defines their sizes.

#ifndef FERRITE_IR_PASSES_DEAD_CODE_H_
#define FERRITE_IR_PASSES_DEAD_CODE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Precondition: `graph` is verified.
absl::StatusOr<Graph> RemoveDeadCode(Graph graph);

// For each node, how many operands and outputs are results of it.
std::vector<int> CountUses(const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_DEAD_CODE_H_
