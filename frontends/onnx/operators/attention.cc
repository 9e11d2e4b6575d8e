// Attention and rotary embeddings. Attention is written as matmul, pointwise
// operators and attend, which the scheduler makes one kernel of.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/heads.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// The inputs of Attention.
enum { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyCounts };

// `x` as [batch, heads, length, width]. If it has rank 3, the attribute `heads`
// says how many lie along its last axis.
absl::StatusOr<Var> AsHeads(Call& call, Var x, std::string_view heads) {
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "a tensor of heads", 3, 4));
  call.Ignore(heads);
  if (x.rank() == 4) return x;
  return SplitHeads(x, call.Count(heads));
}

// Undoes AsHeads, for a result whose layout follows `original`.
Var FromHeads(Var x, Var original) {
  return original.rank() == 4 ? x : JoinHeads(x);
}

// The keys or the values, after those of the input `past`.
absl::StatusOr<Var> WithPast(Call& call, int input, int past) {
  FERRITE_ASSIGN_OR_RETURN(const Var current,
                           AsHeads(call, call[input], "kv_num_heads"));
  return call.Has(past)
             ? call.tracer().Concat(std::array{call[past], current}, 2)
             : current;
}

Var Scaled(Call& call, Var scores, const Expr& width) {
  if (const auto* scale = call.Find<double>("scale")) return scores * *scale;
  return scores * call.tracer().Full(width, scores.dtype()).Op("rsqrt");
}

// Applies the input kMask, which may cover only the first keys.
Var Masked(Call& call, Var scores) {
  if (!call.Has(kMask)) return scores;
  const Var mask = call[kMask];
  const Expr missing = scores.dim(3) - mask.dim(-1);
  call.tracer().RequireAtMost(0, missing,
                              "the mask must not be longer than the keys");
  if (mask.dtype() == DType::kBool) {
    return HideUnless(
        scores, mask.Pad(-1, 0, missing, false).Broadcast(scores.shape()));
  }
  const Var bias = mask.Cast(scores.dtype())
                       .Pad(-1, 0, missing, -HUGE_VAL)
                       .Broadcast(scores.shape());
  // Adding -inf would not hide a score that is NaN or infinite.
  return HideUnless(scores + bias, bias.Op("ne", {-HUGE_VAL}));
}

// How many keys of each sample are not padding.
Var KeyCounts(Call& call) {
  return call[kKeyCounts].Cast(DType::kI64).Along(0, 4);
}

// Where each query lies among the keys: after the past, or else at the end of
// what is not padding.
Var QueryPositions(Call& call, const Shape& shape) {
  const Var query = call.tracer().Iota(shape, -2);
  if (call.Has(kPastKey)) return query + call[kPastKey].dim(2);
  return call.Has(kKeyCounts) ? query + KeyCounts(call) - query.dim(2) : query;
}

// Hides the keys that lie in a query's future, outside its window, or in the
// padding.
absl::StatusOr<Var> Limited(Call& call, Var scores) {
  constexpr int64_t kUnbounded = -1;
  const int64_t left = call.Int("left_window_size", kUnbounded);
  const int64_t right = call.Int("right_window_size", kUnbounded);
  if (std::min(left, right) < kUnbounded) {
    return Invalid("the size of a window cannot be ", std::min(left, right));
  }
  const Var key = call.tracer().Iota(scores.shape(), -1);
  const Var query = QueryPositions(call, scores.shape());
  if (call.Flag("is_causal")) scores = HideUnless(scores, key <= query);
  if (left != kUnbounded) scores = HideUnless(scores, query - key <= left);
  if (right != kUnbounded) scores = HideUnless(scores, key - query <= right);
  return call.Has(kKeyCounts) ? HideUnless(scores, key < KeyCounts(call))
                              : scores;
}

// The type in which the values meet their weights. It is as precise as the
// queries and the values both are.
DType WeighingType(Call& call) {
  const DType queries = call[kQuery].dtype(), values = call[kValue].dtype();
  if (call.Type("softmax_precision", queries) == DType::kF64 ||
      queries == DType::kF64) {
    return DType::kF64;
  }
  return values == queries ? values : ComputeType(values);
}

