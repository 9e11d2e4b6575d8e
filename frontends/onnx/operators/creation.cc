// Constants, ranges, and the shapes of tensors as tensors.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <numbers>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

template <typename Element>
absl::StatusOr<Results> Listed(Call& call, DType dtype,
                               std::vector<int64_t> shape,
                               std::span<const Element> elements) {
  FERRITE_ASSIGN_OR_RETURN(Tensor tensor,
                           Tensor::Zeros(dtype, std::move(shape)));
  for (size_t i = 0; i < elements.size(); ++i) tensor.Set(i, elements[i]);
  return call.tracer().Constant(
      std::make_shared<const Tensor>(std::move(tensor)));
}

absl::StatusOr<Results> Constant(Call& call) {
  if (const auto* data = call.Find<Data>("value")) {
    FERRITE_RETURN_IF_ERROR(data->status());
    return call.tracer().Constant(**data);
  }
  if (const auto* one = call.Find<int64_t>("value_int")) {
    return Listed<int64_t>(call, DType::kI64, {}, {one, 1});
  }
  if (const auto* one = call.Find<double>("value_float")) {
    return Listed<double>(call, DType::kF32, {}, {one, 1});
  }
  if (const auto* list = call.Find<std::vector<int64_t>>("value_ints")) {
    return Listed<int64_t>(call, DType::kI64, {std::ssize(*list)}, *list);
  }
  if (const auto* list = call.Find<std::vector<double>>("value_floats")) {
    return Listed<double>(call, DType::kF32, {std::ssize(*list)}, *list);
  }
  FERRITE_RETURN_IF_ERROR(call.CheckAllRead());
  return Invalid("it has no value");
}

absl::StatusOr<Results> ConstantOfShape(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Shape shape, call.Sizes(0));
  const auto* value = call.Find<Data>("value");
  if (value == nullptr) return call.tracer().Full(0, DType::kF32, shape);
  FERRITE_RETURN_IF_ERROR(value->status());
  return call.tracer().Constant(**value).Reshape({}).Broadcast(shape);
}

Var ShapeOf(Call& call) {
  const Shape shape = call[0].shape();
  const int64_t rank = shape.size();
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound(call.Int("start", 0));
  const int64_t end = std::max(start, bound(call.Int("end", rank)));
  return call.tracer().Sizes({shape.begin() + start, shape.begin() + end},
                             {end - start});
}

Var Size(Call& call) {
  return call.tracer().Sizes({Product(call[0].shape())}, {});
}

absl::StatusOr<Results> Range(Call& call) {
  call.Ignore("stash_type");  // Floats are computed in f64.
  Tracer& tracer = call.tracer();
  const DType dtype = call[0].dtype();
  Attributes attributes = {{"dtype", dtype}};
  std::vector<Var> wide;
  for (const auto& [input, name] :
       {std::pair{0, "start"}, {1, "stop"}, {2, "step"}}) {
    wide.push_back(call[input].Reshape({}).Cast(IsFloat(dtype) ? DType::kF64
                                                               : DType::kI64));
    for (const std::optional<Expr>& known : tracer.Deduce(call[input])) {
      if (known) attributes[name] = *known;
    }
  }
  if (attributes.size() == 4) return tracer.Apply("arange", {}, attributes)[0];
  const Var start = wide[0], step = wide[2], span = wide[1] - start;
  const Var count = IsFloat(dtype) ? (span / step).Op("ceil").Cast(DType::kI64)
                                   : 0 - (0 - span).Op("floor_div", {step});
  const Expr length =
      Product(tracer.ReadSizes(count.Op("maximum", {0}), call.Stem(1)));
  return (tracer.Iota({length}).Cast(step.dtype()) * step + start).Cast(dtype);
}

absl::StatusOr<Results> EyeLike(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckRank(call[0], "the input", 2, 2));
  const Shape shape = call[0].shape();
  const Var diagonal =
      call.tracer().Iota(shape, 1) - call.tracer().Iota(shape, 0);
  return diagonal.Op("eq", {call.Int("k", 0)})
      .Cast(call.Type("dtype", call[0].dtype()));
}

// a0 - a1 * cos(angle) + a2 * cos(2 * angle), over one turn.
absl::StatusOr<Results> CosineWindow(Call& call, double a0, double a1,
                                     double a2) {
  FERRITE_ASSIGN_OR_RETURN(const Expr size, call.Size(0));
  const Expr period = call.Flag("periodic", true) ? size : size - 1;
  const Var angle = call.tracer().Iota({size}).Cast(DType::kF64) *
                    (2 * std::numbers::pi) / period;
  const Var first = a0 - angle.Op("cos") * a1;
  return (first + (angle * 2).Op("cos") * a2)
      .Cast(call.Type("output_datatype", DType::kF32));
}

absl::StatusOr<Results> BlackmanWindow(Call& call) {
  return CosineWindow(call, 0.42, 0.5, 0.08);
}

absl::StatusOr<Results> HammingWindow(Call& call) {
  if (call.opset() < 29) return CosineWindow(call, 25.0 / 46, 21.0 / 46, 0);
  return CosineWindow(call, call.Float("alpha", 0.54), call.Float("beta", 0.46),
                      0);
}

absl::StatusOr<Results> HannWindow(Call& call) {
  return CosineWindow(call, 0.5, 0.5, 0);
}

}  // namespace

Operators CreationOperators() {
  return {
      {"BlackmanWindow", 17, "i", BlackmanWindow},
      {"Constant", 1, "", Constant},
      {"ConstantOfShape", 9, "i", ConstantOfShape},
      {"EyeLike", 9, "t", EyeLike},
      {"HammingWindow", 17, "i", HammingWindow},
      {"HannWindow", 17, "i", HannWindow},
      {"Range", 11, "NNN", Range},
      {"Shape", 1, "t", ShapeOf},
      {"Size", 1, "t", Size},
  };
}

}  // namespace ferrite::onnx
