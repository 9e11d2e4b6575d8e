#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// The maximum of x along `axis`, and the sum of exp(x - maximum).
absl::StatusOr<std::pair<Var, Var>> SoftmaxTerms(Call& call) {
  const int rank = call[0].rank();
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           call.GetAxis("axis", std::max(rank, 1)));
  return call.PairOp("reduce_softmax", {call[0]},
                     {{"axes", rank == 0 ? AsList({}) : AsList({axis})}});
}

// Spelled so that a kernel which finds the maximum in a sweep of its own can
// share the exponential with the sum, and divides once for each row.
absl::StatusOr<Results> Softmax(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const auto terms, SoftmaxTerms(call));
  const auto [max, sum] = terms;
  const Var exponential = (call[0] - max).Op("exp");
  return exponential * (1 / sum);
}

absl::StatusOr<Results> LogSoftmax(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const auto terms, SoftmaxTerms(call));
  const auto [max, sum] = terms;
  const Var shifted = call[0] - max;
  return shifted - sum.Op("log");
}

// How the values of a weight, a bias or the like meet those of x: they come in
// the shape `given`, and are broadcast against x in the shape `aligned`.
struct Layout {
  Shape given, aligned;
};

// Operand `i`, if there is one, ready to be combined with x.
std::optional<Var> AlignedOperand(const Call& call, int i,
                                  const Layout& layout) {
  if (i >= call.operand_count()) return std::nullopt;
  const Var operand = call[i].Cast(ComputeType(call[0].dtype()));
  if (operand.rank() == 0) return operand;
  return operand.Broadcast(layout.given).Reshape(layout.aligned);
}

// Applies the weight and the bias, which are operands 1 and 2 if present.
Var Affine(const Call& call, Var x, const Layout& layout) {
  const std::optional<Var> weight = AlignedOperand(call, 1, layout);
  const std::optional<Var> bias = AlignedOperand(call, 2, layout);
  if (bias) return x.Op("fma", {*weight, *bias});
  return weight ? x * *weight : x;
}

// Normalises `x`, of shape `shape`, over the axes from `first` on. Gives the
// result, the mean and the reciprocal standard deviation.
Results Standardize(Call& call, Var x, const Shape& shape, int first,
                    const Layout& layout) {
  const std::vector<int> axes = AxisRange(first, shape.size());
  const auto [mean, squares] =
      call.PairOp("reduce_moments", {x}, {{"axes", AsList(axes)}});
  const Var rstd =
      (squares / ReducedCount(shape, axes) + call.Get<double>("eps"))
          .Op("rsqrt");
  return {Affine(call, (x - mean) * rstd, layout).Cast(call[0].dtype()), mean,
          rstd};
}

Layout TrailingAxes(const Shape& shape, int first) {
  const Shape trailing(shape.begin() + first, shape.end());
  return {trailing, trailing};
}

absl::StatusOr<Results> LayerNorm(Call& call) {
  const Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(const int first, call.GetAxis("axis", shape.size()));
  FERRITE_ASSIGN_OR_RETURN(const Var x, WideOperand(call));
  return Standardize(call, x, shape, first, TrailingAxes(shape, first));
}

absl::StatusOr<Results> RmsNorm(Call& call) {
  const Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(const int first, call.GetAxis("axis", shape.size()));
  FERRITE_ASSIGN_OR_RETURN(const Var x, WideOperand(call));
  const double epsilon = x.dtype() == DType::kF64
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  const Var mean_square = (x * x).Op(
      "mean", {},
      {{"axis", AsList(AxisRange(first, shape.size()))}, {"keepdim", true}});
  const Var scale =
      (mean_square + (call.Has("eps") ? call.Get<double>("eps") : epsilon))
          .Op("rsqrt");
  const Var y = Affine(call, x * scale, TrailingAxes(shape, first));
  return Results{y.Cast(call[0].dtype()), scale};
}

// One value for each channel of `shape`, which is [N, C, ...].
absl::StatusOr<Layout> PerChannel(const Shape& shape) {
  if (shape.size() < 2)
    return Invalid("x must have a batch and a channel axis");
  Shape aligned(shape.size() - 1, Expr(1));
  aligned[0] = shape[1];
  return Layout{{shape[1]}, aligned};
}

absl::StatusOr<Results> GroupNorm(Call& call) {
  const Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(Layout layout, PerChannel(shape));
  FERRITE_ASSIGN_OR_RETURN(const Var x, WideOperand(call));
  const Expr& groups = call.Get<Expr>("groups");
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      groups - 1, "there must be at least one group"));
  FERRITE_RETURN_IF_ERROR(
      call.sizes().RequireEqual(Mod(shape[1], groups), 0, groups,
                                " groups must divide ", shape[1], " channels"));

  // Everything happens with the channel axis split in two.
  Shape grouped = shape;
  grouped[1] = layout.aligned[0] = FloorDiv(shape[1], groups);
  grouped.insert(grouped.begin() + 1, groups);
  layout.aligned.insert(layout.aligned.begin(), groups);
  const std::vector<Var> results =
      Standardize(call, x.Reshape(grouped), grouped, 2, layout).vars;
  const Shape statistics = {shape[0], groups};
  return Results{results[0].Reshape(shape), results[1].Reshape(statistics),
                 results[2].Reshape(statistics)};
}

absl::StatusOr<Results> BatchNorm(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Layout layout, PerChannel(call[0].shape()));
  const Var centered = call[0] - *AlignedOperand(call, 1, layout);
  Var scale =
      (*AlignedOperand(call, 2, layout) + call.Get<double>("eps")).Op("rsqrt");
  if (const auto weight = AlignedOperand(call, 3, layout)) {
    scale = scale * *weight;
  }
  const std::optional<Var> bias = AlignedOperand(call, 4, layout);
  return bias ? centered.Op("fma", {scale, *bias}) : centered * scale;
}

}  // namespace

void AddNormalizationComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter axis = {"axis", kInt, -1};
  const Parameter dtype = Parameter::Optional("dtype", kType);
  const Parameter eps = {"eps", kNumber, 1e-5};
  registry.AddComposite({"softmax",
                         1,
                         1,
                         kSeparate,
                         AfterCast(InComputeType(Softmax)),
                         {axis, dtype}});
  registry.AddComposite({"log_softmax",
                         1,
                         1,
                         kSeparate,
                         AfterCast(InComputeType(LogSoftmax)),
                         {axis, dtype}});
  registry.AddComposite(
      {"batch_norm", 3, 5, kSeparate, InComputeType(BatchNorm), {eps}});
  AddWithAndWithoutExtras(
      registry,
      {"layer_norm_with_stats", 1, 3, kSeparate, LayerNorm, {axis, eps}},
      "layer_norm");
  AddWithAndWithoutExtras(registry,
                          {"rms_norm_with_stats",
                           1,
                           2,
                           kSeparate,
                           RmsNorm,
                           {axis, Parameter::Optional("eps", kNumber)}},
                          "rms_norm");
  AddWithAndWithoutExtras(registry,
                          {"group_norm_with_stats",
                           1,
                           3,
                           kSeparate,
                           GroupNorm,
                           {{"groups", kSize}, eps}},
                          "group_norm");
}

}  // namespace ferrite
