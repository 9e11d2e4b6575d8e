#include "ferrite/ir/interpreter/random_inputs.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/interpreter/random.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

// Far beyond any extent worth sampling, and far from overflowing.
constexpr int64_t kFar = int64_t{1} << 40;
constexpr int64_t kUsualLimit = 100;

// The integers from `low` to `high`, both included.
struct Range {
  int64_t low = 0;
  int64_t high = 0;
};

// Finds the values that each node should stay within, from its uses.
class Demands {
 public:
  Demands(const Graph& graph, const SizeBindings& sizes)
      : graph_(graph), sizes_(sizes), ranges_(graph.nodes.size()) {
    for (size_t id = graph.nodes.size(); id-- > 0;) {
      const Node& node = graph.nodes[id];
      DemandForSafety(node);
      if (ranges_[id].has_value()) PassBack(node, *ranges_[id]);
    }
  }

  const std::optional<Range>& Of(Value value) const {
    return ranges_[value.node];
  }

 private:
  void Demand(Value value, Range range) {
    if (graph_.type(value).dtype == DType::kBool) return;
    const Range old = ranges_[value.node].value_or(Range{-kFar, kFar});
    ranges_[value.node] = {std::clamp(range.low, old.low, kFar),
                           std::max(std::min(range.high, old.high), -kFar)};
  }

  void DemandForSafety(const Node& node) {
    if (node.primitive == Primitive::kPointwise &&
        IsIntegerDivision(node.pointwise, node.results[0].dtype)) {
      Demand(node.operands[1], {1, kUsualLimit});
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

  void PassBack(const Node& node, Range range) {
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

  void PassBackThroughPointwise(const Node& node, Range range) {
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
    const bool keeps_range = op == kCast || op == kSelect || op == kMin ||
                             op == kMax || op == kAbs || op == kFloorDiv;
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
  std::vector<std::optional<Range>> ranges_;
};

Range RangeToSample(DType type, const std::optional<Range>& demand) {
  if (type == DType::kBool) return {0, 1};
  const int digits = std::min(8 * ByteSize(type) - 1, 62);
  const int64_t high = (int64_t{1} << digits) - 1;
  const int64_t low = IsUnsignedInteger(type) ? 0 : -high;
  Range range = demand.value_or(Range{-kUsualLimit, kUsualLimit});
  range.low = std::clamp(range.low, low, high);
  range.high = std::clamp(range.high, range.low, high);
  return range;
}

void Fill(Tensor& tensor, const std::optional<Range>& demand, int64_t period,
          Random& random) {
  if (IsComplex(tensor.dtype())) {
    Tensor components = tensor.Components();
    Fill(components, demand, period, random);
    std::ranges::copy(components.bytes(), tensor.mutable_bytes().begin());
    return;
  }
  const bool is_real = IsFloat(tensor.dtype()) && !demand.has_value();
  const Range range = RangeToSample(tensor.dtype(), demand);
  const int64_t drawn = std::min(period, tensor.size());
  for (int64_t i = 0; i < drawn; ++i) {
    tensor.Set(i, is_real ? Scalar(random.Normal())
                          : Scalar(random.Between(range.low, range.high)));
  }
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  const size_t step = drawn * ByteSize(tensor.dtype());
  for (size_t at = step; at < bytes.size(); at += step)
    std::copy_n(bytes.begin(), std::min(step, bytes.size() - at),
                bytes.begin() + at);
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> RandomInputs(const Graph& graph,
                                                 const SizeBindings& sizes,
                                                 uint64_t seed,
                                                 int64_t period) {
  FERRITE_ASSIGN_OR_RETURN(const Graph defined, Define(graph));
  const Demands demands(defined, sizes);
  Random random(seed);
  std::vector<Tensor> inputs;
  for (const GraphInput& input : defined.inputs) {
    const TensorType& type = defined.type(input.value);
    FERRITE_ASSIGN_OR_RETURN(Extents shape, EvaluateSizes(type.shape, sizes));
    FERRITE_ASSIGN_OR_RETURN(Extents strides,
                             EvaluateSizes(input.strides, sizes));
    FERRITE_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Zeros(type.dtype, shape));
    Fill(tensor, demands.Of(input.value), period, random);
    if (strides != StridedLayout::RowMajor(shape).strides) {
      FERRITE_ASSIGN_OR_RETURN(tensor, AsStored(tensor, strides));
    }
    inputs.push_back(std::move(tensor));
  }
  return inputs;
}

}  // namespace ferrite
