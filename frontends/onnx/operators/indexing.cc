// Operators whose addresses depend on the elements of a tensor.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// Negative indices count from `extent`.
Var Wrapped(Var indices, const Expr& extent) {
  indices = indices.Cast(DType::kI64);
  return Select(indices < 0, indices + extent, indices);
}

absl::StatusOr<Results> Gather(Call& call) {
  const Var x = call[0], indices = call[1];
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(call.Int("axis", 0), x.rank()));
  const std::optional<Expr> index =
      indices.rank() == 0 ? call.tracer().Deduce(indices)[0] : std::nullopt;
  return index ? x.At(axis, *index) : x.Take(axis, indices);
}

absl::StatusOr<Results> GatherElements(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(call.Int("axis", 0), x.rank()));
  return x.Op("take_along_axis", {Wrapped(call[1], x.dim(axis))},
              {{"axis", axis}});
}

// An index for each leading axis of input 0: the position along each of the
// first `batch` axes of input 1, and then the entries along its last.
absl::StatusOr<std::vector<Operand>> Coordinates(Call& call, int64_t batch) {
  const Var x = call[0], indices = call[1];
  FERRITE_RETURN_IF_ERROR(CheckRank(indices, "the indices", 1));
  if (batch < 0 || batch >= indices.rank()) {
    return Invalid("'batch_dims' cannot be ", batch);
  }
  Shape shape = indices.shape();
  const int64_t depth = shape.back().AsConstant().value_or(0);
  if (depth < 1 || depth > x.rank() - batch) {
    return Invalid("the last extent of the indices must be from 1 to ",
                   x.rank() - batch, ", not ", shape.back());
  }
  shape.pop_back();
  std::vector<Operand> coordinates;
  for (int axis = 0; axis < batch; ++axis) {
    call.tracer().RequireEqual(shape[axis], x.dim(axis),
                               "the data and the indices must have one batch");
    coordinates.emplace_back(call.tracer().Iota(shape, axis));
  }
  for (int i = 0; i < depth; ++i) coordinates.emplace_back(indices.At(-1, i));
  return coordinates;
}

Attributes LeadingAxes(int count) {
  return {{"axes", AsSizes(AxesFrom(0, count))}, {"wrap", true}};
}

absl::StatusOr<Results> GatherND(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const auto coordinates,
                           Coordinates(call, call.Int("batch_dims", 0)));
  return call[0].Op("gather", coordinates, LeadingAxes(coordinates.size()));
}

// Applies the attribute `reduction`. `scatter` takes the name of one, the data
// and the updates.
Var Scattered(Call& call,
              absl::FunctionRef<Var(std::string_view, Var, Var)> scatter) {
  const std::string_view reduction =
      call.Choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  const Var x = call[0], updates = call[2];
  if (reduction != "mean") return scatter(reduction, x, updates);
  const auto ones = [](Var like) {
    return like.tracer().Full(1, DType::kI64, like.shape());
  };
  const Var own = ones(x), counts = scatter("add", own, ones(updates)),
            wide = x.Widen();
  return scatter("add", wide, updates.Widen())
      .Op(IsFloat(x.dtype()) ? "div" : "floor_div", {counts})
      .Cast(x.dtype());
}

absl::StatusOr<Results> ScatterND(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const auto coordinates, Coordinates(call, 0));
  return Scattered(call, [&](std::string_view reduction, Var x, Var updates) {
    std::vector<Operand> operands = coordinates;
    operands.insert(operands.begin(), updates);
    return x.Op(
        reduction == "none" ? "scatter" : absl::StrCat("scatter_", reduction),
        operands, LeadingAxes(coordinates.size()));
  });
}

absl::StatusOr<Results> ScatterElements(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           Axis(call.Int("axis", 0), call[0].rank()));
  const Var indices = Wrapped(call[1], call[0].dim(axis));
  return Scattered(call, [&](std::string_view reduction, Var x, Var updates) {
    return x.Op(
        absl::StrCat(reduction == "none" ? "put" : reduction, "_along_axis"),
        {updates, indices}, {{"axis", axis}});
  });
}

absl::StatusOr<Results> TensorScatter(Call& call) {
  const Var cache = call[0], update = call[1];
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           Axis(call.Int("axis", -2), cache.rank()));
  if (axis == 0) return Invalid("the axis cannot be that of the batch");
  Shape shape = cache.shape();
  shape[axis] = update.dim(axis);
  Var position = call.tracer().Iota(shape, axis);
  if (call.Has(2)) position = position + call[2].Along(0, cache.rank());
  if (call.Choice("mode", {"linear", "circular"}) == "circular") {
    position = position.Op("mod", {cache.dim(axis)});
  }
  return call.tracer().Replaces(
      cache.Op("put_along_axis", {update, position}, {{"axis", axis}}), cache);
}

absl::StatusOr<Results> OneHot(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(
      const Expr depth,
      call.With({call[0], call[1].Cast(DType::kI64)}).Size(1));
  const int rank = call[0].rank() + 1;
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(call.Int("axis", -1), rank));
  const Var classes = call.tracer().Iota({depth}).Along(axis, rank);
  const Var is_hot =
      Wrapped(call[0], depth).Unsqueeze(axis).Op("eq", {classes});
  const Var values = call[2].Reshape({2});
  const Var hot = values.At(0, 1);
  return Select(is_hot, hot, values.At(0, 0));
}

absl::StatusOr<Results> ReverseSequence(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(
      const std::vector<int> axes,
      Axes(std::array{call.Int("batch_axis", 1), call.Int("time_axis", 0)},
           x.rank()));
  const Var length = call[1].Along(axes[0], x.rank());
  const Var time = call.tracer().Iota(x.shape(), axes[1]);
  const Var mirrored = length - 1 - time;
  return x.Op("take_along_axis", {Select(time < length, mirrored, time)},
              {{"axis", axes[1]}});
}

absl::StatusOr<Results> TopK(Call& call) {
  call.Ignore("sorted");  // Otherwise any order will do.
  FERRITE_ASSIGN_OR_RETURN(const Expr k, call.Size(1));
  return call.tracer().Apply("top_k", {call[0]},
                             {{"k", k},
                              {"axis", call.Int("axis", -1)},
                              {"largest", call.Flag("largest", true)}});
}

}  // namespace

Operators IndexingOperators() {
  return {
      {"Gather", 1, "ti", Gather},
      {"GatherElements", 11, "ti", GatherElements},
      {"GatherND", 11, "ti", GatherND},
      {"OneHot", 11, "nnt", OneHot},
      {"ReverseSequence", 10, "ti", ReverseSequence},
      {"Scatter", 9, "TiT", ScatterElements},
      {"ScatterElements", 11, "TiT", ScatterElements},
      {"ScatterND", 11, "TiT", ScatterND},
      {"TensorScatter", 24, "TT|i", TensorScatter},
      {"TopK", 10, "ni", TopK},
  };
}

}  // namespace ferrite::onnx
