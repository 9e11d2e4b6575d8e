#include "ferrite/ir/interpreter/integer_demands.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/pipeline.h"

namespace ferrite::interpreter {
namespace {

// Far beyond any extent worth sampling, and far from overflowing.
constexpr int64_t kFar = int64_t{1} << 40;

class Demands {
 public:
  Demands(const Graph& graph, const SizeBindings& sizes)
      : graph_(graph), sizes_(sizes), ranges_(graph.nodes.size()) {
    for (size_t id = graph.nodes.size(); id-- > 0;) {
      const Node& node = graph.nodes[id];
      if (IsControl(node)) {
        DemandForControl(node);
        continue;
      }
      DemandForSafety(node);
      if (ranges_[id].has_value()) PassBack(node, *ranges_[id]);
    }
  }

  std::vector<std::optional<IntegerRange>> Take() && {
    return std::move(ranges_);
  }

 private:
  void Demand(Value value, IntegerRange range) {
    if (graph_.type(value).dtype == DType::kBool) return;
    const IntegerRange old =
        ranges_[value.node].value_or(IntegerRange{-kFar, kFar});
    ranges_[value.node] = {std::clamp(range.low, old.low, kFar),
                           std::max(std::min(range.high, old.high), -kFar)};
  }

  void DemandForControl(const Node& node) {
    constexpr int64_t kModestSize = 8;
    if (node.primitive == Primitive::kReadSize)
      Demand(node.operands[0], {1, kModestSize});
    for (const GraphRef& subgraph : SubgraphsOf(node)) {
      const absl::StatusOr<Graph> defined = Define(*subgraph);
      if (!defined.ok()) continue;
      const auto inner = FindIntegerDemands(*defined, sizes_);
      auto operand = node.operands.end() - std::ssize(defined->inputs);
      for (const GraphInput& input : defined->inputs) {
        if (const auto range = inner[input.value.node])
          Demand(*operand, *range);
        ++operand;
      }
    }
  }

  void DemandForSafety(const Node& node) {
    if (node.primitive == Primitive::kPointwise &&
        IsIntegerDivision(node.pointwise, node.results[0].dtype)) {
      Demand(node.operands[1], {1, kUsualIntegerLimit});
    }
    const int first = FirstIndexOperand(node);
    if (first == 0) return;
    const std::vector<int> axes = node.GetAxes("axes");
    for (size_t k = 0; k < axes.size(); ++k) {
      const Expr& extent = graph_.type(node.operands[0]).shape[axes[k]];
      Demand(node.operands[first + k],
             {0, extent.Evaluate(sizes_).value_or(1) - 1});
    }
  }

  void PassBack(const Node& node, IntegerRange range) {
    if (node.primitive == Primitive::kGather) {
      Demand(node.operands[0], range);
    } else if (node.primitive == Primitive::kSort) {
      // What is used of its words is a position, which is always in range.
    } else if (node.primitive == Primitive::kPointwise) {
      PassBackThroughPointwise(node, range);
    } else if (node.primitive == Primitive::kScan ||
               node.primitive == Primitive::kDot) {
      for (const Value operand : node.operands) Demand(operand, {0, 0});
    } else if (node.primitive != Primitive::kReduce ||
               !IsArgCombiner(node.combiner)) {
      for (const Value operand : node.operands) Demand(operand, range);
    }
  }

  void PassBackThroughPointwise(const Node& node, IntegerRange range) {
    using enum PointwiseOp;
    const PointwiseOp op = node.pointwise;
    if (op == kMod) return;
    if (op == kAdd || op == kSub) {
      for (int side = op == kAdd ? 0 : 1; side < 2; ++side) {
        if (const auto constant = SmallConstant(node.operands[side])) {
          const int64_t shift = op == kAdd ? -*constant : *constant;
          Demand(node.operands[1 - side],
                 {range.low + shift, range.high + shift});
          return;
        }
      }
    }
    if (op == kSub) {
      Demand(node.operands[0], range);
      return Demand(node.operands[1], {0, 0});
    }
    if (op == kNeg) return Demand(node.operands[0], {-range.high, -range.low});
    const bool keeps_range = op == kCast || op == kSelect || op == kMin ||
                             op == kMax || op == kAbs || op == kFloorDiv ||
                             op == kCheckRange;
    // Zero is the safest part of an index, and one of a divisor.
    if (!keeps_range) range.high = range.low;
    for (const Value operand : node.operands) Demand(operand, range);
  }

  std::optional<int64_t> SmallConstant(Value value) const {
    const Node* node = &graph_.nodes[value.node];
    while (node->primitive == Primitive::kBroadcast ||
           node->primitive == Primitive::kReshape) {
      node = &graph_.nodes[node->operands[0].node];
    }
    if (node->primitive != Primitive::kSplat) return std::nullopt;
    const auto* expr = std::get_if<Expr>(&node->attributes.at("value"));
    const auto constant = expr ? expr->Evaluate(sizes_) : std::nullopt;
    return constant > -kFar && constant < kFar ? constant : std::nullopt;
  }

  const Graph& graph_;
  const SizeBindings& sizes_;
  std::vector<std::optional<IntegerRange>> ranges_;
};

}  // namespace

std::vector<std::optional<IntegerRange>> FindIntegerDemands(
    const Graph& graph, const SizeBindings& sizes) {
  return Demands(graph, sizes).Take();
}

}  // namespace ferrite::interpreter
