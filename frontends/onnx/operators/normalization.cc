// Normalisations, softmax and the losses.

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

constexpr float kEpsilon = 1e-5;

// Before opset 13, `axis` and all later axes count as one.
Operator::Translation AlongAxis(Var (*apply)(Var x, int axis)) {
  return [apply](Call& call) -> absl::StatusOr<Results> {
    const Var x = call[0];
    const bool flattens = call.opset() < 13;
    FERRITE_ASSIGN_OR_RETURN(
        const int axis, Axis(call.Int("axis", flattens ? 1 : -1), x.rank()));
    if (!flattens || axis == x.rank() - 1) return apply(x, axis);
    return apply(x.Op("flatten", {}, {{"first", axis}}), axis)
        .Reshape(x.shape());
  };
}

Var Softmax(Var x, int axis) { return x.Op("softmax", {}, {{"axis", axis}}); }

// Unlike PyTorch, ONNX wants a result near 0 to keep its relative accuracy. So
// the 1 that a maximum adds to the sum of exponentials is left to log1p.
Var LogSoftmax(Var x, int axis) {
  const Attributes along = {{"axes", axis}};
  const Var wide = x.Widen();
  const Var shifted = wide - wide.Op("reduce_max", {}, along);
  const Var is_max = shifted.Op("eq", {0});
  const Var ties = is_max.Cast(wide.dtype()).Op("reduce_sum", {}, along) - 1;
  const Var rest =
      Select(is_max, 0, shifted.Op("exp")).Op("reduce_sum", {}, along);
  return (shifted - (ties + rest).Op("log1p")).Cast(x.dtype());
}

Var Hardmax(Var x, int axis) {
  const Var winner = x.Op("argmax", {}, {{"axis", axis}, {"keepdim", true}});
  return x.tracer().Iota(x.shape(), axis).Op("eq", {winner}).Cast(x.dtype());
}

// Applies the scale and the bias, which are inputs 1 and 2.
Var Affine(Call& call, Var x) {
  const Var scaled = x * call[1].Cast(x.dtype()).Broadcast(x.shape());
  return call.Has(2) ? scaled + call[2].Cast(x.dtype()).Broadcast(x.shape())
                     : scaled;
}

// Input 0, in the type for its statistics. They are never narrower than f32.
Var Stashed(Call& call) {
  return call.Type("stash_type", DType::kF32) == DType::kF64
             ? call[0].Cast(DType::kF64)
             : call[0].Widen();
}

absl::StatusOr<Results> LayerNormalization(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           Axis(call.Int("axis", -1), call[0].rank()));
  const std::vector<Var> normalized = call.tracer().Apply(
      "layer_norm_with_stats", {Stashed(call)},
      {{"axis", axis}, {"eps", call.Float("epsilon", kEpsilon)}});
  const DType stash = call.Type("stash_type", DType::kF32);
  return Results{Affine(call, normalized[0]).Cast(call[0].dtype()),
                 normalized[1].Cast(stash), normalized[2].Cast(stash)};
}

absl::StatusOr<Results> RmsNormalization(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           Axis(call.Int("axis", -1), call[0].rank()));
  const Var normalized = Stashed(call).Op(
      "rms_norm", {},
      {{"axis", axis}, {"eps", call.Float("epsilon", kEpsilon)}});
  return Affine(call, normalized).Cast(call[1].dtype());
}

Var GroupNormalization(Call& call) {
  const int64_t groups = call.Count("num_groups");
  // Before opset 21, there is a scale and a bias for each group.
  const Expr repeats = call.opset() < 21 ? FloorDiv(call[0].dim(1), groups) : 1;
  return Stashed(call)
      .Op("group_norm",
          {call[1].Repeat(0, repeats), call[2].Repeat(0, repeats)},
          {{"groups", groups}, {"eps", call.Float("epsilon", kEpsilon)}})
      .Cast(call[0].dtype());
}

Var InstanceNormalization(Call& call) {
  return call[0].Op(
      "group_norm", {call[1], call[2]},
      {{"groups", call[0].dim(1)}, {"eps", call.Float("epsilon", kEpsilon)}});
}

absl::StatusOr<Results> BatchNormalization(Call& call) {
  const Var x = call[0];
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 2));
  const Attributes epsilon = {{"eps", call.Float("epsilon", kEpsilon)}};
  const double momentum = call.Float("momentum", 0.9);
  if (!call.Flag("training_mode")) {
    return x.Op("batch_norm", {call[3], call[4], call[1], call[2]}, epsilon);
  }
  std::vector<int> axes = AxesFrom(0, x.rank());
  axes.erase(axes.begin() + 1);
  const std::vector<Var> moments = call.tracer().Apply(
      "var_mean", {x.Widen()}, {{"axis", AsSizes(axes)}, {"correction", 0}});
  const auto blend = [&](Var running, Var current) {
    const Var kept = running.Widen() * momentum;
    return (kept + current * (1 - momentum)).Cast(running.dtype());
  };
  return Results{
      x.Op("batch_norm", {moments[1], moments[0], call[1], call[2]}, epsilon),
      blend(call[3], moments[1]), blend(call[4], moments[0])};
}

absl::StatusOr<Results> MeanVarianceNormalization(Call& call) {
  const Var x = call[0].Widen();
  const std::vector<Var> moments =
      call.tracer().Apply("std_mean", {x},
                          {{"axis", AsSizes(call.Ints("axes", {0, 2, 3}))},
                           {"keepdim", true},
                           {"correction", 0}});
  const Var centered = x - moments[1];
  return (centered / (moments[0] + call.Float("epsilon", 1e-9)))
      .Cast(call[0].dtype());
}

