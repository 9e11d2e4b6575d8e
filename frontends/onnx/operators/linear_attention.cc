// Linear attention, as a loop over its tokens.

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/heads.h"
#include "ferrite/frontends/onnx/operators/loop_builder.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

absl::StatusOr<Results> LinearAttention(Call& call) {
  enum { kQuery, kKey, kValue, kPast, kDecay, kRate };
  call.Ignore("chunk_size");
  const std::string_view rule =
      call.Choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  const bool decays = rule.starts_with("gated"),
             corrects = rule.ends_with("delta");
  const int64_t key_heads = call.Count("kv_num_heads");
  const int64_t heads =
      call.Int("v_num_heads", 0) == 0 ? key_heads : call.Count("v_num_heads");
  for (const int input : {kQuery, kKey, kValue})
    FERRITE_RETURN_IF_ERROR(
        CheckRank(call[input], absl::StrCat("input ", input), 3, 3));
  const auto split = [&](int input, const Expr& count) {
    return SplitHeads(call[input].Cast(DType::kF32), count);
  };
  const Var values = split(kValue, heads),
            keys = ForEachHead(split(kKey, key_heads), values);
  Var queries = split(kQuery, call.Count("q_num_heads"));
  if (heads != key_heads) queries = ForEachHead(queries, values);
  const Expr batch = keys.dim(0), length = keys.dim(2), depth = keys.dim(3),
             width = values.dim(3);
  // Those that share a state are its rows.
  const Expr sharing = FloorDiv(queries.dim(1), heads);
  queries =
      queries.Reshape({batch, heads, sharing, length, depth}).MoveAxis(3, 2);
  const Var decay = decays ? split(kDecay, heads).Op("exp") : values;
  const Var rate = corrects ? split(kRate, call[kRate].dim(2)) : values;
  const Shape shape = {batch, heads, depth, width};
  const Var first = call.Has(kPast)
                        ? call[kPast].Cast(DType::kF32).Reshape(shape)
                        : call.tracer().Full(0, DType::kF32, shape);

  const auto trace = [&](Tracer& body, const Expr& time,
                         const std::vector<Var>& carried) {
    const auto now = [&](Var x) { return SliceAt(body, x, 2, time); };
    const Var state =
                  decays ? carried[0] * now(decay).Unsqueeze(3) : carried[0],
              key = now(keys);
    Var update = now(values).Unsqueeze(2);
    if (corrects) {
      update = update - key.Unsqueeze(2).Op("matmul", {state});
      update = update * now(rate).Unsqueeze(3);
    }
    const Var next = state + key.Unsqueeze(3) * update;
    Iteration iteration = {{}, {next}, {now(queries).Op("matmul", {next})}};
    if (call.Wants(2)) iteration.stacked.push_back(next);
    return iteration;
  };
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Var> loop,
                           AddLoop(call.tracer(), length, {}, {first}, trace));
  const double scale = call.Float("scale", 0);
  const Var sums =
      loop[1].MoveAxis(0, 1).Reshape({batch, length, heads * sharing * width});
  const Var y = scale != 0
                    ? sums * scale
                    : sums * call.tracer().Full(depth, DType::kF32).Op("rsqrt");
  const DType dtype = call[call.Has(kPast) ? kPast : kQuery].dtype();
  std::vector<Var> results = {y.Cast(call[kQuery].dtype()),
                              loop[0].Cast(dtype)};
  if (call.Wants(2)) results.push_back(loop[2].MoveAxis(0, 1).Cast(dtype));
  return results;
}

}  // namespace

Operators LinearAttentionOperators() {
  return {
      {"LinearAttention", 27, "FFF|fFF", LinearAttention},
  };
}

}  // namespace ferrite::onnx
