// Attention and its gradients, around the primitive softmax_dot.

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/status/status.h"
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

Var Squeeze(Var x) { return x.Op("squeeze", {}, {{"axis", -1}}); }

// The matrix product, not yet rounded to the operands' type.
Var WideProduct(Var a, Var b) {
  return a.Op("matmul", {b}, {{"dtype", ComputeType(a.dtype())}});
}

// The first three operands are the queries, the keys and the values.
absl::Status CheckMatrices(const Call& call) {
  const DType dtype = call[0].dtype();
  for (const int i : {0, 1, 2}) {
    if (call[i].rank() < 2 || call[i].dtype() != dtype || !IsFloat(dtype))
      return Invalid(
          "queries, keys and values must be matrices of one float type");
  }
  return absl::OkStatus();
}

// How many of the queries' heads share each head of `x`.
absl::StatusOr<Expr> GroupSize(Call& call, Var x) {
  if (x.rank() < 3 || call[0].rank() < 3) return 1;
  const Expr wanted = call[0].shape().end()[-3];
  const Expr heads = x.shape().end()[-3];
  if (heads == wanted || wanted == 1) return 1;
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      heads - 1, "the keys and values must have heads"));
  FERRITE_RETURN_IF_ERROR(
      call.sizes().RequireEqual(Mod(wanted, heads), 0, heads,
                                " heads must divide the queries' ", wanted));
  return FloorDiv(wanted, heads);
}

// Repeats each head of the keys or values for the queries' heads that share it.
absl::StatusOr<Var> ForEachQueryHead(Call& call, Var x) {
  FERRITE_ASSIGN_OR_RETURN(const Expr count, GroupSize(call, x));
  if (count == 1 || x.shape().end()[-3] == 1) return x;
  return x.Op("repeat_interleave", {}, {{"count", count}, {"axis", -3}});
}

// What turns the products of queries and keys into scores, in both directions.
class Scoring {
 public:
  // The mask is the operand at that position, if there is one.
  Scoring(Call& call, int mask) : call_(call) {
    if (mask < call.operand_count())
      (call[mask].dtype() == DType::kBool ? is_seen_ : bias_) = call[mask];
  }

  Var Scaled(Var x) const {
    if (call_.Has("scale")) return x * call_.Get<double>("scale");
    const Expr features = Max(call_[0].shape().back(), 1);
    if (features.is_constant())
      return x * (1 / std::sqrt(static_cast<double>(features.constant_term())));
    return x * call_.Op("cast", {features}, {{"dtype", x.dtype()}}).Op("rsqrt");
  }

  Var Scores(Var products) const {
    const Var scaled = Scaled(products);
    if (!bias_) return scaled;
    return scaled + bias_->Broadcast(scaled.shape()).Cast(scaled.dtype());
  }

  // `x`, with `hidden` for each key that its query does not see.
  Var Masked(Var x, double hidden) const {
    if (is_seen_) x = Select(is_seen_->Broadcast(x.shape()), x, hidden);
    if (!call_.Get<bool>("causal")) return x;
    const auto position = [&](int axis) {
      return call_.Op("iota", {}, {{"shape", x.shape()}, {"axis", axis}});
    };
    const Var key = position(-1);
    return Select(key.Op("le", {position(-2)}), x, hidden);
  }

 private:
  Call& call_;
  std::optional<Var> is_seen_;
  std::optional<Var> bias_;
};

absl::StatusOr<Results> Attend(Call& call) {
  const Var scores = call[0], values = call[1];
  if (scores.rank() < 2 || values.rank() < 2)
    return Invalid("the scores and the values must be matrices");
  const int rank = std::max(scores.rank(), values.rank()) + 1;
  const Var rows = Unsqueeze(scores, -2).WithRank(rank);
  const Var columns = Unsqueeze(Transposed(values), -3).WithRank(rank);
  const Results core =
      call.TupleOp("softmax_dot", {rows, columns}, {{"axis", -1}});
  FERRITE_RETURN_IF_ERROR(call.status());
  Shape per_query = scores.shape();
  per_query.back() = 1;
  const Var mean = Squeeze(core.vars[0]);
  const Var max = core.vars[1].Reshape(per_query);
  const Var sum = core.vars[2].Reshape(per_query);
  // As in PyTorch, a query that sees no key gives zeros.
  const Var is_blind = max.Op("eq", {-HUGE_VAL});
  const Var result = Select(is_blind, 0, mean).Cast(values.dtype());
  const Var logarithm = max + sum.Op("log");
  const Var log_sum = Squeeze(Select(is_blind, max, logarithm));
  return Results{result, log_sum, Squeeze(max)};
}

// The weights, before any gains, from the products of queries and keys.
Var Weights(const Scoring& scoring, Var products, Var log_sum) {
  // Some of PyTorch's kernels save an infinity for a query that sees no key.
  const Var shift = Select(log_sum.Op("isinf"), 0, log_sum);
  return scoring.Masked((scoring.Scores(products) - shift).Op("exp"), 0);
}

Var Gained(Var x, Var gains) {
  const DType wide = ComputeType(x.dtype());
  return x.Cast(wide) * gains.Cast(wide).Broadcast(x.shape());
}

