// Pooling.

#include "ferrite/frontends/onnx/operators/pooling.h"

#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/sliding.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

absl::StatusOr<Attributes> PoolAttributes(Call& call, Var x) {
  FERRITE_ASSIGN_OR_RETURN(const Sliding sliding, Sliding::Read(call, x));
  Attributes attributes = sliding.attributes();
  attributes["kernel"] = sliding.kernel;
  attributes["ceil"] = call.Flag("ceil_mode") && sliding.auto_pad == "NOTSET";
  return attributes;
}

absl::StatusOr<Results> MaxPool(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(const Attributes attributes,
                           PoolAttributes(call, call[0]));
  const bool is_column_major = call.Flag("storage_order");
  if (!call.Wants(1)) return x.Op("max_pool", {}, attributes);
  const std::vector<Var> pooled =
      call.tracer().Apply("max_pool_with_index", {x}, attributes);
  Var index = pooled[1];
  if (is_column_major) {
    Var rest = std::exchange(index, call.tracer().Full(0, DType::kI64));
    for (int axis = x.rank() - 1; axis >= 2; --axis) {
      const Var coordinate = rest.Op("mod", {x.dim(axis)});
      index = index * x.dim(axis) + coordinate;
      rest = rest.Op("floor_div", {x.dim(axis)});
    }
  }
  // ONNX counts from the start of the tensor, and not of the channel.
  Shape channels(x.rank(), 1);
  channels[0] = x.dim(0);
  channels[1] = x.dim(1);
  const Var channel = call.tracer().Iota({Product(channels)}).Reshape(channels);
  return Results{pooled[0], channel * DenseStrides(x.shape())[1] + index};
}

// The p-norms of input 0, where the operator `sum` adds up each window.
Var Norms(Call& call, std::string_view sum, const Attributes& attributes) {
  const double p = call.Count("p", 2);
  return call[0]
      .Widen()
      .Op("abs")
      .Op("pow", {p})
      .Op(sum, {}, attributes)
      .Op("pow", {1 / p})
      .Cast(call[0].dtype());
}

absl::StatusOr<Results> LpPool(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(Attributes attributes,
                           PoolAttributes(call, call[0]));
  attributes["divisor"] = 1;
  return Norms(call, "avg_pool", attributes);
}

// The attributes of a reduction over the spatial axes.
absl::StatusOr<Attributes> OverSpace(Var x) {
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 3));
  return Attributes{{"axis", AsSizes(AxesFrom(2, x.rank()))},
                    {"keepdim", true}};
}

absl::StatusOr<Results> GlobalMaxPool(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Attributes space, OverSpace(call[0]));
  return call[0].Op("max", {}, space);
}

absl::StatusOr<Results> GlobalLpPool(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Attributes space, OverSpace(call[0]));
  return Norms(call, "sum", space);
}

}  // namespace

absl::StatusOr<Var> AveragePool(Call& call, Var x) {
  FERRITE_ASSIGN_OR_RETURN(Attributes attributes, PoolAttributes(call, x));
  attributes["count_padding"] = call.Flag("count_include_pad");
  return x.Op("avg_pool", {}, attributes);
}

absl::StatusOr<Var> GlobalAveragePool(Call& /*call*/, Var x) {
  FERRITE_ASSIGN_OR_RETURN(const Attributes space, OverSpace(x));
  return x.Op("mean", {}, space);
}

Operators PoolingOperators() {
  return {
      {"AveragePool", 1, "f",
       [](Call& call) { return AveragePool(call, call[0]); }},
      {"GlobalAveragePool", 1, "f",
       [](Call& call) { return GlobalAveragePool(call, call[0]); }},
      {"GlobalLpPool", 2, "f", GlobalLpPool},
      {"GlobalMaxPool", 1, "f", GlobalMaxPool},
      {"LpPool", 2, "f", LpPool},
      {"MaxPool", 1, "n", MaxPool},
  };
}

}  // namespace ferrite::onnx
