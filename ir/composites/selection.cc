// The operators whose results have sizes that depend on the data.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/body.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/promotion.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

Var Iota(Call& call, const Shape& shape, int axis = 0) {
  return call.Op("iota", {}, {{"shape", shape}, {"axis", axis}});
}

Var Flat(Var x) { return x.Reshape({Product(x.shape())}); }

Var Prefix(Var vector, const Expr& count) {
  return vector.Op("window", {}, {{"start", 0}, {"step", 1}, {"shape", count}});
}

Var Pick(Var x, Var rows) { return x.Op("gather", {rows}, {{"axes", 0}}); }

Var Along(Var x, Var positions) {
  return x.Op("take_along_axis", {positions}, {{"axis", -1}});
}

Var Column(Var x, int index) {
  return x.Op("select_index", {}, {{"axis", -1}, {"index", index}});
}

// Where the vector `flags` is true. This defines `count`.
Var TruePositions(Call& call, Var flags, const Expr& count) {
  const Expr length = Product(flags.shape());
  flags.Op("sum").Op("read_size", {},
                     {{"defines", count}, {"typical", CeilDiv(length, 4)}});
  // All others go to one place more.
  const Var places = Select(flags, flags.Op("cumsum") - 1, count);
  const Var zeros = call.Op("full", {}, {{"shape", count + 1}, {"value", 0}});
  return Prefix(
      zeros.Op("scatter", {Iota(call, {length}), places}, {{"axes", 0}}),
      count);
}

// The coordinates in `shape` of each row-major position.
std::vector<Var> Unflattened(Var positions, const Shape& shape) {
  std::vector<Var> coordinates(shape.size(), positions);
  for (size_t axis = shape.size(); axis-- > 1;) {
    const Expr extent = Max(shape[axis], 1);
    coordinates[axis - 1] = coordinates[axis].Op("floor_div", {extent});
    coordinates[axis] = coordinates[axis] - coordinates[axis - 1] * extent;
  }
  return coordinates;
}

Var SideBySide(Call& call, const std::vector<Var>& columns) {
  std::vector<Operand> parts;
  for (const Var column : columns) parts.emplace_back(Unsqueeze(column, 1));
  return call.Op("concat", parts, {{"axis", 1}});
}

absl::StatusOr<Results> NonZero(Call& call) {
  const Expr count = call.NewSize(0, "count");
  const Var positions =
      TruePositions(call, Flat(call[0]).Cast(DType::kBool), count);
  if (call[0].rank() == 0) return Iota(call, {count, 0});
  return SideBySide(call, Unflattened(positions, call[0].shape()));
}

absl::StatusOr<Results> MaskedSelect(Call& call) {
  if (call[1].dtype() != DType::kBool)
    return Invalid("the mask must be bool, not ", call[1].dtype());
  FERRITE_ASSIGN_OR_RETURN(const Shape shape, CommonShape(call));
  const Var mask = Flat(call[1].Broadcast(shape));
  return Pick(Flat(call[0].Broadcast(shape)),
              TruePositions(call, mask, call.NewSize(0, "count")));
}

// Sorts by the last column, and then stably by each earlier one.
Var OrderOfRows(Call& call, Var rows) {
  const Shape shape = rows.shape();
  if (shape[1] == 1) return Flat(rows).Op("argsort");
  const Expr done = call.NewSize(1, "column");
  Body body(call);
  const Var order = body.Input({DType::kI64, {shape[0]}}),
            all = body.Input(rows.type());
  const Var keys = all.Op("select_index", {},
                          {{"axis", 1}, {"index", -1 - body.Import(done)}});
  const Var next = Pick(order, Pick(keys, order).Op("argsort"));
  return call.Op(
      "for", {Iota(call, {shape[0]}), rows},
      {{"body", body.Finish({next})}, {"count", shape[1]}, {"defines", done}});
}

absl::StatusOr<Results> Unique(Call& call) {
  const Expr count = call.NewSize(0, "count");
  const Var x = call.Has("axis") ? call[0] : Flat(call[0]);
  int axis = 0;
  if (call.Has("axis")) {
    FERRITE_ASSIGN_OR_RETURN(axis, call.GetAxis("axis", x.rank()));
  }
  std::vector<int> axes = AxisRange(0, x.rank());
  std::rotate(axes.begin(), axes.begin() + axis, axes.begin() + axis + 1);
  const Expr length = x.shape()[axis];
  const Var rows =
      x.Op("permute", {}, {{"axes", AsList(axes)}})
          .Reshape({length, Product(WithoutAxes(x.shape(), {axis}))});
  const Var ranks = Iota(call, {length});
  const Var order =
      call.Get<bool>("consecutive") ? ranks : OrderOfRows(call, rows);
  const Var sorted = Pick(rows, order);
  const Var earlier = Pick(sorted, (ranks - 1).Op("maximum", {0}));
  const Var is_first =
      sorted.Op("ne", {earlier}).Op("any", {}, {{"axis", 1}}) | (ranks < 1);
  const Var starts = TruePositions(call, is_first, count);
  const Var firsts = Pick(order, starts);
  const Var inverse =
      ranks.Op("scatter", {is_first.Op("cumsum") - 1, order}, {{"axes", 0}});
  const Var ends = starts.Op("pad", {length}, {{"before", -1}, {"after", 1}});
  return Results{x.Op("index_select", {firsts}, {{"axis", axis}}), firsts,
                 call.Has("axis") ? inverse : inverse.Reshape(call[0].shape()),
                 ends - starts};
}

