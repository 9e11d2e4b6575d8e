#include "ferrite/scheduler/lower/padded_codes.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/passes/simplify.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/lower/image_layout.h"

namespace ferrite {
namespace {

// The number that `value` is all over, if it is a constant one.
std::optional<double> NumberOf(const Graph& graph, Value value) {
  const Node& node = graph.nodes[value.node];
  if (node.primitive != Primitive::kSplat) return std::nullopt;
  const Attribute& number = node.attributes.find("value")->second;
  if (const auto* size = std::get_if<Expr>(&number)) return size->AsConstant();
  const auto* real = std::get_if<double>(&number);
  return real == nullptr ? std::nullopt : std::optional(*real);
}

struct Dequantized {
  Value codes;
  double zero = 0;
  std::optional<double> scale;
};

// For a pad of zeros, around few channels with a constant scale and zero point.
std::optional<Dequantized> Match(const Graph& graph, const Node& pad) {
  if (pad.primitive != Primitive::kPad ||
      !IsSplatOf(graph.nodes[pad.operands[1].node], 0))
    return std::nullopt;
  const auto& [type, shape] = pad.results[0];
  if ((type != DType::kF32 && type != DType::kI32) || shape.size() < 3 ||
      shape[1].AsConstant().value_or(kFewChannels) >= kFewChannels)
    return std::nullopt;
  const Node* node = &graph.nodes[pad.operands[0].node];
  const auto take = [&](PointwiseOp op) {
    const std::optional<double> number =
        IsPointwise(*node, op) ? NumberOf(graph, node->operands[1])
                               : std::nullopt;
    if (number) node = &graph.nodes[node->operands[0].node];
    return number;
  };
  const std::optional<double> scale = take(PointwiseOp::kMul);
  const double zero = take(PointwiseOp::kSub).value_or(0);
  if (!IsPointwise(*node, PointwiseOp::kCast)) return std::nullopt;
  const DType codes = graph.type(node->operands[0]).dtype;
  const double offset = zero + (codes == DType::kI8 ? 128 : 0);
  const bool is_code = offset >= 0 && offset <= 255 && zero == std::floor(zero);
  const bool keeps_zero =
      !scale || (*scale > 0 && std::isfinite(static_cast<float>(*scale)));
  if ((codes != DType::kI8 && codes != DType::kU8) || !is_code || !keeps_zero)
    return std::nullopt;
  return Dequantized{node->operands[0], zero, scale};
}

}  // namespace

absl::StatusOr<Graph> PadCodes(Graph graph) {
  if (std::ranges::none_of(graph.nodes, [&](const Node& node) {
        return Match(graph, node).has_value();
      }))
    return graph;
  FERRITE_ASSIGN_OR_RETURN(
      graph,
      Rewrite(std::move(graph),
              [](Builder& builder, const Node& node, int) -> Replacement {
                const std::optional<Dequantized> parts =
                    Match(builder.graph(), node);
                if (!parts) return std::nullopt;
                const DType type = node.results[0].dtype;
                const auto number = [&](double value) {
                  return builder.Call("splat", {},
                                      {{"value", value}, {"dtype", type}});
                };
                Value value =
                    builder.Call("pad", {parts->codes, number(parts->zero)},
                                 node.attributes);
                value = builder.Call(
                    "sub", {builder.Call("cast", {value}, {{"dtype", type}}),
                            number(parts->zero)});
                return std::vector{
                    parts->scale
                        ? builder.Call("mul", {value, number(*parts->scale)})
                        : value};
              }));
  return Tidy(std::move(graph));
}

}  // namespace ferrite
