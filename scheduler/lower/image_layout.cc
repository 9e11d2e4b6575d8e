#include "ferrite/scheduler/lower/image_layout.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/depthwise.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/lower/buffer_assignment.h"
#include "ferrite/scheduler/lower/convolution.h"
#include "ferrite/scheduler/nest/access_pattern.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

// A depthwise window up to this size is unrolled, with lanes along the lines.
constexpr int64_t kMostUnrolledPoints = 25;

// The integers of 8 bits that `value` dequantises, or else `value`.
Value CodesOf(Value value, const Graph& graph) {
  using enum PointwiseOp;
  Value source = value;
  for (const PointwiseOp op : {kMul, kSub, kCast}) {
    if (IsPointwise(graph.nodes[source.node], op))
      source = graph.nodes[source.node].operands[0];
  }
  const DType type = graph.type(source).dtype;
  return type == DType::kU8 || type == DType::kI8 ? source : value;
}

// How the elements of a value would be reached.
struct Source {
  bool is_stored = false;  // as one load, at strides
  bool has_channels_last = false;
};

Source SourceOf(Value value, const Graph& graph,
                const BufferAssignment& assigned,
                const ScheduleContext& context) {
  const Space space = SpaceOf(graph.type(value).shape);
  NestBuilder builder(space.loops);
  const int position =
      assigned.Elements(builder).Element(value, space.coordinates);
  const Instruction& element = builder[position];
  const std::vector<AccessPattern> loads =
      AccessPatterns({space.loops, builder.body()}, context);
  const auto largest =
      std::ranges::max_element(loads, {}, &AccessPattern::bytes);
  return {element.opcode == Opcode::kLoad && element.mask == kNone &&
              element.offset == kNone && IsAffine(element.index),
          space.loops.extents[kChannelAxis] == 1 ||
              (largest != loads.end() && largest->strides[kChannelAxis] == 1)};
}

ImageLayout WithInnermost(int axis, Value value, const Graph& graph) {
  std::vector<int> order(graph.type(value).shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return {value, order};
}

ImageLayout ChannelsLast(Value value, const Graph& graph) {
  return WithInnermost(kChannelAxis, value, graph);
}

// In the gradient of the weights, the channels are the batch. A GPU has them
// innermost, if each tap would otherwise compute the image again.
ImageLayout LayOutForGradient(const Convolution& conv, const Graph& graph,
                              const BufferAssignment& assigned,
                              const ScheduleContext& context) {
  const auto& [type, shape] = graph.type(conv.image);
  const bool is_staged =
      context.gemm_rules->needs_direct_loads && conv.groups == 1 &&
      conv.steps() != 1 &&
      ExactDiv(shape[0] * ByteSize(type), context.target.vector_bytes) &&
      !SourceOf(conv.image, graph, assigned, context).is_stored;
  return is_staged ? WithInnermost(0, conv.image, graph) : ImageLayout();
}

}  // namespace

ImageLayout ChooseImageLayout(const Node& dot, const Graph& graph,
                              const BufferAssignment& assigned,
                              const ScheduleContext& context) {
  const std::optional<Convolution> found = AsConvolution(dot, graph);
  const ForcedGemm forced = context.options.gemm;
  if (!found || forced == ForcedGemm::kReduction) return {};
  const auto& [image, padded, slide, groups, outputs, inputs] = *found;
  const Expr steps = found->steps(), points = found->points();
  const GemmRules& rules = *context.gemm_rules;
  const double multiplications =
      context.Count(dot.results[0].shape) * context.Hint(inputs * points);
  if (forced == ForcedGemm::kAuto &&
      multiplications < rules.least_multiplications)
    return {};
  if (found->IsGradient(context))
    return LayOutForGradient(*found, graph, assigned, context);

  const DType type = graph.type(image).dtype;
  if (groups != 1 && inputs == outputs && context.Hint(groups * inputs) >= 4 &&
      SuitsDepthwise(inputs.AsConstant().value_or(0), points.constant_term(),
                     type, context)) {
    const Source source = SourceOf(image, graph, assigned, context);
    if (!source.has_channels_last && inputs == 1 &&
        points.constant_term() <= kMostUnrolledPoints)
      return {};
    ImageLayout layout = source.is_stored && source.has_channels_last
                             ? ImageLayout()
                             : ChannelsLast(image, graph);
    layout.is_depthwise = true;
    return layout;
  }
  if (context.Hint(outputs) == 1) return {};

  const Value codes = rules.prefers_integers ? CodesOf(image, graph) : image;
  const Source source = SourceOf(codes, graph, assigned, context);
  if (points == 1) {
    // The prologue can do the work, and transpose whole vectors of pixels.
    const bool is_regular =
        Product(slide->Get<Shape>("stride")) == 1 && padded == image &&
        (graph.type(image).shape[0] == 1 || ExactDiv(steps, kPanelWidth));
    return source.has_channels_last || is_regular ? ImageLayout()
                                                  : ChannelsLast(codes, graph);
  }
  const bool is_ready = source.is_stored && source.has_channels_last;
  if (groups == 1 && context.Hint(inputs) < kFewChannels) {
    // With the padding in memory, a whole row of the window is one run.
    if (rules.reads_runs && padded != image) return ChannelsLast(padded, graph);
    if (!rules.reads_runs &&
        context.Hint(inputs) * ByteSize(type) % context.target.vector_bytes !=
            0)
      return {};
  }
  return is_ready ? ImageLayout() : ChannelsLast(codes, graph);
}

std::set<int> FindFinalInterpolations(const Graph& graph,
                                      const ScheduleContext& context) {
  // Where pointwise work and views lead from `value`, by their first operands.
  const auto source_of = [&](Value value) {
    while (graph.nodes[value.node].primitive == Primitive::kPointwise ||
           IsView(graph.nodes[value.node]))
      value = graph.nodes[value.node].operands[0];
    return value;
  };
  std::set<int> found;
  for (const GraphOutput& output : graph.outputs) {
    if (!std::ranges::is_sorted(output.order)) continue;
    Value sum = source_of(output.value);
    while (graph.nodes[sum.node].primitive == Primitive::kReduce) {
      const Node& gather =
          graph.nodes[source_of(graph.nodes[sum.node].operands[0]).node];
      if (gather.primitive != Primitive::kGather) break;
      const Shape &from = graph.type(gather.operands[0]).shape,
                  &to = graph.type(sum).shape;
      if (context.Count(to) <= context.Count(from)) break;
      found.insert(sum.node);
      sum = source_of(gather.operands[0]);
    }
  }
  return found;
}

}  // namespace ferrite
