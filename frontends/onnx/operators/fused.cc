// What ONNX Runtime's optimiser and quantiser make of several operators.

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/activation.h"
#include "ferrite/frontends/onnx/operators/broadcasting.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// The first result of another operator, with the call's attributes.
absl::StatusOr<Var> Apply(std::string_view type, const Call& call,
                          Items inputs) {
  Call inner = call.With(std::move(inputs));
  FERRITE_ASSIGN_OR_RETURN(const Results results, Define(type, inner));
  return results[0];
}

absl::StatusOr<Var> Activate(Call& call, Var x, std::span<const double> alphas,
                             std::span<const double> betas) {
  const auto* name = call.Find<std::string>("activation");
  if (name == nullptr) return x;
  FERRITE_ASSIGN_OR_RETURN(const Activation activation,
                           Activation::Named(*name, alphas, betas));
  return activation(x);
}

absl::StatusOr<Results> FusedConv(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Var y, Apply("Conv", call, call.inputs()));
  const std::span<const double> parameters = call.Floats("activation_params");
  return Activate(call, call.Has(3) ? y + call[3] : y, parameters,
                  parameters.empty() ? parameters : parameters.subspan(1));
}

absl::StatusOr<Results> FusedGemm(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Var y, Apply("Gemm", call, call.inputs()));
  const auto parameter = [&](std::string_view name) {
    const auto* value = call.Find<double>(name);
    return std::span(value, value == nullptr ? 0 : 1);
  };
  const std::span<const double> gamma = parameter("activation_gamma"),
                                beta = parameter("activation_beta");
  return Activate(call, y, parameter("activation_alpha"),
                  gamma.empty() ? beta : gamma);
}

Var FusedMatMul(Call& call) {
  const auto operand = [&](int input, std::string_view batch,
                           std::string_view matrix) {
    Var x = call[input];
    if (call.Flag(batch) && x.rank() > 2) x = x.MoveAxis(0, -2);
    return call.Flag(matrix) && x.rank() > 1 ? x.Op("transpose") : x;
  };
  const Var a = operand(0, "transBatchA", "transA");
  const Call both =
      Conformed(call.With({a, operand(1, "transBatchB", "transB")}), 2);
  return (both[0].Op("matmul", {both[1]}, {{"dtype", ComputeType(a.dtype())}}) *
          call.Float("alpha", 1))
      .Cast(a.dtype());
}

Operator::Translation Gelu(bool is_approximate) {
  return [=](Call& call) {
    return (call.Has(1) ? call[0] + call[1] : call[0])
        .Op("gelu", {}, {{"approximate", is_approximate}});
  };
}

Var QuickGelu(Call& call) {
  return call[0] * (call[0] * call.Float("alpha", 1.702)).Op("sigmoid");
}

Item Input(const Call& call, int input) {
  return call.Has(input) ? call[input] : Item();
}

absl::StatusOr<Results> MatMulIntegerToFloat(Call& call) {
  enum { kA, kB, kAScale, kBScale, kAZero, kBZero, kBias };
  FERRITE_ASSIGN_OR_RETURN(
      const Var sum,
      Apply("MatMulInteger", call,
            {call[kA], call[kB], Input(call, kAZero), Input(call, kBZero)}));
  const Var scale = PerColumn(call[kAScale]).Widen() *
                    PerColumn(call[kBScale]).Widen(),
            y = sum.Cast(DType::kF32) * scale;
  return (call.Has(kBias) ? y + call[kBias].Widen() : y)
      .Cast(call[kAScale].dtype());
}

absl::StatusOr<Results> DynamicQuantizeMatMul(Call& call) {
  enum { kA, kB, kBScale, kBZero, kBias };
  FERRITE_ASSIGN_OR_RETURN(const Results a,
                           Define("DynamicQuantizeLinear", call));
  Call inner = call.With({a[0], call[kB], a[1], call[kBScale], a[2],
                          Input(call, kBZero), Input(call, kBias)});
  return MatMulIntegerToFloat(inner);
}

// Only the weights are taken to be quantised, which is the more precise.
absl::StatusOr<Results> DynamicQuantizeLstm(Call& call) {
  constexpr int kScales = 8;
  Items inputs(call.inputs().begin(), call.inputs().begin() + kScales);
  for (const int weights : {1, 2}) {
    const auto spread = [&](int input) {
      return call[input]
          .Cast(DType::kF32)
          .Reshape({call[weights].dim(0), 1, -1});
    };
    const int scale = kScales + 2 * (weights - 1);
    const Var centered = call[weights].Cast(DType::kF32) - spread(scale + 1);
    inputs[weights] = (centered * spread(scale)).Op("transpose");
  }
  Call inner = call.With(std::move(inputs));
  return Define("LSTM", inner);
}

Results EmbedLayerNormalization(Call& call) {
  enum {
    kIds,
    kSegments,
    kWordTable,
    kPositionTable,
    kSegmentTable,
    kScale,
    kShift,
    kMask,
    kPositions
  };
  call.Ignore("mask_index_type");
  const Var ids = call[kIds];
  const auto rows = [&](int table, Var indices) {
    return call[table].Op("embedding", {indices}).Widen();
  };
  Var sum = rows(kWordTable, ids);
  sum = sum + (call.Has(kPositions)
                   ? rows(kPositionTable, call[kPositions])
                   : call[kPositionTable].Narrow(0, 0, ids.dim(1)).Widen());
  if (call.Has(kSegments)) sum = sum + rows(kSegmentTable, call[kSegments]);
  const DType dtype = call[kWordTable].dtype();
  const Var y = sum.Op("layer_norm", {call[kScale], call[kShift]},
                       {{"eps", call.Float("epsilon", 1e-12)}})
                    .Cast(dtype);
  const Var lengths =
      call.Has(kMask) ? call[kMask].Op("eq", {1}).Op("sum", {}, {{"axis", 1}})
                      : call.tracer().Full(0, DType::kI32, {ids.dim(0)});
  return {y, lengths.Cast(DType::kI32), sum.Cast(dtype)};
}

}  // namespace

Operators FusedOperators() {
  return {
      {"com.microsoft.BiasGelu", 1, "FF", Gelu(false)},
      {"com.microsoft.DynamicQuantizeLSTM", 1, "Fii?F?i?F?F?FFiFi",
       DynamicQuantizeLstm},
      {"com.microsoft.DynamicQuantizeMatMul", 1, "FiF|iF",
       DynamicQuantizeMatMul},
      {"com.microsoft.EmbedLayerNormalization", 1, "i?iFF?FFF|ii",
       EmbedLayerNormalization},
      {"com.microsoft.FastGelu", 1, "F|F", Gelu(true)},
      {"com.microsoft.FusedConv", 1, "FF|FF", FusedConv},
      {"com.microsoft.FusedGemm", 1, "FF|F", FusedGemm},
      {"com.microsoft.FusedMatMul", 1, "FF", FusedMatMul},
      {"com.microsoft.Gelu", 1, "f", Gelu(false)},
      {"com.microsoft.MatMulIntegerToFloat", 1, "iiFF|iiF",
       MatMulIntegerToFloat},
      {"com.microsoft.QuickGelu", 1, "f", QuickGelu},
  };
}

}  // namespace ferrite::onnx
