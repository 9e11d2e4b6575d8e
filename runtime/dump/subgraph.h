// Makes a graph out of part of another.

#ifndef FERRITE_RUNTIME_DUMP_SUBGRAPH_H_
#define FERRITE_RUNTIME_DUMP_SUBGRAPH_H_

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Values at which to cut a graph, each with the strides that it is to have as
// an input. No strides mean row-major.
using Boundary = std::map<Value, std::vector<Expr>>;

struct Subgraph {
  Graph graph;
  // For each of its inputs, the value that it stands for in the whole graph.
  std::vector<Value> sources;
};

// The nodes that compute `outputs` from `boundary` and the graph's own inputs.
// Only what they read becomes an input. Sizes and requirements carry over. A
// data size whose node is cut off becomes an ordinary one.
absl::StatusOr<Subgraph> ExtractSubgraph(const Graph& graph,
                                         std::span<const GraphOutput> outputs,
                                         Boundary boundary);

// What the user called a value, or else "v" and its node's number.
std::string NameOf(const Graph& graph, Value value);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_SUBGRAPH_H_