// One step of the greedy search, in every class at once. It keeps the first box
// that is left, and removes those that overlap it. `row` is [..., candidates].
GraphRef Suppression(Call& call, const Shape& row, DType dtype) {
  Shape single = row;
  single.back() = 1;
  Body body(call);
  const Var is_left = body.Input({DType::kBool, row}),
            first = body.Input({DType::kI32, single});
  const Var positions = body.Input({DType::kI32, row}),
            threshold = body.Input({dtype, {}});
  const Var kept = first.Op("minimum", {row.back() - 1});
  const auto overlap = [&] {
    const Var low = body.Input({dtype, row}), high = body.Input({dtype, row});
    const Var start = low.Op("maximum", {Along(low, kept)});
    return (high.Op("minimum", {Along(high, kept)}) - start).Op("maximum", {0});
  };
  const Var height = overlap(), both = height * overlap();
  const Var area = body.Input({dtype, row});
  const Var is_covered = both / (area + Along(area, kept) - both) > threshold;
  const Var stays = (is_left & (positions > first)) & is_covered.Op("not");
  const Var next =
      Select(stays, positions, row.back()).Op("reduce_min", {}, {{"axes", -1}});
  return body.Finish({(next < row.back()).Op("any"), stays, next, first});
}

absl::StatusOr<Results> NonMaxSuppression(Call& call) {
  const Expr count = call.NewSize(0, "count"),
             candidates = call.NewSize(1, "candidates"),
             rounds = call.NewSize(2, "rounds");
  FERRITE_ASSIGN_OR_RETURN(const Var boxes, WideOperand(call));
  if (boxes.rank() != 3 || boxes.shape()[2] != 4 || call[1].rank() != 3 ||
      !IsFloat(call[1].dtype()))
    return Invalid(
        "needs boxes of [batch, n, 4] and float scores of [batch, classes, n]");
  const Var scores = call[1].Broadcast(
      {boxes.shape()[0], call[1].shape()[1], boxes.shape()[1]});
  const Var counts = call.operand_count() > 3 ? scores > call[3].Reshape({})
                                              : scores.Op("isnan").Op("not");
  const Var most = Flat(counts.Op("sum", {}, {{"axis", -1}}))
                       .Op("reduce_max", {}, {{"axes", 0}})
                       .Op("maximum", {0});
  most.Op("read_size", {},
          {{"defines", candidates}, {"typical", boxes.shape()[1]}});
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      std::numeric_limits<int32_t>::max() - candidates,
      "there may be at most 2^31 - 1 boxes"));

  const Var order = call.PairOp("top_k", {Select(counts, scores, -HUGE_VAL)},
                                {{"k", candidates}})
                        .second;
  const Shape row = {boxes.shape()[0], call[1].shape()[1], candidates};
  const auto corner = [&](int which) {
    return Column(boxes, which)
        .Op("gather", {Iota(call, row), order}, {{"axes", AsList({0, 1})}});
  };
  const Var is_left = Along(counts, order),
            positions = Iota(call, row, 2).Cast(DType::kI32);
  const Var first = Select(is_left, positions, candidates)
                        .Op("reduce_min", {}, {{"axes", 2}});
  std::vector<Operand> operands = {is_left.Op("any"), is_left, first, positions,
                                   call[2].Reshape({}).Cast(boxes.dtype())};
  std::vector<Var> sides;
  for (const int axis : {0, 1}) {
    const Var a = corner(axis), b = corner(axis + 2),
              low = a.Op("minimum", {b}), high = a.Op("maximum", {b});
    operands.insert(operands.end(), {low, high});
    sides.push_back(high - low);
  }
  operands.emplace_back(sides[0] * sides[1]);
  Attributes loop = {{"body", Suppression(call, row, boxes.dtype())},
                     {"carried", 2},
                     {"defines", rounds}};
  if (call.Has("most")) loop["count"] = call.attribute("most");
  const Var history = call.TupleOp("while", operands, loop).vars[2];

  const Shape by_class = {row[0], row[1], rounds};
  const Var kept =
      Flat(history.Op("permute", {}, {{"axes", AsList({1, 2, 0, 3})}}));
  const Var found = TruePositions(call, kept < candidates, count);
  std::vector<Var> columns = Unflattened(found, by_class);
  columns[2] = order.Op("gather", {columns[0], columns[1], Pick(kept, found)},
                        {{"axes", AsList({0, 1, 2})}});
  return SideBySide(call, columns);
}

}  // namespace

void AddSelectionComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter defines = Parameter::Defines();
  registry.AddComposite({"nonzero", 1, 1, kSeparate, NonZero, {defines}});
  registry.AddComposite(
      {"masked_select", 2, 2, kOwnTypes, MaskedSelect, {defines}});
  registry.AddComposite({"unique",
                         1,
                         1,
                         kSeparate,
                         Unique,
                         {Parameter::Optional("axis", kInt),
                          {"consecutive", kBool, false},
                          defines}});
  registry.AddComposite({"non_max_suppression",
                         3,
                         4,
                         kSeparate,
                         NonMaxSuppression,
                         {Parameter::Optional("most", kSize), defines}});
}

}  // namespace ferrite
