#include "ferrite/ir/passes/fold_batch_norm.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/dead_code.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

// The positions of the operands of each.
enum : uint8_t { kImage, kWeight, kBias };
enum : uint8_t { kMean = 1, kVariance, kGain, kShift };

bool HasConstantsFrom(const Graph& graph, const Node& node, int first) {
  const DType type = node.results[0].dtype;
  return std::all_of(
      node.operands.begin() + first, node.operands.end(), [&](Value operand) {
        return graph.nodes[operand.node].primitive == Primitive::kConstant &&
               graph.type(operand).dtype == type;
      });
}

bool MayFold(const Graph& graph, const Node& norm) {
  if (norm.op != "batch_norm") return false;
  const Node& conv = graph.nodes[norm.operands[kImage].node];
  const DType type = norm.results[0].dtype;
  return conv.op == "conv" && (type == DType::kF32 || type == DType::kF64) &&
         HasConstantsFrom(graph, conv, kWeight) &&
         HasConstantsFrom(graph, norm, kMean);
}

// An operand's value for `channel`, or `otherwise` if there is no such operand.
double At(const Graph& graph, const Node& node, int operand, int64_t channel,
          double otherwise = 0) {
  if (operand >= std::ssize(node.operands)) return otherwise;
  const Tensor& data = *graph.nodes[node.operands[operand].node].data;
  return std::get<double>(data.Get(channel % data.size()));
}

// Empty unless every new value is finite.
Replacement Fold(Builder& builder, const Node& norm) {
  const Graph& graph = builder.graph();
  const Node conv = graph.nodes[norm.operands[kImage].node];
  Tensor weights = *graph.nodes[conv.operands[kWeight].node].data;
  const int64_t channels = weights.shape()[0];
  absl::StatusOr<Tensor> bias = Tensor::Zeros(weights.dtype(), {channels});
  if (!bias.ok()) return std::nullopt;
  bool is_finite = true;
  const auto set = [&](Tensor& tensor, int64_t position, double value) {
    tensor.Set(position, value);
    is_finite &= std::isfinite(std::get<double>(tensor.Get(position)));
  };
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double scale = At(graph, norm, kGain, channel, 1) /
                         std::sqrt(At(graph, norm, kVariance, channel) +
                                   norm.Get<double>("eps"));
    set(*bias, channel,
        (At(graph, conv, kBias, channel) - At(graph, norm, kMean, channel)) *
                scale +
            At(graph, norm, kShift, channel));
    const int64_t count = weights.size() / channels;
    for (int64_t i = channel * count; i < (channel + 1) * count; ++i)
      set(weights, i, std::get<double>(weights.Get(i)) * scale);
  }
  if (!is_finite) return std::nullopt;
  const Value scaled = builder.Constant(std::move(weights));
  return builder.Apply(
      "conv",
      {conv.operands[kImage], scaled, builder.Constant(*std::move(bias))},
      conv.attributes);
}

}  // namespace

absl::StatusOr<Graph> FoldBatchNorm(Graph graph) {
  const std::vector<int> uses = CountUses(graph);
  std::vector<bool> folds;
  for (const Node& node : graph.nodes)
    folds.push_back(MayFold(graph, node) &&
                    uses[node.operands[kImage].node] == 1);
  if (std::ranges::count(folds, true) == 0) return graph;
  return Rewrite(std::move(graph),
                 [&](Builder& builder, const Node& node, int id) {
                   return folds[id] ? Fold(builder, node) : std::nullopt;
                 });
}

}  // namespace ferrite
