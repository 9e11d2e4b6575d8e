// Lookups by index, and the losses that pick one class from each row.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// The values of the attribute `reduction`, which are PyTorch's.
enum LossReduction : int64_t { kNone, kMean, kSum };

Var Embedding(Call& call) {
  return call[0].Op("gather", {call[1]}, {{"axes", 0}});
}

absl::StatusOr<Results> IndexSelect(Call& call) {
  if (call[1].rank() > 1) return Invalid("the indices must have rank 0 or 1");
  const int rank = std::max(call[0].rank(), 1);
  FERRITE_ASSIGN_OR_RETURN(const int axis, call.GetAxis("axis", rank));
  const Var rows =
      call[0].WithRank(1).Op("gather", {call[1].WithRank(1)}, {{"axes", axis}});
  if (call[0].rank() == 0) return rows.Reshape({});
  // gather puts the indices' axis first.
  std::vector<int> axes = AxisRange(1, rank);
  axes.insert(axes.begin() + axis, 0);
  return rows.Op("permute", {}, {{"axes", AsList(axes)}});
}

// An index for each axis of `x`: `indices` for the attribute `axis`, and for
// the others each element's own coordinate.
absl::StatusOr<std::vector<Operand>> CoordinatesAlongAxis(Call& call, Var x,
                                                          Var indices) {
  const Shape from = x.shape();
  const Shape shape = indices.shape();
  if (from.size() != shape.size()) return Invalid("the ranks must be equal");
  FERRITE_ASSIGN_OR_RETURN(const int along, call.GetAxis("axis", from.size()));
  std::vector<Operand> coordinates(from.size(), indices);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (axis == along) continue;
    FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
        from[axis] - shape[axis], "the indices must not exceed x along axis ",
        axis));
    coordinates[axis] = call.Op("iota", {}, {{"shape", shape}, {"axis", axis}});
  }
  return coordinates;
}

Attributes EveryAxis(Var x) {
  return {{"axes", AsList(AxisRange(0, x.rank()))}};
}

absl::StatusOr<Results> TakeAlongAxis(Call& call) {
  const Var x = call[0].WithRank(1);
  FERRITE_ASSIGN_OR_RETURN(const auto coordinates,
                           CoordinatesAlongAxis(call, x, call[1].WithRank(1)));
  return x.Op("gather", coordinates, EveryAxis(x)).Reshape(call[1].shape());
}

Operator::Definition PutAlongAxis(std::string_view scatter) {
  return [scatter](Call& call) -> absl::StatusOr<Results> {
    const Var x = call[0].WithRank(1);
    FERRITE_ASSIGN_OR_RETURN(
        auto operands, CoordinatesAlongAxis(call, x, call[2].WithRank(1)));
    operands.insert(operands.begin(), call[1]);
    return x.Op(scatter, operands, EveryAxis(x)).Reshape(call[0].shape());
  };
}

// The log-probabilities of the classes, which are along `axis` of `x`, at
// `labels`. Those have extent 1 along `axis`.
using LogProbability = Var (*)(Call& call, Var x, Var labels, int axis);

Var Given(Call& /*call*/, Var x, Var labels, int axis) {
  return x.Op("take_along_axis", {labels}, {{"axis", axis}});
}

// Normalises only the logit that is picked, not the whole row.
Var FromLogits(Call& call, Var x, Var labels, int axis) {
  const auto [max, sum] = call.PairOp("reduce_softmax", {x}, {{"axes", axis}});
  const Var shifted = Given(call, x, labels, axis) - max;
  return shifted - sum.Op("log");
}

absl::Status RequireShape(Call& call, Var operand, const Shape& shape,
                          std::string_view what) {
  const Shape actual = operand.shape();
  const std::string reason =
      absl::StrCat("the ", what, " must have the shape ", ToString(shape));
  if (actual.size() != shape.size()) return Invalid(reason);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    FERRITE_RETURN_IF_ERROR(
        call.sizes().RequireEqual(actual[axis], shape[axis], reason));
  }
  return absl::OkStatus();
}

// Gives the loss, and the total weight of the targets that count.
absl::StatusOr<Results> Loss(Call& call, LogProbability log_probability) {
  const Var x = call[0];
  const Shape shape = x.shape();
  const int64_t reduction = call.GetInt("reduction");
  if (reduction < kNone || reduction > kSum) {
    return Invalid("'reduction' must be 0 (none), 1 (mean) or 2 (sum)");
  }
  if (shape.empty()) return Invalid("x must have an axis of classes");
  if (!IsInteger(call[1].dtype()))
    return Invalid("the target must be integers");
  const int axis = shape.size() == 1 ? 0 : 1;
  const Shape batch = WithoutAxes(shape, {axis});
  FERRITE_RETURN_IF_ERROR(RequireShape(call, call[1], batch, "target"));

  const Var target = call[1]
                         .Cast(DType::kI64)
                         .Broadcast(batch)
                         .Op("unsqueeze", {}, {{"axis", axis}});
  const Var counts = target.Op("ne", {call.Get<Expr>("ignore_index")});
  // An ignored label may be out of range, so class 0 is looked up in its place.
  const Var labels = Select(counts, target, 0);
  Var loss = -log_probability(call, x, labels, axis);
  Var weight = counts.Cast(x.dtype());
  if (call.operand_count() > 2) {
    FERRITE_RETURN_IF_ERROR(
        RequireShape(call, call[2], {shape[axis]}, "weight"));
    weight =
        Select(counts, call[2].Op("embedding", {labels}), 0).Cast(x.dtype());
    loss = loss * weight;
  }
  loss = Select(counts, loss, 0);

  const Var total = weight.Op("sum");
  if (reduction == kNone) return Results{loss.Reshape(batch), total};
  const Var sum = loss.Op("sum");
  return Results{reduction == kMean ? sum / total : sum, total};
}

absl::StatusOr<Results> NllLoss(Call& call) { return Loss(call, Given); }

absl::StatusOr<Results> CrossEntropy(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Results results, Loss(call, FromLogits));
  return results.vars[0];
}

}  // namespace

void AddLookupComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  registry.AddComposite({"embedding", 2, 2, kSeparate, Embedding});
  registry.AddComposite(
      {"index_select", 2, 2, kSeparate, IndexSelect, {{"axis", kInt, 0}}});
  registry.AddComposite(
      {"take_along_axis", 2, 2, kSeparate, TakeAlongAxis, {{"axis", kInt}}});

  for (const auto& [name, scatter] : {std::pair{"put_along_axis", "scatter"},
                                      {"add_along_axis", "scatter_add"},
                                      {"mul_along_axis", "scatter_mul"},
                                      {"max_along_axis", "scatter_max"},
                                      {"min_along_axis", "scatter_min"}}) {
    registry.AddComposite(
        {name, 3, 3, kSeparate, PutAlongAxis(scatter), {{"axis", kInt}}});
  }
  const std::vector<Parameter> loss = {{"reduction", kInt, Expr(kMean)},
                                       {"ignore_index", kSize, -100}};
  AddWithAndWithoutExtras(
      registry,
      {"nll_loss_with_total", 2, 3, kSeparate, InComputeType(NllLoss), loss},
      "nll_loss");
  registry.AddComposite(
      {"cross_entropy", 2, 3, kSeparate, InComputeType(CrossEntropy), loss});
}

}  // namespace ferrite
