// Sorting. Each element becomes a word with its key above its position, so that
// one primitive serves every type and direction, and the sort is stable.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

constexpr int64_t kLowHalf = 0xffffffff;

// A u32 or u64 that rises with `x`. NaNs come last, and the zeros are equal.
Var KeyOf(Call& call, Var x) {
  const bool is_wide = ByteSize(x.dtype()) == 8;
  const DType integer = is_wide ? DType::kI64 : DType::kI32;
  const DType key = BitsType(integer);
  const int last_bit = 8 * ByteSize(integer) - 1;
  const Var top_bit = call.Op("cast", {1}, {{"dtype", key}}) << last_bit;
  if (IsFloat(x.dtype())) {
    const Var number = x.Cast(ComputeType(x.dtype())) + 0.0;
    const Var bits = number.Op("bitcast", {}, {{"dtype", integer}});
    const Var sign = (bits >> last_bit).Cast(key);
    const Var rising = bits.Cast(key) ^ (sign >> 1);
    return Select(number.Op("isnan"), -1, rising ^ top_bit);
  }
  const Var bits = x.Cast(key);
  return IsSignedInteger(x.dtype()) ? bits ^ top_bit : bits;
}

Var Take(Var x, Var positions) {
  return x.Op("take_along_axis", {positions}, {{"axis", -1}});
}

// The positions of the `count` least keys of each row, the earlier of equal
// ones first. Only the low 32 bits of a key count.
Var Order(Call& call, Var keys, const Expr& count) {
  const Var positions =
      call.Op("iota", {}, {{"shape", keys.shape()}, {"axis", -1}})
          .Cast(DType::kU64);
  const Var words = (keys.Cast(DType::kU64) << 32) | positions;
  return (words.Op("sort_words", {}, {{"count", count}}) & kLowHalf)
      .Cast(DType::kI64);
}

// The first `count` elements along the attribute `axis`, or all of them, and
// their positions.
absl::StatusOr<Results> Sorted(Call& call, bool descending,
                               const std::optional<Expr>& count) {
  const int rank = std::max(call[0].rank(), 1);
  FERRITE_ASSIGN_OR_RETURN(const int axis, call.GetAxis("axis", rank));
  const auto exchange = [&](Var x) {
    return axis == rank - 1
               ? x
               : x.Op("transpose", {}, {{"axes", AsList({axis, -1})}});
  };
  const Var rows = exchange(call[0].WithRank(1));
  const Expr length = call[0].WithRank(1).shape()[axis];
  const Expr wanted = count.value_or(length);
  const Var rising = KeyOf(call, rows);
  const Var keys = descending ? rising.Op("not") : rising;
  // Wide keys are sorted by their low halves, and then stably by the high ones.
  const bool is_wide = keys.dtype() == DType::kU64;
  Var order = Order(call, keys, is_wide ? length : wanted);
  if (is_wide)
    order = Take(order, Order(call, Take(keys >> 32, order), wanted));
  Results results = {exchange(Take(rows, order)), exchange(order)};
  if (call[0].rank() == 0 && wanted == 1) {
    for (Var& result : results.vars) result = result.Reshape({});
  }
  return results;
}

absl::StatusOr<Results> Sort(Call& call) {
  return Sorted(call, call.Get<bool>("descending"), std::nullopt);
}

absl::StatusOr<Results> ArgSort(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Results results, Sort(call));
  return results.vars[1];
}

absl::StatusOr<Results> TopK(Call& call) {
  return Sorted(call, call.Get<bool>("largest"), call.Get<Expr>("k"));
}

}  // namespace

void AddSortComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter axis = {"axis", kInt, -1};
  const Parameter descending = {"descending", kBool, false};
  registry.AddComposite({"sort", 1, 1, kSeparate, Sort, {axis, descending}});
  registry.AddComposite(
      {"argsort", 1, 1, kSeparate, ArgSort, {axis, descending}});
  registry.AddComposite({"top_k",
                         1,
                         1,
                         kSeparate,
                         TopK,
                         {{"k", kSize}, axis, {"largest", kBool, true}}});
}

}  // namespace ferrite
