#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "ferrite/ir/builder.h"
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

using List = std::vector<Expr>;

int PickAxis(Sketch& s, Value x) { return s.Between(0, s.rank(x) - 1); }

Value Reshape(Sketch& s, Value x, const Shape& shape) {
  return s.Call("reshape", {x}, {{"shape", shape}});
}

Value Permute(Sketch& s, Value x) {
  const std::vector<int> axes = s.PickPermutation(s.rank(x));
  const Value permuted =
      s.Call("permute", {x}, {{"axes", List(axes.begin(), axes.end())}});
  const bool meets_itself = s.shape(permuted) == s.shape(x) && s.Chance(60);
  return meets_itself ? Blend(s, x, permuted) : permuted;
}

Value MergeAxes(Sketch& s, Value x) {
  if (s.rank(x) < 2) return x;
  const int64_t first = s.Between(0, s.rank(x) - 2);
  const int64_t last = s.Between(first + 1, s.rank(x) - 1);
  return s.Call("flatten", {x}, {{"first", Expr(first)}, {"last", Expr(last)}});
}

Value SplitAxis(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  Shape shape = s.shape(x);
  const int axis = PickAxis(s, x);
  std::vector<int64_t> factors = {1};
  for (const int64_t factor : {2, 3, 4, 5, 7, 8, 16, 32}) {
    if (ExactDiv(shape[axis], factor)) factors.push_back(factor);
  }
  const int64_t factor = s.Pick(factors);
  shape[axis] = *ExactDiv(shape[axis], factor);
  shape.insert(shape.begin() + axis + s.Between(0, 1), factor);
  return Reshape(s, x, shape);
}

// The new axes share no boundary with the old, so addresses need a division.
Value Recut(Sketch& s, Value x) {
  Shape shape = s.shape(x);
  std::ranges::reverse(shape);
  return Reshape(s, x, shape);
}

Value Repeat(Sketch& s, Value x) {
  Shape shape = s.shape(x);
  const int64_t axis = s.Between(0, s.rank(x));
  shape.insert(shape.begin() + axis, 1);
  x = Reshape(s, x, shape);
  const int64_t count = s.Most(Product(shape));
  shape[axis] = s.PickExtent(std::max<int64_t>(3, 1000 / (count + 1)));
  // An input gives every new size its value.
  const Value other = s.Input({s.dtype(x), {shape[axis]}});
  if (s.Chance(50)) return s.Call("broadcast", {x}, {{"shape", shape}});
  Shape along(shape.size(), 1);
  along[axis] = shape[axis];
  return Blend(s, x, Reshape(s, other, along));
}

Value Slice(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  const int axis = PickAxis(s, x);
  const Expr extent = s.shape(x)[axis];
  const int step = s.Pick({1, 1, 1, 2, 3, -1, -2});
  Attributes attributes = {{"axis", Expr(axis)}, {"step", Expr(step)}};
  if (s.Chance(70)) {
    attributes[step > 0 ? "start" : "stop"] =
        s.Pick<Expr>({1, 1, 2, FloorDiv(extent, 2), FloorDiv(extent, 3)});
  }
  if (s.Chance(40)) attributes[step > 0 ? "stop" : "start"] = Expr(-1);
  return s.Call("slice", {x}, std::move(attributes));
}

Value Row(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  const int axis = PickAxis(s, x);
  const int64_t least = s.Least(s.shape(x)[axis]);
  if (least == 0) return x;
  const Expr index = s.Between(-least, least - 1);
  return s.Call("select_index", {x}, {{"axis", Expr(axis)}, {"index", index}});
}

// A value meets itself at other coordinates, which no fusion may take for the
// same ones.
Value MeetShifted(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  const Expr axis = PickAxis(s, x);
  if (s.Chance(50)) return Blend(s, x, s.Call("flip", {x}, {{"axis", axis}}));
  const Expr cut = s.Pick({1, 2, 8});
  const Value head = s.Call("slice", {x}, {{"axis", axis}, {"stop", cut}});
  const Value tail = s.Call("slice", {x}, {{"axis", axis}, {"start", cut}});
  const Value rolled = s.Call("concat", {tail, head}, {{"axis", axis}});
  return Blend(s, x, Reshape(s, rolled, s.shape(x)));
}

Value SlidingWindows(Sketch& s, Value x) {
  const Expr count = Product(s.shape(x));
  const int64_t width = s.Pick({2, 3, 5, 16});
  const int64_t step = s.Pick<int64_t>({width, width / 2, width + 1});
  const int64_t offset = s.Between(0, 2);
  if (s.Least(count) < width + offset) return x;
  const Expr windows = FloorDiv(count - width - offset, step) + 1;
  return s.Call("strided", {x},
                {{"shape", List{windows, width}},
                 {"strides", List{step, 1}},
                 {"offset", Expr(offset)}});
}

Value Pad(Sketch& s, Value x) {
  List before, after;
  for (const Expr& extent : s.shape(x)) {
    const int64_t crop = s.Least(extent) >= 2 ? -1 : 0;
    const bool padded = s.Chance(60);
    for (List* side : {&before, &after}) {
      side->push_back(padded ? s.Pick<int64_t>({0, 1, 1, 2, 9, crop}) : 0);
    }
  }
  Operand fill = Expr(s.Pick({0, 1}));
  if (s.Chance(30)) fill = s.Input({s.dtype(x), {}});
  return s.Call("pad", {x, fill}, {{"before", before}, {"after", after}});
}

