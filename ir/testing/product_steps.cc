#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/testing/random_steps.h"
#include "ferrite/ir/testing/sketch.h"

namespace ferrite {
namespace {

// Each axis of `x` is summed, or shared with the other operand, or is x's own;
// and the other has one more.
Value AnyDot(Sketch& s, Value x) {
  x = s.Coerce(x, Domain::kNumber);
  Shape shape = s.shape(x);
  std::vector<Expr> axes;
  const int added = s.Between(0, s.rank(x));
  for (int axis = 0; axis < s.rank(x); ++axis) {
    if (s.Chance(40)) {
      axes.emplace_back(axis + (axis >= added));
    } else if (s.Chance(70)) {
      shape[axis] = 1;
    }
  }
  const int64_t room =
      40000 / std::max<int64_t>(s.Most(Product(s.shape(x))), 1);
  shape.insert(shape.begin() + added,
               s.PickExtent(std::clamp<int64_t>(room, 1, 70)));
  std::vector<Operand> operands = {
      s.Call("unsqueeze", {x}, {{"axis", Expr(added)}}),
      s.Input({s.dtype(x), shape})};
  if (s.Chance(30)) std::ranges::reverse(operands);
  return s.Call("dot", operands, {{"axes", axes}});
}

Value Convolve(Sketch& s, Value /*x*/) {
  const bool is_depthwise = s.Chance(35);
  const int64_t groups = is_depthwise ? s.Between(3, 21) : s.Pick({1, 1, 2});
  const int64_t inputs =
      is_depthwise ? s.Pick({1, 1, 2, 4}) : s.Pick({1, 3, 16});
  const int64_t outputs = is_depthwise ? inputs : s.Between(1, 19);
  const Expr batch = s.PickExtent(3), height = s.PickExtent(6) + 5,
             width = s.Between(5, 9);
  const DType type = s.PickType(Domain::kNumber);
  const Value x =
      s.Chance(50)
          ? s.Input({type, {batch, groups * inputs, height, width}})
          : s.Call("permute",
                   {s.Input({type, {batch, height, width, groups * inputs}})},
                   {{"axes", Shape{0, 3, 1, 2}}});
  const auto pair = [&](int least, int most) {
    return Shape{s.Between(least, most), s.Between(least, most)};
  };
  const Shape kernel = pair(1, 3);
  const bool is_transposed = s.Chance(25);
  const Value weight =
      s.Input({type,
               {groups * (is_transposed ? inputs : outputs),
                is_transposed ? outputs : inputs, kernel[0], kernel[1]}});
  return s.Call(is_transposed ? "conv_transpose" : "conv", {x, weight},
                {{"stride", pair(1, is_transposed ? 3 : 2)},
                 {"padding", pair(0, 2)},
                 {"dilation", pair(1, 2)},
                 {"groups", Expr(groups)}});
}

// Narrower types would round their weights at another point than the
// interpreter.
Value Attend(Sketch& s, Value x) {
  if (s.rank(x) < 2 || s.Most(s.shape(x).back()) > 64) return x;
  x = s.Call("tanh",
             {s.Cast(x, s.Pick({DType::kF32, DType::kF32, DType::kF64}))});
  Shape shape = s.shape(x);
  shape.end()[-2] = s.PickExtent(70);
  for (size_t axis = 0; axis + 2 < shape.size(); ++axis) {
    if (s.Chance(40)) shape[axis] = 1;
  }
  const Value keys = s.Call("tanh", {s.Input({s.dtype(x), shape})});
  shape.back() = s.Between(1, 20);
  const Value values = s.Call("tanh", {s.Input({s.dtype(x), shape})});
  return s.Call("attention", {x, keys, values}, {{"causal", s.Chance(50)}});
}

}  // namespace

RandomStep PickProductStep(Sketch& sketch) {
  return sketch.Pick({AnyDot, AnyDot, AnyDot, Convolve, Convolve, Attend});
}

}  // namespace ferrite
