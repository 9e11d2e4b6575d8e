#include "ferrite/scheduler/lower/window_rows.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <vector>

#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/lower/convolution.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite {
namespace {

// The attributes of the slide that count the taps of a row and the rows, and
// the one that says how far apart the rows start.
struct Names {
  const char *taps, *rows, *pitch;
};

Names NamesFor(int axis) {
  return axis == kChannelAxis ? Names{"kernel", "steps", "stride"}
                              : Names{"steps", "kernel", "dilation"};
}

class Folder {
 public:
  Folder(Builder& builder, const WindowRows& rows)
      : builder_(builder), rows_(rows) {}

  Value Fold(const Node& dot) {
    const Convolution conv = *AsConvolution(dot, builder_.graph());
    const Node slide = *conv.slide;
    const Names names = NamesFor(rows_.axis);
    const bool is_gradient = rows_.axis != kChannelAxis;
    const int rank = std::ssize(ShapeOf(conv.padded));

    Attributes along = {{"axis", rank - 1}}, across = slide.attributes;
    for (const char* name : {"steps", "kernel", "stride", "dilation"})
      along[name] = Shape{slide.Get<Shape>(name).back()};
    for (const char* name : {names.taps, names.pitch})
      std::get<Shape>(across.at(name)).back() = 1;
    const Value image = Merge(builder_.Call("slide", {conv.padded}, along),
                              is_gradient ? rank - 1 : rank, rows_.axis);

    const Value windows = builder_.Call("slide", {image}, across);
    Shape shape = ShapeOf(windows);
    shape.insert(shape.begin() + 1, {1, 1});
    const Value patches = Reshape(windows, shape);
    if (is_gradient) {
      return Split(
          builder_.Call("dot", {patches, dot.operands[1]}, dot.attributes),
          rank + 1, dot.results[0].shape);
    }
    const Value filters =
        Merge(dot.operands[1], std::ssize(shape) - 1, kInputAxis);
    shape = ShapeOf(filters);
    shape.emplace_back(1);
    return builder_.Call("dot", {patches, Reshape(filters, shape)},
                         dot.attributes);
  }

 private:
  Shape ShapeOf(Value value) const {
    return builder_.graph().type(value).shape;
  }

  Value Reshape(Value value, const Shape& shape) {
    return builder_.Call("reshape", {value}, {{"shape", shape}});
  }

  Value Move(Value value, int from, int to) {
    std::vector<Expr> axes(ShapeOf(value).size());
    std::iota(axes.begin(), axes.end(), 0);
    axes.erase(axes.begin() + from);
    axes.insert(axes.begin() + to, from);
    return builder_.Call("permute", {value}, {{"axes", axes}});
  }

  // Takes the axis `taps` into the earlier `axis`, with the zeros of both.
  Value Merge(Value value, int taps, int axis) {
    value = Move(value, taps, axis + 1);
    Shape shape = ShapeOf(value), after(shape.size());
    after[axis] = rows_.channels - shape[axis];
    after[axis + 1] = rows_.taps - shape[axis + 1];
    value = builder_.Call("pad", {value, 0},
                          {{"before", Shape(shape.size())}, {"after", after}});
    shape.erase(shape.begin() + axis);
    shape[axis] = rows_.channels * rows_.taps;
    return Reshape(value, shape);
  }

  // Takes the axis `taps` of `wanted` out of the first axis again.
  Value Split(Value value, int taps, const Shape& wanted) {
    Shape shape = wanted;
    shape.erase(shape.begin() + taps);
    shape[0] = rows_.taps;
    shape.insert(shape.begin(), rows_.channels);
    return builder_.Call("window", {Move(Reshape(value, shape), 1, taps)},
                         {{"start", Shape(wanted.size())},
                          {"step", Shape(wanted.size(), 1)},
                          {"shape", wanted}});
  }

  Builder& builder_;
  const WindowRows& rows_;
};

}  // namespace

std::optional<WindowRows> FindWindowRows(const Convolution& conv,
                                         const Graph& graph,
                                         const ScheduleContext& context) {
  const auto& [type, shape] = graph.type(conv.padded);
  const int axis = conv.IsGradient(context) ? 0 : kChannelAxis;
  const Names names = NamesFor(axis);
  const auto last = [&](const char* name) {
    return conv.slide->Get<Shape>(name).back().AsConstant().value_or(0);
  };
  const int64_t lanes = context.target.vector_bytes / ByteSize(type);
  const int64_t channels = shape[axis].AsConstant().value_or(0);
  const int64_t taps = last(names.taps);
  if (channels == 0 || channels >= lanes || taps == 0 || shape.size() < 4)
    return std::nullopt;
  // Whole vectors of taps are copied at a time.
  const int64_t padded = std::min(PowerAbove(taps), RoundUp(taps, lanes));
  const int64_t length = RoundUp(channels * padded, lanes);
  // The copy may be twice the size of the image with a vector for each pixel.
  if (3 * length > 2 * taps * lanes || length > 2 * last(names.pitch) * lanes)
    return std::nullopt;
  return WindowRows{axis, length / padded, padded};
}

Value FoldWindowRows(Builder& builder, const Node& dot,
                     const WindowRows& rows) {
  return Folder(builder, rows).Fold(dot);
}

}  // namespace ferrite
