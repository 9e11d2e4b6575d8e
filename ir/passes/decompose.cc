#include "ferrite/ir/passes/decompose.h"

#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/rewrite.h"

namespace ferrite {

absl::StatusOr<Graph> Decompose(const Graph& graph) {
  return Rewrite(graph, [](Builder& builder, const Node& node, int) {
    if (node.primitive != Primitive::kComposite) return CopyNode(builder, node);
    return builder.Expand(node.op, {node.operands.begin(), node.operands.end()},
                          node.attributes);
  });
}

}  // namespace ferrite
