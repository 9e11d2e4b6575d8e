// Random values. They depend on a seed alone, so every call draws the same.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

Var Draw(Call& call, std::string_view op, const Shape& shape, DType dtype) {
  return call.tracer()
      .RandomKey(call.Find<double>("seed"))
      .Op(op, {}, {{"shape", shape}, {"dtype", ComputeType(dtype)}});
}

Var Normal(Call& call, const Shape& shape, DType dtype) {
  return (Draw(call, "random_normal", shape, dtype) * call.Float("scale", 1) +
          call.Float("mean", 0))
      .Cast(dtype);
}

Var Uniform(Call& call, const Shape& shape, DType dtype) {
  const double low = call.Float("low", 0), high = call.Float("high", 1);
  return (Draw(call, "random_uniform", shape, dtype) * (high - low) + low)
      .Cast(dtype);
}

using Distribution = Var (*)(Call& call, const Shape& shape, DType dtype);

Operator::Translation OfShape(Distribution draw) {
  return [draw](Call& call) {
    return draw(call, AsSizes(call.Ints("shape")),
                call.Type("dtype", DType::kF32));
  };
}

Operator::Translation Like(Distribution draw) {
  return [draw](Call& call) {
    return draw(call, call[0].shape(), call.Type("dtype", call[0].dtype()));
  };
}

Var Bernoulli(Call& call, const Shape& shape, DType dtype) {
  return (Draw(call, "random_uniform", shape, call[0].dtype()) <
          call[0].Widen())
      .Cast(dtype);
}

// The greatest of the logits, once each has Gumbel noise.
absl::StatusOr<Results> Multinomial(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckRank(call[0], "the input", 2, 2));
  const Var logits = call[0].Widen();
  const Var draws =
      Draw(call, "random_uniform",
           {logits.dim(0), call.Count("sample_size", 1), logits.dim(1)},
           logits.dtype());
  const Var noise = (0 - draws.Op("log")).Op("log");
  return (logits.Unsqueeze(1) - noise)
      .Op("argmax", {}, {{"axis", 2}})
      .Cast(call.Type("dtype", DType::kI32));
}

absl::StatusOr<Results> Dropout(Call& call) {
  call.Ignore("ratio");  // Before opset 12 there is no training mode.
  const auto* given = call.Find<int64_t>("seed");
  const double seed = given ? static_cast<double>(*given) : 0;
  Tracer& tracer = call.tracer();
  const Var x = call[0];
  if (!call.Has(2) ||
      tracer.Deduce(call[2]) == std::vector<std::optional<Expr>>{0})
    return Results{x, tracer.Full(true, DType::kBool, x.shape())};
  const Var ratio = Select(
      call[2].Reshape({}),
      call.Has(1) ? call[1].Reshape({}).Widen() : tracer.Full(0.5, DType::kF32),
      0);
  const Var is_kept =
      tracer.RandomKey(given ? &seed : nullptr)
          .Op("random_uniform", {}, {{"shape", x.shape()}}) >= ratio;
  const Var scaled = x.Widen() / (1 - ratio);
  return Results{Select(is_kept, scaled, 0).Cast(x.dtype()), is_kept};
}

}  // namespace

Operators RandomOperators() {
  return {
      {"Bernoulli", 15, "f", Like(Bernoulli)},
      {"Dropout", 10, "f|fb", Dropout},
      {"Multinomial", 7, "f", Multinomial},
      {"RandomNormal", 1, "", OfShape(Normal)},
      {"RandomNormalLike", 1, "t", Like(Normal)},
      {"RandomUniform", 1, "", OfShape(Uniform)},
      {"RandomUniformLike", 1, "t", Like(Uniform)},
  };
}

}  // namespace ferrite::onnx
