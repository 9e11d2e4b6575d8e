#include "ferrite/scheduler/lower/few_channels.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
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
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/lower/convolution.h"
#include "ferrite/scheduler/lower/image_layout.h"
#include "ferrite/scheduler/lower/window_rows.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"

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
      shape[kChannelAxis].AsConstant().value_or(kFewChannels) >= kFewChannels)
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

Value PadCodes(Builder& builder, const Node& pad, const Dequantized& parts) {
  const DType type = pad.results[0].dtype;
  const auto number = [&](double value) {
    return builder.Call("splat", {}, {{"value", value}, {"dtype", type}});
  };
  const Value zero = number(parts.zero);
  const Value padded = builder.Call("pad", {parts.codes, zero}, pad.attributes);
  const Value centered = builder.Call(
      "sub", {builder.Call("cast", {padded}, {{"dtype", type}}), zero});
  return parts.scale ? builder.Call("mul", {centered, number(*parts.scale)})
                     : centered;
}

// True if `dot` sums each whole window, as the operator `conv` does.
bool SumsWindows(const Node& dot, const Convolution& conv, const Graph& graph) {
  const auto& kernel = conv.slide->Get<Shape>("kernel");
  Shape filters = {1, conv.groups, conv.outputs, conv.inputs};
  filters.resize(filters.size() + kernel.size(), 1);
  std::vector<int> axes = {kInputAxis};
  for (const Expr& taps : kernel) {
    axes.push_back(filters.size());
    filters.push_back(taps);
  }
  return dot.GetAxes("axes") == axes &&
         graph.type(dot.operands[1]).shape == filters;
}

// The convolution, if a GPU's tensor cores will run it.
std::optional<Convolution> OnTensorCores(const Graph& graph, const Node& dot,
                                         const ScheduleContext& context) {
  std::optional<Convolution> conv = AsConvolution(dot, graph);
  if (!conv || !context.gemm_rules->needs_direct_loads) return std::nullopt;
  const DType type = graph.type(conv->image).dtype;
  const int64_t lanes = context.target.vector_bytes / ByteSize(type);
  // A window whose rows are whole vectors needs nothing, as in a vision
  // transformer.
  const bool has_whole_rows =
      ExactDiv(conv->slide->Get<Shape>("kernel").back(), lanes) &&
      ExactDiv(conv->slide->Get<Shape>("stride").back(), lanes);
  const bool is_large =
      ForcesTemplate(context.options.gemm) ||
      context.Count(dot.results[0].shape) * context.Hint(conv->points()) >=
          context.gemm_rules->least_multiplications;
  if ((type != DType::kF16 && type != DType::kBF16) || conv->groups != 1 ||
      context.Hint(conv->outputs) < lanes || !SumsWindows(dot, *conv, graph) ||
      has_whole_rows || !is_large)
    return std::nullopt;
  return conv;
}

// How many channels of zeros `conv` should get.
int64_t CountMissingChannels(const Convolution& conv, const Graph& graph,
                             const Target& target) {
  if (!conv.inputs.is_constant() || conv.points().AsConstant() <= 1) return 0;
  const int64_t lanes =
      target.vector_bytes / ByteSize(graph.type(conv.image).dtype);
  return -conv.inputs.constant_term() & (lanes - 1);
}

Value PadChannels(Builder& builder, const Node& dot, int64_t count) {
  const Graph& graph = builder.graph();
  const Convolution conv = *AsConvolution(dot, graph);
  const Node slide = *conv.slide, border = graph.nodes[conv.padded.node];
  Shape patches = graph.type(dot.operands[0]).shape;
  patches[kInputAxis] += count;
  const auto widened = [&](Value value, int axis) {
    const Shape before(builder.graph().type(value).shape.size());
    Shape after = before;
    after[axis] = count;
    return builder.Call("pad", {value, 0},
                        {{"before", before}, {"after", after}});
  };
  // A border of anything else must not reach the new channels.
  const bool is_around = conv.padded != conv.image &&
                         IsSplatOf(graph.nodes[border.operands[1].node], 0) &&
                         border.Get<Shape>("before")[kChannelAxis] == 0;
  Value image = widened(is_around ? conv.image : conv.padded, kChannelAxis);
  if (is_around) image = builder.Call("pad", {image, 0}, border.attributes);
  image = builder.Call("reshape",
                       {builder.Call("slide", {image}, slide.attributes)},
                       {{"shape", patches}});
  return builder.Call("dot", {image, widened(dot.operands[1], kInputAxis)},
                      dot.attributes);
}

}  // namespace

absl::StatusOr<Graph> PadFewChannels(Graph graph,
                                     const ScheduleContext& context) {
  using Change = std::function<Value(Builder&)>;
  const auto change_for = [&](const Graph& in, const Node& node) -> Change {
    if (const auto parts = context.gemm_rules->prefers_integers
                               ? Match(in, node)
                               : std::nullopt)
      return [&node, parts](Builder& b) { return PadCodes(b, node, *parts); };
    const std::optional<Convolution> conv = OnTensorCores(in, node, context);
    if (!conv) return nullptr;
    if (const auto rows = FindWindowRows(*conv, in, context))
      return
          [&node, rows](Builder& b) { return FoldWindowRows(b, node, *rows); };
    if (const int64_t count = CountMissingChannels(*conv, in, context.target))
      return [&node, count](Builder& b) { return PadChannels(b, node, count); };
    return nullptr;
  };
  if (std::ranges::none_of(graph.nodes, [&](const Node& node) {
        return change_for(graph, node) != nullptr;
      }))
    return graph;
  const auto rule = [&](Builder& builder, const Node& node, int) {
    const Change change = change_for(builder.graph(), node);
    return change ? Replacement(std::vector{change(builder)}) : Replacement();
  };
  FERRITE_ASSIGN_OR_RETURN(graph, Rewrite(std::move(graph), rule));
  return Tidy(std::move(graph));
}

}  // namespace ferrite
