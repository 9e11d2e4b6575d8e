// ONNX Runtime's GroupQueryAttention: causal attention over a cache of keys and
// values, of which data says how much is filled.

#include <array>
#include <cstdint>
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

enum {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastKeys,  // for each sample, its length with the new tokens, less 1
  kTotalLength,
  kCos,
  kSin,
  kPositions,
  kBias,
  kSinks,
};

// The queries, the keys and the values of the new tokens.
std::array<Var, 3> NewHeads(Call& call) {
  const int64_t heads = call.Count("num_heads");
  const int64_t shared = call.Count("kv_num_heads");
  if (call.Has(kKey)) {
    return {SplitHeads(call[kQuery], heads), SplitHeads(call[kKey], shared),
            SplitHeads(call[kValue], shared)};
  }
  const Var all = SplitHeads(call[kQuery], heads + 2 * shared);
  return {all.Narrow(1, 0, heads), all.Narrow(1, heads, shared),
          all.Narrow(1, heads + shared, shared)};
}

// How many positions the cache has afterwards. One that the model returns at
// the length that it came with is a buffer with room to spare.
absl::StatusOr<Expr> Capacity(Call& call, const Expr& tokens) {
  Expr past = call.Has(kPastKey) ? call[kPastKey].dim(2) : 0;
  const TensorType* present = call.Declared(1);
  if (call.Has(kPastKey) && present != nullptr && present->shape.size() == 4 &&
      present->shape[2] == past)
    return past;
  if (call.tracer().Find(call[kTotalLength]) == nullptr) return past + tokens;
  FERRITE_ASSIGN_OR_RETURN(const Expr total, call.Size(kTotalLength));
  return Max(past, total);
}

// The input `past`, with `current` at `positions`, which are [batch, tokens].
Var Updated(Call& call, int past, Var current, Var positions,
            const Expr& capacity) {
  Tracer& tracer = call.tracer();
  Shape shape = current.shape();
  shape.resize(4);
  const Var places = positions.Unsqueeze(1).Unsqueeze(-1).Broadcast(shape);
  shape[2] = capacity;
  const Var old = call.Has(past)
                      ? call[past].Pad(2, 0, capacity - call[past].dim(2), 0)
                      : tracer.Full(0, current.dtype(), shape);
  return tracer.Replaces(
      old.Op("put_along_axis", {current, places}, {{"axis", 2}}), old);
}

// `last` is the last key that each query sees, as [batch, tokens].
Var Scores(Call& call, Var queries, Var keys, Var last) {
  Tracer& tracer = call.tracer();
  Var scores =
      queries.Op("matmul", {ForEachHead(keys, queries).Op("transpose")},
                 {{"dtype", ComputeType(queries.dtype())}});
  const double scale = call.Float("scale", 0), cap = call.Float("softcap", 0);
  scores =
      scale != 0
          ? scores * scale
          : scores * tracer.Full(queries.dim(3), scores.dtype()).Op("rsqrt");
  if (cap > 0) scores = (scores / cap).Op("tanh") * cap;
  if (call.Has(kBias)) {
    const Var bias = call[kBias].Cast(scores.dtype());
    scores = scores + bias.Pad(-1, 0, scores.dim(3) - bias.dim(-1), 0);
  }
  const Var key = tracer.Iota(scores.shape(), -1);
  last = last.Unsqueeze(1).Unsqueeze(-1);
  scores = HideUnless(scores, key <= last);
  const int64_t window = call.Int("local_window_size", -1);
  return window < 0 ? scores : HideUnless(scores, last - key < window);
}

absl::StatusOr<Results> GroupQueryAttention(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckRank(call[kQuery], "the queries", 3, 3));
  if (call.Has(kKey) != call.Has(kValue) ||
      call.Has(kPastKey) != call.Has(kPastValue))
    return Invalid("keys and values must come together");
  if (!call.Has(kLastKeys) || !call.Has(kTotalLength))
    return Invalid("the lengths are missing");
  if (call.Int("qk_output", 0) != 0)
    return Unsupported("the scores as an output are not supported");
  auto [queries, keys, values] = NewHeads(call);
  const Expr batch = queries.dim(0), tokens = queries.dim(2);
  // A prompt that is shorter than the others has its padding at the end.
  const Var last = call[kLastKeys].Cast(DType::kI64).Reshape({batch, 1});
  const Var positions = call.tracer().Iota({batch, tokens}, 1) +
                        (last + (1 - tokens)).Op("maximum", {0});
  const bool interleaved = call.Flag("rotary_interleaved");
  if (call.Flag("do_rotary")) {
    if (!call.Has(kCos) || !call.Has(kSin))
      return Invalid("'do_rotary' needs cosines and sines");
    const Var rows = call.Has(kPositions) ? call[kPositions] : positions;
    const Var cos = call[kCos].Take(0, rows), sin = call[kSin].Take(0, rows);
    queries = Rotate(queries, cos, sin, interleaved);
    keys = Rotate(keys, cos, sin, interleaved);
  }
  FERRITE_ASSIGN_OR_RETURN(const Expr capacity, Capacity(call, tokens));
  keys = Updated(call, kPastKey, keys, positions, capacity);
  values = Updated(call, kPastValue, values, positions, capacity);

  const Var scores =
      Scores(call, queries, keys, positions.Op("minimum", {last}));
  const std::vector<Var> attended =
      call.tracer().Apply("attend", {scores, ForEachHead(values, queries)});
  Var mixed = attended[0];
  // A sink is one more score, of a value that is zero.
  if (call.Flag("smooth_softmax") || call.Has(kSinks)) {
    Var lead = attended[1].Unsqueeze(-1);
    if (call.Has(kSinks)) lead = lead - call[kSinks].Along(1, 4);
    mixed = mixed * lead.Op("sigmoid");
  }
  return Results{JoinHeads(mixed.Cast(queries.dtype())), keys, values};
}

}  // namespace

Operators GroupedAttentionOperators() {
  return {{"com.microsoft.GroupQueryAttention", 1, "F|FFFFiiFFiFF",
           GroupQueryAttention}};
}

}  // namespace ferrite::onnx