absl::StatusOr<Results> Attention(Call& call) {
  const DType dtype = call[kQuery].dtype();
  if (call.Has(kPastKey) != call.Has(kPastValue)) {
    return Invalid("past keys and values must come together");
  }
  FERRITE_ASSIGN_OR_RETURN(const Var queries,
                           AsHeads(call, call[kQuery], "q_num_heads"));
  FERRITE_ASSIGN_OR_RETURN(const Var keys, WithPast(call, kKey, kPastKey));
  FERRITE_ASSIGN_OR_RETURN(const Var values,
                           WithPast(call, kValue, kPastValue));
  const Var products =
      queries.Op("matmul", {ForEachHead(keys, queries).Op("transpose")},
                 {{"dtype", ComputeType(dtype)}});

  const Var scaled = Scaled(call, products, queries.dim(3));
  const double cap = call.Float("softcap", 0);
  const Var capped = cap > 0 ? (scaled / cap).Op("tanh") * cap : scaled;
  FERRITE_ASSIGN_OR_RETURN(const Var masked,
                           Limited(call, Masked(call, capped)));

  const DType value_type = WeighingType(call);
  const Var scores = masked.Cast(ComputeType(value_type));
  const std::vector<Var> attended = call.tracer().Apply(
      "attend", {scores, ForEachHead(values.Cast(value_type), queries)});
  const Var sees_nothing = attended[2].Unsqueeze(-1).Op("eq", {-HUGE_VAL});
  const Var weights = Select(sees_nothing, 0, scores.Op("softmax"));

  // The fourth output shows one of these stages.
  const std::array stages = {scaled, capped, masked, weights};
  const int64_t shown = call.Int("qk_matmul_output_mode", 0);
  if (shown < 0 || shown >= stages.size()) {
    return Invalid("'qk_matmul_output_mode' cannot be ", shown);
  }
  return Results{FromHeads(attended[0].Cast(dtype), call[kQuery]), keys, values,
                 stages[shown].Cast(dtype)};
}

// `x` as the subgraph in the attribute `name` leaves it, if there is one.
absl::StatusOr<Var> Modified(Call& call, std::string_view name, Var x) {
  const auto* body = call.Find<std::shared_ptr<const Body>>(name);
  if (body == nullptr) return x;
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Var> outputs,
                           call.Inline(**body, {x}));
  if (outputs.size() != 1) return Invalid(Quote(name), " must have one output");
  return outputs[0];
}

absl::StatusOr<Results> FlexAttention(Call& call) {
  const Var queries = call[kQuery];
  for (const int input : {kQuery, kKey, kValue})
    FERRITE_RETURN_IF_ERROR(CheckRank(call[input], "a tensor of heads", 4, 4));
  const DType wide = ComputeType(queries.dtype());
  const Var products =
      queries.Op("matmul", {ForEachHead(call[kKey], queries).Op("transpose")},
                 {{"dtype", wide}});
  FERRITE_ASSIGN_OR_RETURN(
      const Var scores,
      Modified(call, "score_mod",
               Scaled(call, products, queries.dim(3))
                   .Cast(call.Type("softmax_precision", wide))));
  FERRITE_ASSIGN_OR_RETURN(const Var weights,
                           Modified(call, "prob_mod", scores.Op("softmax")));
  return weights
      .Op("matmul", {ForEachHead(call[kValue], queries).Cast(weights.dtype())})
      .Cast(queries.dtype());
}

absl::StatusOr<Results> RotaryEmbedding(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Var x, AsHeads(call, call[0], "num_heads"));
  const int64_t given = call.Int("rotary_embedding_dim", 0);
  const Expr pairs = FloorDiv(given == 0 ? x.dim(3) : given, 2);
  const auto table = [&](int input) {
    const Var rows = call.Has(3) ? call[input].Take(0, call[3]) : call[input];
    return rows.Broadcast({x.dim(0), x.dim(2), pairs});
  };
  const Var cos = table(1), sin = table(2);
  return FromHeads(Rotate(x, cos, sin, call.Flag("interleaved")), call[0]);
}

// ONNX Runtime's takes its inputs in another order, and perhaps only the first
// position.
absl::StatusOr<Results> RuntimeRotaryEmbedding(Call& call) {
  enum { kInput, kPositions, kCos, kSin };
  FERRITE_RETURN_IF_ERROR(CheckRank(call[kInput], "the input", 3, 4));
  if (call.Flag("is_packed_batching") || call.Float("scale", 1) != 1)
    return Unsupported("packed batches and scales are not supported");
  const int64_t heads = call.Int("num_heads", 0);
  const int64_t width = call.Int("rotary_embedding_dim", 0);
  Var x = call[kInput];
  if (x.rank() == 3)
    x = SplitHeads(x, heads > 0
                          ? heads
                          : FloorDiv(x.dim(2), Max(2 * call[kCos].dim(1), 1)));
  Var positions = call[kPositions].Cast(DType::kI64);
  if (positions.rank() < 2)
    positions = positions.Reshape({}) + call.tracer().Iota({x.dim(2)});
  const Expr pairs = FloorDiv(width == 0 ? x.dim(3) : width, 2);
  const auto table = [&](int input) {
    return call[input]
        .Narrow(1, 0, pairs)
        .Take(0, positions)
        .Broadcast({x.dim(0), x.dim(2), pairs});
  };
  const Var cos = table(kCos), sin = table(kSin);
  return FromHeads(Rotate(x, cos, sin, call.Flag("interleaved")), call[kInput]);
}

}  // namespace

Operators AttentionOperators() {
  return {
      {"Attention", 23, "FFf|tFfi", Attention},
      {"RotaryEmbedding", 23, "FFF|i", RotaryEmbedding},
      {"ai.onnx.preview.FlexAttention", 0, "FFF", FlexAttention},
      {"com.microsoft.RotaryEmbedding", 1, "FiFF", RuntimeRotaryEmbedding},
  };
}

}  // namespace ferrite::onnx