Value Concat(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  const int axis = PickAxis(s, x);
  std::vector<Operand> pieces = {x};
  for (int count = s.Pick({1, 1, 1, 2, 2, 9}); count > 0; --count) {
    Shape shape = s.shape(x);
    Value piece;
    if (s.Chance(50)) {
      piece = s.Call("broadcast", {s.Cast(s.PickPartner(x), s.dtype(x))},
                     {{"shape", shape}});
    } else {
      shape[axis] = s.PickExtent(s.Most(shape[axis]) + 1);
      piece = s.Input({s.dtype(x), shape});
    }
    pieces.insert(pieces.begin() + s.Between(0, std::ssize(pieces)), piece);
  }
  return s.Call("concat", pieces, {{"axis", Expr(axis)}});
}

// Valid indices into an axis of `extent`, as an input or computed.
Value Indices(Sketch& s, const Shape& shape, const Expr& extent, bool wrap) {
  if (s.Chance(25)) {
    const Value any = s.Input({DType::kI64, shape});
    return s.Call("mod", {any, extent});
  }
  DType type = s.Pick({DType::kI64, DType::kI32});
  if (s.Most(extent) < 128 && s.Chance(30)) type = s.PickType(Domain::kInteger);
  const bool negative = wrap && IsSignedInteger(type);
  return s.IndexInput({type, shape}, negative ? -extent : 0, extent - 1);
}

Value Gather(Sketch& s, Value x) {
  const Shape whole = s.shape(x);
  List axes;
  int64_t room = 4;
  for (int axis = 0; axis < s.rank(x); ++axis) {
    if (s.Least(whole[axis]) == 0 || !s.Chance(50)) continue;
    axes.push_back(axis);
    room *= s.Most(whole[axis]);
  }
  if (axes.empty()) return x;
  Shape shape;
  if (s.Chance(90)) shape.push_back(s.PickExtent(room / 2));
  if (s.Chance(25)) shape.push_back(s.PickExtent(3));
  const bool wrap = s.Chance(30);
  std::vector<Operand> operands = {x};
  for (const Expr& axis : axes) {
    operands.emplace_back(Indices(s, shape, whole[*axis.AsConstant()], wrap));
  }
  return s.Call("gather", operands, {{"axes", axes}, {"wrap", wrap}});
}

// Takes its indices from a gather, and its values from whatever fits that.
Value Scatter(Sketch& s, Value x) {
  const Value picked = Gather(s, x);
  if (picked == x) return x;
  const Node gather = s.node(picked);
  std::vector<Operand> operands(gather.operands.begin(), gather.operands.end());
  operands.insert(operands.begin() + 1,
                  s.Cast(s.Call("broadcast", {s.PickPartner(picked)},
                                {{"shape", s.shape(picked)}}),
                         s.dtype(x)));
  return s.Call(s.Pick({"scatter", "scatter", "scatter_add", "scatter_add",
                        "scatter_mul", "scatter_max", "scatter_min"}),
                operands, gather.attributes);
}

Value PutAlongAxis(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  const int axis = PickAxis(s, x);
  Shape shape = s.shape(x);
  const Expr extent = shape[axis];
  if (s.Least(extent) == 0) return x;
  if (s.Chance(60)) shape[axis] = s.Pick({1, 2, 7});
  const Value values = s.Input({s.dtype(x), shape});
  const Value indices = Indices(s, shape, extent, /*wrap=*/false);
  return s.Call(s.Pick({"put_along_axis", "add_along_axis", "max_along_axis"}),
                {x, values, indices}, {{"axis", Expr(axis)}});
}

Value Sort(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  const int axis = PickAxis(s, x);
  const Expr k = Min(s.shape(x)[axis], s.Pick({1, 3, 10}));
  const std::vector<Value> results =
      s.Chance(50)
          ? s.Apply("sort", {x},
                    {{"axis", Expr(axis)}, {"descending", s.Chance(50)}})
          : s.Apply("top_k", {x}, {{"k", k}, {"axis", Expr(axis)}});
  return results.empty() ? x : s.Pick(results);
}

Value TakeAlongAxis(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  const Expr axis = PickAxis(s, x);
  Shape shape = s.shape(x);
  const Expr extent = shape[*axis.AsConstant()];
  if (s.Least(extent) == 0) return x;
  Value indices;
  if (s.Chance(35)) {
    indices = s.Call("argmax", {s.Coerce(x, Domain::kNumber)},
                     {{"axis", axis}, {"keepdim", true}});
  } else {
    if (s.Chance(50)) shape[*axis.AsConstant()] = 1;
    indices = Indices(s, shape, extent, /*wrap=*/false);
  }
  return s.Call("take_along_axis", {x, indices}, {{"axis", axis}});
}

// Uses `x` itself to choose rows of a table.
Value LookUp(Sketch& s, Value x) {
  const Expr rows = s.Pick({1, 5, 33});
  const Value ids = s.Call("mod", {s.Cast(x, DType::kI32), rows});
  const Value table = s.Input({s.PickType(), {rows, s.PickExtent(9)}});
  return s.Call("embedding", {table, ids});
}

}  // namespace

RandomStep PickMovementStep(Sketch& sketch) {
  return sketch.Pick(
      {Permute, Permute, Permute,      MergeAxes, SplitAxis,   Recut,
       Repeat,  Slice,   Slice,        Row,       MeetShifted, SlidingWindows,
       Pad,     Pad,     Concat,       Concat,    Gather,      TakeAlongAxis,
       LookUp,  Scatter, PutAlongAxis, Sort});
}

}  // namespace ferrite
