#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// No tensor is this long. PyTorch writes an open slice with INT64_MAX, which
// would overflow in a size expression.
constexpr int64_t kFar = int64_t{1} << 60;

// The attributes of a window; to begin with, of one that shows everything.
struct Window {
  explicit Window(const Shape& extents)
      : start(extents.size(), Expr(0)),
        step(extents.size(), Expr(1)),
        shape(extents) {}

  Var Of(Var x) const {
    return x.Op("window", {},
                {{"start", start}, {"step", step}, {"shape", shape}});
  }

  std::vector<Expr> start, step;
  Shape shape;
};

// `index`, counted from the end if it is negative.
Expr WrapIndex(const Expr& index, const Expr& extent) {
  const Ranges ranges;
  if (ranges.ProveNonNegative(index)) return index;
  if (ranges.ProveLess(index, 0)) return index + extent;
  return index + extent * Min(Max(-index, 0), 1);
}

absl::StatusOr<Results> Flatten(Call& call) {
  const Var x = call[0].WithRank(1);
  Shape shape = x.shape();
  FERRITE_ASSIGN_OR_RETURN(const int first, call.GetAxis("first", x.rank()));
  FERRITE_ASSIGN_OR_RETURN(const int last, call.GetAxis("last", x.rank()));
  if (first > last) return Invalid("'first' must not come after 'last'");
  shape[first] = ReducedCount(shape, AxisRange(first, last + 1));
  return x.Reshape(WithoutAxes(shape, AxisRange(first + 1, last + 1)));
}

absl::StatusOr<Results> Transpose(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<int> pair,
                           call.GetAxes("axes", call[0].rank()));
  if (pair.size() != 2) return Invalid("'axes' must have length 2");
  std::vector<int> axes = AxisRange(0, call[0].rank());
  std::swap(axes[pair[0]], axes[pair[1]]);
  return call[0].Op("permute", {}, {{"axes", AsList(axes)}});
}

absl::StatusOr<Results> Squeeze(Call& call) {
  const Shape shape = call[0].shape();
  std::vector<int> axes = AxisRange(0, shape.size());
  if (call.Has("axis")) {
    FERRITE_ASSIGN_OR_RETURN(axes, OperandAxes(call, "axis"));
  }
  std::erase_if(axes, [&](int axis) { return shape[axis] != 1; });
  return call[0].Reshape(WithoutAxes(shape, axes));
}

absl::StatusOr<Results> InsertAxis(Call& call) {
  Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           call.GetAxis("axis", shape.size() + 1));
  shape.insert(shape.begin() + axis, Expr(1));
  return call[0].Reshape(shape);
}

absl::StatusOr<Results> Expand(Call& call) {
  const Shape from = call[0].shape();
  Shape shape = call.Get<Shape>("shape");
  for (size_t i = 1; i <= std::min(from.size(), shape.size()); ++i) {
    Expr& extent = shape[shape.size() - i];
    if (extent == -1) extent = from[from.size() - i];
  }
  return call[0].Broadcast(shape);
}

absl::StatusOr<Results> Slice(Call& call) {
  Window window(call[0].shape());
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           call.GetAxis("axis", call[0].rank()));
  const int64_t step = std::clamp(call.GetInt("step"), -kFar, kFar);
  if (step == 0) return Invalid("the step must not be 0");

  // A backward slice runs from the last element to just before the first.
  const Expr extent = window.shape[axis];
  const bool forward = step > 0;
  Expr low = forward ? 0 : -1;
  Expr high = extent + low;
  const Ranges ranges;
  // An end of the slice, not yet clamped.
  const auto bound = [&](std::string_view key, const Expr& absent) {
    if (!call.Has(key)) return absent;
    const Expr& index = call.Get<Expr>(key);
    if (index.is_constant() && index.constant_term() >= kFar) return high;
    if (index.is_constant() && index.constant_term() <= -kFar) return low;
    return WrapIndex(index, extent);
  };
  const auto clamped = [&](const Expr& index) {
    return ranges.Simplify(Min(Max(index, low), high));
  };
  const Expr from = bound("start", forward ? low : high),
             to = bound("stop", forward ? high : low);
  const auto& [least, most] = forward ? std::tie(from, to) : std::tie(to, from);
  Expr length = ranges.Simplify(Max(clamped(most) - clamped(least), 0));
  Expr start = clamped(from);
  // That form lets the lengths of neighbouring slices add up. This one does not
  // grow from slice to slice, and its start is out of range only if it is
  // empty.
  const Expr compact =
      ranges.Simplify(Max(Min(most, high) - Max(least, low), 0));
  if (length.Complexity() > compact.Complexity() + 1) {
    length = compact;
    start = ranges.Simplify(forward ? Max(from, low) : Min(from, high));
  }
  const Expr count = ranges.Simplify(CeilDiv(length, forward ? step : -step));

  window.start[axis] = start;
  window.step[axis] = count == 0 || count == 1 ? 1 : step;
  window.shape[axis] = count;
  return window.Of(call[0]);
}

