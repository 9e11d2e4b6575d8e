// Matrix products and attention, as dots of views.

#include <algorithm>
#include <cmath>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

Var Unsqueeze(Var x, int axis) {
  return x.Op("unsqueeze", {}, {{"axis", axis}});
}

Var Transposed(Var x) { return x.Op("transpose"); }

// Multiplies each row of `a` by each row of `b`, in the accumulator's type.
absl::StatusOr<Var> RowsByRows(Call& call, Var a, Var b) {
  FERRITE_RETURN_IF_ERROR(call.status());
  const Expr depth = a.shape().back();
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireEqual(
      depth, b.shape().back(), "the inner extents ", depth, " and ",
      b.shape().back(), " must be equal"));
  const Var rows = Unsqueeze(a, -2);
  return rows.Op("dot", {Unsqueeze(b, -3)}, {{"axes", -1}})
      .Op("squeeze", {}, {{"axis", -1}});
}

absl::StatusOr<DType> ProductType(Call& call) {
  if (call.Has("dtype")) return call.Get<DType>("dtype");
  if (call[0].dtype() != call[1].dtype())
    return Invalid("operands of different types need a 'dtype'");
  return call[0].dtype();
}

// `a` times the transpose of `b`, either of which may be a vector.
absl::StatusOr<Var> TimesTransposed(Call& call, Var a, Var b) {
  if (a.rank() == 0 || b.rank() == 0)
    return Invalid("the operands must have axes");
  FERRITE_ASSIGN_OR_RETURN(Var product,
                           RowsByRows(call, a.WithRank(2), b.WithRank(2)));
  if (a.rank() == 1) product = product.Op("squeeze", {}, {{"axis", -2}});
  if (b.rank() == 1) product = product.Op("squeeze", {}, {{"axis", -1}});
  return product;
}

absl::StatusOr<Results> MatMul(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ProductType(call));
  FERRITE_ASSIGN_OR_RETURN(
      const Var product,
      TimesTransposed(call, call[0],
                      call[1].rank() > 1 ? Transposed(call[1]) : call[1]));
  return product.Cast(dtype);
}

absl::StatusOr<Results> Linear(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const DType dtype, ProductType(call));
  if (call[1].rank() > 2)
    return Invalid("the weight must be a matrix or a vector");
  FERRITE_ASSIGN_OR_RETURN(const Var product,
                           TimesTransposed(call, call[0], call[1]));
  if (call.operand_count() == 2) return product.Cast(dtype);
  return (product + call[2].Cast(product.dtype()).Broadcast(product.shape()))
      .Cast(dtype);
}

// Repeats each head of the keys or values for the queries' heads that share it.
absl::StatusOr<Var> ForEachQueryHead(Call& call, Var x) {
  if (x.rank() < 3 || call[0].rank() < 3) return x;
  const Expr wanted = call[0].shape().end()[-3];
  const Expr heads = x.shape().end()[-3];
  if (heads == wanted || heads == 1 || wanted == 1) return x;
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      heads - 1, "the keys and values must have heads"));
  FERRITE_RETURN_IF_ERROR(
      call.sizes().RequireEqual(Mod(wanted, heads), 0, heads,
                                " heads must divide the queries' ", wanted));
  return x.Op("repeat_interleave", {},
              {{"count", FloorDiv(wanted, heads)}, {"axis", -3}});
}

absl::StatusOr<Var> Scores(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Var keys, ForEachQueryHead(call, call[1]));
  FERRITE_ASSIGN_OR_RETURN(Var scores, RowsByRows(call, call[0], keys));
  if (call.Has("scale")) {
    scores = scores * call.Get<double>("scale");
  } else if (const Expr depth = call[0].shape().back(); depth.is_constant()) {
    scores =
        scores * (1 / std::sqrt(std::max<double>(depth.constant_term(), 1)));
  } else {
    scores =
        scores * call.Op("cast", {Max(depth, 1)}, {{"dtype", scores.dtype()}})
                     .Op("rsqrt");
  }
  if (call.operand_count() > 3) {
    const Var mask = call[3].Broadcast(scores.shape());
    scores = mask.dtype() == DType::kBool ? Select(mask, scores, -HUGE_VAL)
                                          : scores + mask.Cast(scores.dtype());
  }
  if (!call.Get<bool>("causal")) return scores;
  const auto position = [&](int axis) {
    return call.Op("iota", {}, {{"shape", scores.shape()}, {"axis", axis}});
  };
  const Var key = position(-1);
  return Select(key.Op("le", {position(-2)}), scores, -HUGE_VAL);
}

// Written out in full. The scheduler finds this pattern wherever it comes from.
absl::StatusOr<Results> Attend(Call& call) {
  const Var scores = call[0], values = call[1];
  const DType dtype = values.dtype();
  if (scores.rank() < 2 || values.rank() < 2 || !IsFloat(dtype) ||
      scores.dtype() != ComputeType(dtype))
    return Invalid(
        "the values must be matrices of floats, and the scores matrices of the "
        "type in which those are summed");
  const auto [max, sum] =
      call.PairOp("reduce_softmax", {scores}, {{"axes", -1}});
  const Var exponential = (scores - max).Op("exp");
  const Var weights = (exponential * (1 / sum)).Cast(dtype);
  FERRITE_ASSIGN_OR_RETURN(const Var mean,
                           RowsByRows(call, weights, Transposed(values)));
  // As in PyTorch, a query that sees no key gives zeros.
  const Var is_blind = max.Op("eq", {-HUGE_VAL});
  const Var result = Select(is_blind, 0, mean).Cast(dtype);
  const Var logarithm = max + sum.Op("log");
  const auto per_query = [](Var x) {
    return x.Op("squeeze", {}, {{"axis", -1}});
  };
  const Var log_sum = per_query(Select(is_blind, max, logarithm));
  return Results{result, log_sum, per_query(max)};
}

absl::StatusOr<Results> Attention(Call& call) {
  const DType dtype = call[0].dtype();
  for (const int i : {0, 1, 2}) {
    if (call[i].rank() < 2 || call[i].dtype() != dtype || !IsFloat(dtype))
      return Invalid(
          "queries, keys and values must be matrices of one float type");
  }
  FERRITE_ASSIGN_OR_RETURN(const Var scores, Scores(call));
  FERRITE_ASSIGN_OR_RETURN(const Var values, ForEachQueryHead(call, call[2]));
  const Results attended = call.TupleOp("attend", {scores, values}, {});
  FERRITE_RETURN_IF_ERROR(call.status());
  const Var log_sum = attended.vars[1];
  return Results{attended.vars[0],
                 Select(attended.vars[2].Op("eq", {-HUGE_VAL}), 0, log_sum)};
}

}  // namespace

void AddProductComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter dtype = Parameter::Optional("dtype", kType);
  registry.AddComposite({"matmul", 2, 2, kSeparate, MatMul, {dtype}});
  registry.AddComposite({"linear", 2, 3, kSeparate, Linear, {dtype}});
  registry.AddComposite({"attend", 2, 2, kSeparate, Attend});
  AddWithAndWithoutExtras(
      registry,
      {"attention_with_logsumexp",
       3,
       4,
       kSeparate,
       Attention,
       {{"causal", kBool, false}, Parameter::Optional("scale", kNumber)}},
      "attention");
}

}  // namespace ferrite
