#include "ferrite/ir/passes/expand_attention.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/rewrite.h"

namespace ferrite {
namespace {

std::vector<Value> Expand(Builder& b, const Node& node) {
  const Value scores = node.operands[0], values = node.operands[1];
  const Attributes axes = {{"axes", node.attributes.at("axis")}};
  const std::vector<Value> terms = b.Apply("reduce_softmax", {scores}, axes);
  if (terms.empty()) return {};
  const Value max = terms[0], sum = terms[1];
  const Value exponential = b.Call("exp", {b.Call("sub", {scores, max})});
  Value weights = b.Call("mul", {exponential, b.Call("div", {1.0, sum})});
  if (const DType dtype = b.type(values).dtype; dtype != b.type(weights).dtype)
    weights = b.Call("cast", {weights}, {{"dtype", dtype}});
  return {b.Call("dot", {weights, values}, axes), max, sum};
}

}  // namespace

absl::StatusOr<Graph> ExpandAttention(Graph graph,
                                      absl::FunctionRef<bool(int)> is_chosen) {
  if (std::ranges::count(graph.nodes, Primitive::kSoftmaxDot,
                         &Node::primitive) == 0)
    return graph;
  const auto expand = [&](Builder& builder, const Node& node,
                          int id) -> Replacement {
    if (node.primitive != Primitive::kSoftmaxDot || !is_chosen(id))
      return std::nullopt;
    return Expand(builder, node);
  };
  return Rewrite(std::move(graph), expand);
}

}  // namespace ferrite