absl::StatusOr<Results> LpNormalization(Call& call) {
  const Var x = call[0].Widen();
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           Axis(call.Int("axis", -1), x.rank()));
  const int64_t p = call.Int("p", 2);
  if (p != 1 && p != 2) return Invalid("'p' must be 1 or 2");
  const Var sum =
      (p == 1 ? x.Op("abs") : x * x).Op("reduce_sum", {}, {{"axes", axis}});
  const Var norm = p == 1 ? sum : sum.Op("sqrt");
  return Select(norm.Op("eq", {0}), 0, x / norm).Cast(call[0].dtype());
}

absl::StatusOr<Results> Lrn(Call& call) {
  const Var x = call[0].Widen();
  const int64_t size = call.Count("size");
  const Var mean_square = (x * x)
                              .MoveAxis(1, -1)
                              .Op("avg_pool", {},
                                  {{"kernel", size},
                                   {"stride", 1},
                                   {"padding", (size - 1) / 2},
                                   {"padding_after", size / 2}})
                              .MoveAxis(-1, 1);
  const Var base =
      mean_square * call.Float("alpha", 1e-4) + call.Float("bias", 1);
  return (x / base.Op("pow", {call.Float("beta", 0.75)})).Cast(call[0].dtype());
}

Var Loss(Call& call, Var log_probabilities) {
  // Where the model ignores no class, this stands for one that no tensor has.
  constexpr int64_t kNoClass = int64_t{1} << 62;
  const std::string_view reduction =
      call.Choice("reduction", {"mean", "sum", "none"});
  std::vector<Operand> operands = {call[1]};
  if (call.Has(2)) operands.emplace_back(call[2]);
  const int mode = reduction == "none" ? 0 : reduction == "mean" ? 1 : 2;
  return log_probabilities
      .Op("nll_loss", operands,
          {{"reduction", mode},
           {"ignore_index", call.Int("ignore_index", kNoClass)}})
      .Cast(call[0].dtype());
}

Var NegativeLogLikelihoodLoss(Call& call) { return Loss(call, call[0]); }

Results SoftmaxCrossEntropyLoss(Call& call) {
  const Var log_probabilities = LogSoftmax(call[0].Widen(), 1);
  return {Loss(call, log_probabilities),
          log_probabilities.Cast(call[0].dtype())};
}

// ONNX Runtime's name for RMSNormalization, with a second output.
Results SimplifiedLayerNormalization(Call& call) {
  const DType stash = call.Type("stash_type", DType::kF32);
  const std::vector<Var> results = call.tracer().Apply(
      "rms_norm_with_stats", {call[0].Widen(), call[1].Widen()},
      {{"axis", call.Int("axis", -1)}, {"eps", call.Float("epsilon", 1e-5)}});
  return {results[0].Cast(call[1].dtype()), results[1].Cast(stash)};
}

// The input, the skipped one, and the input `bias`.
Var SkipSum(Call& call, int bias) {
  const Var sum = call[0].Widen() + call[1].Widen();
  return call.Has(bias) ? sum + call[bias].Widen() : sum;
}

Results SkipLayerNormalization(Call& call) {
  const Var sum = SkipSum(call, 4);
  std::vector<Operand> operands = {sum, call[2].Widen()};
  if (call.Has(3)) operands.emplace_back(call[3].Widen());
  const std::vector<Var> results =
      call.tracer().Apply("layer_norm_with_stats", operands,
                          {{"eps", call.Float("epsilon", 1e-12)}});
  const DType dtype = call[0].dtype();
  return {results[0].Cast(dtype), results[1], results[2], sum.Cast(dtype)};
}

Results SkipSimplifiedLayerNormalization(Call& call) {
  const Var sum = SkipSum(call, 3);
  const std::vector<Var> results =
      call.tracer().Apply("rms_norm_with_stats", {sum, call[2].Widen()},
                          {{"eps", call.Float("epsilon", 1e-12)}});
  const DType dtype = call[0].dtype();
  const Var no_mean = call.tracer().Full(0, sum.dtype(), results[1].shape());
  return {results[0].Cast(dtype), no_mean, results[1], sum.Cast(dtype)};
}

}  // namespace

Operators NormalizationOperators() {
  return {
      {"BatchNormalization", 9, "fffff", BatchNormalization},
      {"GroupNormalization", 18, "FFF", GroupNormalization},
      {"Hardmax", 1, "f", AlongAxis(Hardmax)},
      {"InstanceNormalization", 6, "FFF", InstanceNormalization},
      {"LRN", 1, "f", Lrn},
      {"LayerNormalization", 1, "FF|F", LayerNormalization},
      {"LogSoftmax", 1, "f", AlongAxis(LogSoftmax)},
      {"LpNormalization", 1, "f", LpNormalization},
      {"MeanVarianceNormalization", 9, "f", MeanVarianceNormalization},
      {"NegativeLogLikelihoodLoss", 12, "Fi|F", NegativeLogLikelihoodLoss},
      {"RMSNormalization", 23, "ff", RmsNormalization},
      {"SimplifiedLayerNormalization", 1, "ff", SimplifiedLayerNormalization},
      {"Softmax", 1, "f", AlongAxis(Softmax)},
      {"SoftmaxCrossEntropyLoss", 12, "Fi|F", SoftmaxCrossEntropyLoss},
      {"com.microsoft.SkipLayerNormalization", 1, "FFF|FF",
       SkipLayerNormalization},
      {"com.microsoft.SkipSimplifiedLayerNormalization", 1, "FFF|F",
       SkipSimplifiedLayerNormalization},
  };
}

}  // namespace ferrite::onnx
