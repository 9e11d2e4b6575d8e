#include "ferrite/scheduler/lower/sort_keys.h"

#include <iterator>
#include <variant>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

KeyBits FindKeyBits(const Graph& graph, Value words) {
  // A row has at most 2^32 words.
  constexpr int kPositionBits = 32;
  const Node& both = graph.nodes[words.node];
  if (!IsPointwise(both, PointwiseOp::kOr)) return {};
  const auto operand = [&](const Node& node, int i) -> const Node& {
    return graph.nodes[node.operands[i].node];
  };
  const Node &shifted = operand(both, 0), &cast = operand(both, 1);
  if (!IsPointwise(shifted, PointwiseOp::kShiftLeft) ||
      !IsPointwise(cast, PointwiseOp::kCast))
    return {};
  const Node &shift = operand(shifted, 1), &positions = operand(cast, 0);
  const Expr* amount =
      shift.primitive == Primitive::kSplat
          ? std::get_if<Expr>(&shift.attributes.find("value")->second)
          : nullptr;
  const bool matches =
      amount != nullptr && *amount == kPositionBits &&
      positions.primitive == Primitive::kIota &&
      positions.GetInt("axis") + 1 == std::ssize(graph.type(words).shape);
  return matches ? KeyBits{.first = kPositionBits} : KeyBits();
}

}  // namespace ferrite
