// ONNX Runtime's attention with heads of equal number.

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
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

// Which keys count, as [batch, 1, queries or 1, keys]. `mask` has a flag for
// each, or for each sample the end of its keys, and perhaps then their start.
absl::StatusOr<Var> KeysOf(Var mask, const Shape& scores) {
  FERRITE_RETURN_IF_ERROR(CheckRank(mask, "the mask", 1, 3));
  const Expr& batch = scores[0];
  if (mask.rank() == 3) return mask.Unsqueeze(1) > 0;
  if (mask.rank() == 2) return mask.Unsqueeze(1).Unsqueeze(1) > 0;
  const Var key = mask.tracer().Iota({scores[3]});
  if (mask.dim(0) != 2 * batch) return key < mask.Reshape({batch, 1, 1, 1});
  const Var bounds = mask.Reshape({2, batch, 1, 1, 1}),
            is_before_end = key < bounds.At(0, 0);
  return is_before_end & (key >= bounds.At(0, 1));
}

// From tensors of heads to [batch, length, heads * width]. `mask` and `bias`
// are positions among the call's inputs.
absl::StatusOr<Var> Attend(Call& call, Var queries, Var keys, Var values,
                           int mask, int bias) {
  const DType dtype = queries.dtype();
  Var scores = queries.Op("matmul", {keys.Op("transpose")},
                          {{"dtype", ComputeType(dtype)}});
  FERRITE_RETURN_IF_ERROR(call.tracer().status());
  const double scale = call.Float("scale", 0),
               penalty = call.Float("mask_filter_value", -10000);
  scores =
      scale != 0
          ? scores * scale
          : scores *
                call.tracer().Full(queries.dim(3), scores.dtype()).Op("rsqrt");
  if (call.Has(bias)) scores = scores + call[bias].Widen();
  if (call.Has(mask)) {
    FERRITE_ASSIGN_OR_RETURN(const Var counts,
                             KeysOf(call[mask], scores.shape()));
    scores =
        scores + Select(counts, 0, call.tracer().Full(penalty, scores.dtype()));
  }
  if (call.Flag("unidirectional")) {
    const Var query =
        call.tracer().Iota(scores.shape(), 2) + (keys.dim(2) - queries.dim(2));
    scores = HideUnless(scores, call.tracer().Iota(scores.shape(), 3) <= query);
  }
  return JoinHeads(scores.Op("attend", {values}).Cast(dtype));
}

// `projected` has the queries, the keys and the values side by side.
absl::StatusOr<Results> SelfAttention(Call& call, Var projected, int mask,
                                      int past, int bias) {
  FERRITE_RETURN_IF_ERROR(CheckRank(projected, "the input", 3, 3));
  if (call.Flag("do_rotary") || call.Flag("past_present_share_buffer"))
    return Unsupported(
        "rotary embeddings and a shared buffer are not supported");
  call.Ignore("rotary_embedding_dim");
  Shape widths = AsSizes(call.Ints("qkv_hidden_sizes"));
  if (widths.empty()) widths.assign(3, FloorDiv(projected.dim(2), 3));
  if (widths.size() != 3)
    return Invalid("'qkv_hidden_sizes' must have length 3");
  std::vector<Var> parts;
  Expr start = 0;
  for (const Expr& width : widths) {
    Var part = SplitHeads(
        projected.Narrow(2, std::exchange(start, start + width), width),
        call.Count("num_heads"));
    if (!parts.empty() && call.Has(past))
      part = call.tracer().Concat(
          std::array{call[past].At(0, std::ssize(parts) - 1), part}, 2);
    parts.push_back(part);
  }
  FERRITE_ASSIGN_OR_RETURN(
      const Var y, Attend(call, parts[0], parts[1], parts[2], mask, bias));
  if (!call.Wants(1)) return y;
  return Results{y, Stack({parts[1], parts[2]}, 0)};
}

absl::StatusOr<Results> Attention(Call& call) {
  enum { kInput, kWeights, kBias, kMask, kPast, kScoreBias };
  const Var sums =
      call[kInput].Op("matmul", {call[kWeights]},
                      {{"dtype", ComputeType(call[kInput].dtype())}});
  return SelfAttention(call,
                       (call.Has(kBias) ? sums + call[kBias].Widen() : sums)
                           .Cast(call[kInput].dtype()),
                       kMask, kPast, kScoreBias);
}

absl::StatusOr<Results> QAttention(Call& call) {
  enum {
    kInput,
    kWeights,
    kBias,
    kInputScale,
    kWeightScale,
    kMask,
    kInputZero,
    kWeightZero,
    kPast,
    kEnd
  };
  Items inputs = call.inputs();
  inputs.resize(kEnd);
  Call product =
      call.With({inputs[kInput], inputs[kWeights], inputs[kInputScale],
                 inputs[kWeightScale], inputs[kInputZero], inputs[kWeightZero],
                 inputs[kBias]});
  FERRITE_ASSIGN_OR_RETURN(
      const Results projected,
      Define("com.microsoft.MatMulIntegerToFloat", product));
  return SelfAttention(call, projected[0], kMask, kPast, kEnd);
}

absl::StatusOr<Results> MultiHeadAttention(Call& call) {
  enum { kQuery, kKey, kValue, kBias, kMask, kScoreBias, kPastKey, kPastValue };
  const int64_t heads = call.Count("num_heads");
  std::vector<Var> parts;
  Expr start = 0;
  for (const int input : {kQuery, kKey, kValue}) {
    // One of rank 5 holds those that are left out.
    int given = input;
    while (!call.Has(given)) --given;
    FERRITE_RETURN_IF_ERROR(
        CheckRank(call[given], "a tensor of heads", given == input ? 3 : 5, 5));
    Var part = call[given];
    if (part.rank() == 5) part = part.At(3, input - given).MoveAxis(2, 1);
    if (part.rank() == 3) part = SplitHeads(part, heads);
    const Expr width = heads * part.dim(3),
               first = std::exchange(start, start + width);
    // Keys and values that come as heads have their bias already.
    if (call.Has(kBias) && call[given].rank() != 4)
      part =
          part +
          call[kBias].Narrow(0, first, width).Reshape({heads, 1, part.dim(3)});
    const int past = kPastKey + input - kKey;
    if (input != kQuery && call.Has(past))
      part = call.tracer().Concat(std::array{call[past], part}, 2);
    parts.push_back(part);
  }
  FERRITE_ASSIGN_OR_RETURN(const Var y, Attend(call, parts[0], parts[1],
                                               parts[2], kMask, kScoreBias));
  return Results{y, parts[1], parts[2]};
}

}  // namespace

Operators RuntimeAttentionOperators() {
  return {
      {"com.microsoft.Attention", 1, "FF|FiFF", Attention},
      {"com.microsoft.MultiHeadAttention", 1, "F|FFFiFFF", MultiHeadAttention},
      {"com.microsoft.QAttention", 1, "iiFFF|iiiF", QAttention},
  };
}

}  // namespace ferrite::onnx