absl::StatusOr<Results> SelectIndex(Call& call) {
  const Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(const int axis, call.GetAxis("axis", shape.size()));
  const Expr& index = call.Get<Expr>("index");
  Window window(shape);
  window.start[axis] = WrapIndex(index, shape[axis]);
  window.shape[axis] = 1;
  return window.Of(call[0]).Reshape(WithoutAxes(shape, {axis}));
}

absl::StatusOr<Results> Flip(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<int> axes,
                           OperandAxes(call, "axis"));
  Window window(call[0].shape());
  for (const int axis : axes) {
    window.start[axis] = window.shape[axis] - 1;
    window.step[axis] = -1;
  }
  return window.Of(call[0]);
}

// Repeats `x` `count` times along `axis`: each position in turn, or the whole.
Var Repeated(Var x, int axis, const Expr& count, bool each) {
  if (count == 1) return x;
  Shape split = x.shape(), joined = split;
  joined[axis] *= count;
  const int added = axis + (each ? 1 : 0);
  split.insert(split.begin() + added, count);
  return x.Op("unsqueeze", {}, {{"axis", added}})
      .Broadcast(split)
      .Reshape(joined);
}

absl::Status CheckCount(Call& call, const Expr& count) {
  FERRITE_RETURN_IF_ERROR(call.status());
  return call.sizes().RequireNonNegative(count, "the count ", count,
                                         " must not be negative");
}

absl::StatusOr<Results> RepeatInterleave(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           call.GetAxis("axis", call[0].rank()));
  const Expr& count = call.Get<Expr>("count");
  FERRITE_RETURN_IF_ERROR(CheckCount(call, count));
  return Repeated(call[0], axis, count, /*each=*/true);
}

absl::StatusOr<Results> Tile(Call& call) {
  Shape counts = call.Get<Shape>("counts");
  Var x = call[0].WithRank(counts.size());
  FERRITE_RETURN_IF_ERROR(call.status());
  counts.insert(counts.begin(), x.rank() - counts.size(), 1);
  for (int axis = 0; axis < std::ssize(counts); ++axis) {
    FERRITE_RETURN_IF_ERROR(CheckCount(call, counts[axis]));
    x = Repeated(x, axis, counts[axis], /*each=*/false);
  }
  return x;
}

}  // namespace

void AddViewComposites(Registry& registry) {
  using enum Parameter::Kind;
  const auto add = [&](std::string_view name, Operator::Definition define,
                       std::vector<Parameter> parameters) {
    registry.AddComposite({name, 1, 1, Promotion::kSeparate, std::move(define),
                           std::move(parameters)});
  };
  add("flatten", Flatten, {{"first", kInt, 0}, {"last", kInt, -1}});
  add("transpose", Transpose, {{"axes", kInts, AsList({-2, -1})}});
  add("squeeze", Squeeze, {Parameter::Optional("axis", kInts)});
  add("unsqueeze", InsertAxis, {{"axis", kInt}});
  add("expand", Expand, {{"shape", kSizes}});
  add("slice", Slice,
      {{"axis", kInt, 0},
       Parameter::Optional("start", kSize),
       Parameter::Optional("stop", kSize),
       {"step", kInt, 1}});
  add("select_index", SelectIndex, {{"axis", kInt}, {"index", kSize}});
  add("flip", Flip, {{"axis", kInts}});
  add("repeat_interleave", RepeatInterleave,
      {{"count", kSize}, {"axis", kInt}});
  add("tile", Tile, {{"counts", kSizes}});
}

}  // namespace ferrite
