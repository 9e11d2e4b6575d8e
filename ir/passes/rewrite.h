// The loop that passes share: build a graph again, node by node.

#ifndef FERRITE_IR_PASSES_REWRITE_H_
#define FERRITE_IR_PASSES_REWRITE_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Is given each node but the inputs, and its old position. Its operands are
// values of the new graph. Returns what stands for the node's results there,
// with their types; or nothing, to keep the node, which costs least.
using Replacement = std::optional<std::vector<Value>>;
using RewriteRule =
    absl::FunctionRef<Replacement(Builder& builder, const Node& node, int id)>;

// Sizes, requirements, inputs and outputs carry over, and new nodes inherit the
// names and the origin of the node that they replace.
absl::StatusOr<Graph> Rewrite(Graph graph, RewriteRule rule);

// Applies the operator of `node` again, to operands whose types may be new.
std::vector<Value> CopyNode(Builder& builder, const Node& node);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_REWRITE_H_
