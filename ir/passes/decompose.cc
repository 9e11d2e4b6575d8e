#include "ferrite/ir/passes/decompose.h"

#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/rewrite.h"

namespace ferrite {

absl::StatusOr<Graph> Decompose(Graph graph) {
  const auto expand = [](Builder& builder, const Node& node,
                         int) -> Replacement {
    if (node.primitive != Primitive::kComposite) return std::nullopt;
    return builder.Expand(node.op, {node.operands.begin(), node.operands.end()},
                          node.attributes);
  };
  return Rewrite(std::move(graph), expand);
}

}  // namespace ferrite
