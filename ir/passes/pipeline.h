// The passes that a graph goes through before it is run, in their order.
//
// Define and Prepare verify the graph first. The result has
// the same inputs and outputs, no composite, and no node that is not needed
// apart from inputs. They take time linear in the size of the graph, and leave
// its subgraphs as they are.

#ifndef FERRITE_IR_PASSES_PIPELINE_H_
#define FERRITE_IR_PASSES_PIPELINE_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// What a graph means: composites and attention expanded, and 16-bit arithmetic
// widened. The interpreter runs this.
absl::StatusOr<Graph> Define(const Graph& graph);

// What the scheduler starts from: the same values as Define gives, simplified.
absl::StatusOr<Graph> Prepare(const Graph& graph);

// Simplifies a prepared graph again, after a change to it.
absl::StatusOr<Graph> Tidy(Graph graph);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_PIPELINE_H_
