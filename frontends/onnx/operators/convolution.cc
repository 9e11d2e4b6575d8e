// Convolutions, in floats and quantised.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/operators/sliding.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

absl::StatusOr<Sliding> ReadSliding(Call& call, Var x, Var weights) {
  FERRITE_RETURN_IF_ERROR(CheckRank(weights, "the weights", 3));
  const Shape shape = weights.shape();
  return Sliding::Read(call, x, {shape.begin() + 2, shape.end()});
}

// The weights, and the bias if the call has the input `bias`.
std::vector<Operand> WithBias(const Call& call, Var weights, int bias) {
  if (!call.Has(bias)) return {weights};
  return {weights, call[bias]};
}

absl::StatusOr<Var> Convolve(Call& call, Var x, Var weights, int bias) {
  FERRITE_ASSIGN_OR_RETURN(const Sliding sliding,
                           ReadSliding(call, x, weights));
  Attributes attributes = sliding.attributes();
  attributes["groups"] = call.Count("group", 1);
  return x.Op("conv", WithBias(call, weights, bias), attributes);
}

absl::StatusOr<Results> Conv(Call& call) {
  return Convolve(call, call[0], call[1], 2);
}

absl::StatusOr<Results> ConvTranspose(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(Sliding sliding, ReadSliding(call, x, call[1]));
  const int count = sliding.kernel.size();
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Expr> extra,
                           PerAxis(call, "output_padding", count, 0));
  const Shape wanted = AsSizes(call.Ints("output_shape"));
  if (!wanted.empty() && wanted.size() != count) {
    return Invalid("'output_shape' must have length ", count);
  }
  for (int i = 0;
       i < count && (!wanted.empty() || sliding.auto_pad.starts_with("SAME"));
       ++i) {
    const Expr full =
        (x.dim(2 + i) - 1) * sliding.stride[i] + extra[i] + sliding.Span(i);
    const Expr excess =
        full - (wanted.empty() ? x.dim(2 + i) * sliding.stride[i] : wanted[i]);
    // A result that is to be longer than the full one grows at its end.
    sliding.SetPadding(i, Max(excess, 0));
    sliding.after[i] += Min(excess, 0);
  }
  Attributes attributes = sliding.attributes();
  attributes["groups"] = call.Count("group", 1);
  attributes["output_padding"] = extra;
  return x.Op("conv_transpose", WithBias(call, call[1], 2), attributes);
}

// The convolution of `image` and the input `w`, each less its zero point.
absl::StatusOr<Var> IntegerConvolution(Call& call, Var image, int x_zero, int w,
                                       int w_zero, int bias) {
  const Var x =
      Centered(image, call.Has(x_zero) ? std::optional(call[x_zero].Reshape({}))
                                       : std::nullopt);
  const Var weights = Centered(
      call[w], call.Has(w_zero)
                   ? std::optional(call[w_zero].Along(0, call[w].rank()))
                   : std::nullopt);
  return Convolve(call, x, weights, bias);
}

absl::StatusOr<Results> ConvInteger(Call& call) {
  return IntegerConvolution(call, call[0], 2, 1, 3, 4);
}

absl::StatusOr<Var> QLinearConv(Call& call, Var image) {
  FERRITE_ASSIGN_OR_RETURN(const Var sum,
                           IntegerConvolution(call, image, 2, 3, 5, 8));
  const Var x_scale = call[1].Reshape({}).Widen(),
            w_scale = call[4].Along(1, sum.rank()).Widen();
  const Var y_scale = call[6].Reshape({}).Widen(),
            zero_point = call[7].Reshape({});
  return Requantize(sum, x_scale * w_scale / y_scale, zero_point);
}

absl::StatusOr<Results> RuntimeQLinearConv(Call& call) {
  return InEitherLayout(call, call[0], QLinearConv);
}

absl::StatusOr<Results> CausalConvWithState(Call& call) {
  const Var x = call[0], weights = call[1];
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 3, 3));
  const std::optional<int64_t> channels = weights.dim(0).AsConstant();
  if (!channels) return Unsupported("the number of channels must be static");
  const int64_t dilation = call.Count("dilation", 1);
  const Expr memory = (weights.dim(2) - 1) * dilation;
  const Var history = call.Has(3)
                          ? call.tracer().Concat(std::array{call[3], x}, 2)
                          : x.Pad(2, memory, 0, 0);
  call.tracer().RequireEqual(
      history.dim(2), memory + x.dim(2),
      "the past state must be one shorter than the dilated kernel");
  const bool is_plain =
      call.Choice("activation", {"none", "silu", "swish"}) == "none";
  if (x.dim(2) == 0) return Results{x, history};  // No window fits.
  const Var y = history.Op("conv", WithBias(call, weights, 2),
                           {{"groups", *channels},
                            {"dilation", dilation},
                            {"dtype", ComputeType(x.dtype())}});
  return Results{(is_plain ? y : y.Op("silu")).Cast(x.dtype()),
                 history.Narrow(2, x.dim(2), memory)};
}

}  // namespace

Operators ConvolutionOperators() {
  return {
      {"CausalConvWithState", 27, "FF|FF", CausalConvWithState},
      {"Conv", 1, "FF|F", Conv},
      {"ConvInteger", 10, "ii|ii", ConvInteger},
      {"ConvTranspose", 11, "FF|F", ConvTranspose},
      {"QLinearConv", 10, "ifiififi|i",
       [](Call& call) { return QLinearConv(call, call[0]); }},
      {"com.microsoft.QLinearConv", 1, "ifiififi|i", RuntimeQLinearConv},
  };
}

}  // namespace ferrite::onnx
