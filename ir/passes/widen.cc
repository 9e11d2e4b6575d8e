#include "ferrite/ir/passes/widen.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/shape.h"

namespace ferrite {
namespace {

bool MovesData(const Node& node) {
  return IsView(node) || node.primitive == Primitive::kPad ||
         node.primitive == Primitive::kConcat ||
         node.primitive == Primitive::kGather ||
         (node.primitive == Primitive::kScatter &&
          node.pointwise == kOverwrite) ||
         IsPointwise(node, PointwiseOp::kSelect);
}

bool TakesOperandsAsTheyAre(const Node& node) {
  return node.primitive == Primitive::kCall ||
         node.primitive == Primitive::kScan || IsContraction(node) ||
         IsControl(node) || node.primitive == Primitive::kComplex ||
         IsPointwise(node, PointwiseOp::kCast) ||
         IsPointwise(node, PointwiseOp::kBitcast);
}

// True if an operand that is off by a rounding could change the result wholly.
bool IsDiscontinuous(const Node& node) {
  using enum PointwiseOp;
  if (node.primitive == Primitive::kReduce) return IsArgCombiner(node.combiner);
  const PointwiseOp op = node.pointwise;
  return IsComparison(op) || op == kFloor || op == kCeil || op == kTrunc ||
         op == kRound || op == kFmod || op == kCheckRange;
}

bool IsNarrow(const Builder& builder, Value value) {
  const DType dtype = builder.graph().type(value).dtype;
  return ComputeType(dtype) != dtype;
}

// For each node, whether a dot or a cast takes its result, perhaps moved.
std::vector<bool> FindRounded(const Graph& graph) {
  std::vector<bool> rounded(graph.nodes.size());
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    if (IsContraction(node) || IsPointwise(node, PointwiseOp::kCast) ||
        (rounded[id] && MovesData(node))) {
      for (const Value operand : node.operands) rounded[operand.node] = true;
    }
  }
  return rounded;
}

// Every narrow value is still computed, rounded. One that comes from arithmetic
// has an unrounded f32 twin as well, and each user takes the one it needs.
class Widener {
 public:
  Replacement Visit(Builder& builder, const Node& node, bool is_rounded) {
    const bool has_narrow = std::ranges::any_of(
        node.operands, [&](Value value) { return IsNarrow(builder, value); });
    if (!has_narrow || TakesOperandsAsTheyAre(node)) return std::nullopt;
    return MovesData(node) ? Move(builder, node)
                           : Compute(builder, node, is_rounded);
  }

 private:
  std::vector<Value> Move(Builder& builder, const Node& node) {
    std::vector<Value> narrow = CopyNode(builder, node);
    if (std::ranges::none_of(node.operands, [&](Value value) {
          return twins_.contains(value);
        })) {
      return narrow;
    }
    Node wide = node;
    for (Value& operand : wide.operands) {
      if (IsNarrow(builder, operand)) operand = Unrounded(builder, operand);
    }
    for (const Value twin : CopyNode(builder, wide)) twins_[narrow[0]] = twin;
    return narrow;
  }

  std::vector<Value> Compute(Builder& builder, const Node& node,
                             bool is_rounded) {
    Node wide = node;
    for (Value& operand : wide.operands) {
      if (!IsNarrow(builder, operand)) continue;
      operand = IsDiscontinuous(node) ? Rounded(builder, operand)
                                      : ForArithmetic(builder, operand);
    }
    std::vector<Value> results = CopyNode(builder, wide);
    for (size_t i = 0; i < results.size(); ++i) {
      const DType dtype = node.results[i].dtype;
      if (!IsFloat(dtype)) continue;
      const Value twin = results[i];
      results[i] = builder.Call("cast", {twin}, {{"dtype", dtype}});
      if (!is_rounded) twins_[results[i]] = twin;
    }
    return results;
  }

  static Value Rounded(Builder& builder, Value narrow) {
    return builder.Call("cast", {narrow}, {{"dtype", DType::kF32}});
  }

  Value Unrounded(Builder& builder, Value narrow) const {
    const auto twin = twins_.find(narrow);
    return twin == twins_.end() ? Rounded(builder, narrow) : twin->second;
  }

  // As in PyTorch, the 0.1 of `x * 0.1` is never rounded to x's type.
  Value ForArithmetic(Builder& builder, Value narrow) const {
    const Node& source = builder.graph().nodes[narrow.node];
    if (source.primitive != Primitive::kSplat)
      return Unrounded(builder, narrow);
    Attributes attributes = source.attributes;
    attributes["dtype"] = DType::kF32;
    return builder.Call("splat", {}, attributes);
  }

  absl::flat_hash_map<Value, Value> twins_;
};

}  // namespace

absl::StatusOr<Graph> Widen(Graph graph) {
  const auto has_narrow = [](const Node& node) {
    return std::ranges::any_of(node.results, [](const TensorType& type) {
      return ComputeType(type.dtype) != type.dtype;
    });
  };
  if (std::ranges::none_of(graph.nodes, has_narrow)) return graph;
  const std::vector<bool> rounded = FindRounded(graph);
  Widener widener;
  return Rewrite(std::move(graph),
                 [&](Builder& builder, const Node& node, int id) {
                   return widener.Visit(builder, node, rounded[id]);
                 });
}

}  // namespace ferrite
