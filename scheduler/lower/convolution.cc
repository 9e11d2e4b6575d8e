#include "ferrite/scheduler/lower/convolution.h"

#include <optional>

#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

std::optional<Convolution> AsConvolution(const Node& dot, const Graph& graph) {
  if (dot.primitive != Primitive::kDot) return std::nullopt;
  const Node* slide = &graph.nodes[dot.operands[0].node];
  if (slide->primitive == Primitive::kReshape)
    slide = &graph.nodes[slide->operands[0].node];
  if (slide->primitive != Primitive::kSlide ||
      slide->GetInt("axis") != kChannelAxis + 1)
    return std::nullopt;
  // The axes are batch, group, output, input, steps and kernel.
  const Shape& filters = graph.type(dot.operands[1]).shape;
  Shape patches = slide->results[0].shape;
  if (filters.size() != patches.size() + 2 ||
      patches.size() != 2 + 2 * slide->Get<Shape>("kernel").size())
    return std::nullopt;
  patches[kChannelAxis] = filters[3];
  patches.insert(patches.begin() + 1, {filters[1], 1});
  if (patches != graph.type(dot.operands[0]).shape) return std::nullopt;
  const Value padded = slide->operands[0];
  const Node& pad = graph.nodes[padded.node];
  const auto keeps = [&](int axis) {
    return graph.type(pad.operands[0]).shape[axis] ==
           pad.results[0].shape[axis];
  };
  const bool is_border =
      pad.primitive == Primitive::kPad && keeps(0) && keeps(kChannelAxis);
  return Convolution{is_border ? pad.operands[0] : padded,
                     padded,
                     slide,
                     filters[1],
                     filters[2],
                     filters[3]};
}

}  // namespace ferrite