// With gains, a first pass finds only the logsumexp, and the second is a
// back-to-back GEMM.
template <bool kHasGains>
absl::StatusOr<Results> Attention(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckMatrices(call));
  const Scoring scoring(call, 3 + kHasGains);
  FERRITE_ASSIGN_OR_RETURN(const Var keys, ForEachQueryHead(call, call[1]));
  const Var products = WideProduct(call[0], Transposed(keys));
  const Var scores = scoring.Masked(scoring.Scores(products), -HUGE_VAL);
  FERRITE_ASSIGN_OR_RETURN(const Var values, ForEachQueryHead(call, call[2]));
  const Results attended = call.TupleOp("attend", {scores, values}, {});
  FERRITE_RETURN_IF_ERROR(call.status());
  const Var log_sum =
      Select(attended.vars[2].Op("eq", {-HUGE_VAL}), 0, attended.vars[1]);
  if (!kHasGains) return Results{attended.vars[0], log_sum};
  const Var weights = Weights(scoring, products, Unsqueeze(log_sum, -1));
  return Results{
      Gained(weights, call[3]).Cast(values.dtype()).Op("matmul", {values}),
      log_sum};
}

// The leading axes of `x`, and then `columns`.
Shape WithColumns(Var x, const Expr& columns) {
  Shape shape = x.shape();
  shape.back() = columns;
  return shape;
}

// The shape in which the rows of all queries that share a head of `x` are one
// matrix, with the columns of `x`. A product along those rows then sums the
// gradients of the shared head.
absl::StatusOr<Shape> GroupedShape(Call& call, Var x) {
  const Shape queries = call[0].shape();
  Shape shape = x.shape();
  if (shape.size() != queries.size())
    return Invalid("queries, keys and values must have one rank");
  FERRITE_ASSIGN_OR_RETURN(const Expr count, GroupSize(call, x));
  for (int axis = 0; axis + 2 < x.rank(); ++axis) {
    FERRITE_RETURN_IF_ERROR(call.sizes().RequireEqual(
        shape[axis] * (axis + 3 == x.rank() ? count : 1), queries[axis],
        "keys and values may be shared only between heads"));
  }
  shape.end()[-2] = count * queries.end()[-2];
  return shape;
}

// The weights are computed again from the saved logsumexp. Each of the three
// gradients can then be a back-to-back GEMM, which stores no scores.
template <bool kHasGains>
absl::StatusOr<Results> AttentionBackward(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckMatrices(call));
  const Var q = call[0], k = call[1], v = call[2];
  const DType dtype = q.dtype();
  const Scoring scoring(call, 6 + kHasGains);
  const auto gained = [&](Var x) { return kHasGains ? Gained(x, call[6]) : x; };
  const Expr keys = k.shape().end()[-2];
  const Shape scores = WithColumns(q, keys);
  const Shape result = WithColumns(q, v.shape().back());
  FERRITE_ASSIGN_OR_RETURN(Shape by_keys, GroupedShape(call, k));
  FERRITE_ASSIGN_OR_RETURN(Shape by_values, GroupedShape(call, v));
  const Var grad = call[3].Cast(dtype).Broadcast(result);
  const Var grouped_q = q.Reshape(by_keys);
  const Var grouped_grad = grad.Reshape(by_values);
  by_keys.back() = by_values.back() = keys;

  const Var log_sum =
      call[5].Cast(ComputeType(dtype)).Reshape(WithColumns(q, 1));
  const Var products = WideProduct(grouped_q, Transposed(k)).Reshape(scores);
  const Var weights = Weights(scoring, products, log_sum);

  const Var of_weights =
      WideProduct(grouped_grad, Transposed(v)).Reshape(scores);
  const Var mean =
      grad.Op("dot", {call[4].Cast(dtype).Broadcast(result)}, {{"axes", -1}});
  const Var of_scores = weights * (gained(of_weights) - mean);
  const Var grouped = of_scores.Cast(dtype).Reshape(by_keys);
  FERRITE_ASSIGN_OR_RETURN(const Var repeated_k, ForEachQueryHead(call, k));
  return Results{
      scoring.Scaled(WideProduct(of_scores.Cast(dtype), repeated_k))
          .Cast(dtype),
      scoring.Scaled(WideProduct(Transposed(grouped), grouped_q)).Cast(dtype),
      Transposed(gained(weights).Cast(dtype).Reshape(by_values))
          .Op("matmul", {grouped_grad}),
      of_scores};
}

}  // namespace

void AddAttentionComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter causal = {"causal", kBool, false};
  const Parameter scale = Parameter::Optional("scale", kNumber);
  registry.AddComposite({"attend", 2, 2, kSeparate, Attend});
  AddWithAndWithoutExtras(registry,
                          {"attention_with_logsumexp",
                           3,
                           4,
                           kSeparate,
                           Attention<false>,
                           {causal, scale}},
                          "attention");
  registry.AddComposite({"attention_backward",
                         6,
                         7,
                         kSeparate,
                         AttentionBackward<false>,
                         {causal, scale}});
  registry.AddComposite({"attention_with_gains",
                         4,
                         5,
                         kSeparate,
                         Attention<true>,
                         {causal, scale}});
  registry.AddComposite({"attention_with_gains_backward",
                         7,
                         8,
                         kSeparate,
                         AttentionBackward<true>,
                         {causal, scale}});
}

}  // namespace ferrite
