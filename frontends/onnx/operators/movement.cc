// Operators that rearrange elements by their positions.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/broadcasting.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// Exporters write an open end of a slice as a number beyond this.
constexpr int64_t kFar = int64_t{1} << 60;

// `target` with its zeros and its -1 worked out, where those are data.
Var Resolved(Var target, Var x, bool zero_copies) {
  Tracer& tracer = x.tracer();
  if (zero_copies) {
    Shape extents = x.shape();
    extents.resize(target.dim(0).constant_term(), 0);
    target = Select(target.Op("eq", {0}), tracer.Sizes(extents, target.shape()),
                    target);
  }
  const Var is_open = target.Op("eq", {-1}),
            others = Select(is_open, 1, target).Op("prod").Op("maximum", {1});
  return Select(
      is_open, tracer.Sizes({Product(x.shape())}, {}).Op("floor_div", {others}),
      target);
}

absl::StatusOr<Results> Reshape(Call& call) {
  const Var x = call[0];
  Tracer& tracer = call.tracer();
  const bool zero_copies = !call.Flag("allowzero");
  Shape shape;
  std::optional<Var> resolved;
  for (const std::optional<Expr>& known : tracer.Deduce(call[1])) {
    const int axis = std::ssize(shape);
    if (known) {
      const bool copies =
          zero_copies &&
          (*known == 0 || (axis < x.rank() && tracer.Example(*known) == 0));
      if (copies)
        tracer.RequireEqual(
            Min(*known, Max(*known - x.dim(axis), x.dim(axis) - *known)), 0,
            "the model was imported for an extent of 0 in a Reshape");
      shape.push_back(copies ? x.dim(axis) : *known);
      continue;
    }
    if (!resolved)
      resolved =
          Resolved(call[1].Cast(DType::kI64).Reshape({-1}), x, zero_copies);
    shape.push_back(
        Product(tracer.ReadSizes(resolved->At(0, axis), call.Stem(1))));
  }
  return x.Reshape(shape);
}

absl::StatusOr<Results> Flatten(Call& call) {
  const Shape shape = call[0].shape();
  int64_t axis = call.Int("axis", 1);
  if (axis != shape.size()) {
    FERRITE_ASSIGN_OR_RETURN(axis, Axis(axis, shape.size()));
  }
  return call[0].Reshape({Product(std::span(shape).first(axis)),
                          Product(std::span(shape).subspan(axis))});
}

absl::StatusOr<Results> Squeeze(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(const auto given,
                           call.AttributeOrInput("axes", 1, 13));
  FERRITE_ASSIGN_OR_RETURN(
      const std::vector<int> axes,
      Axes(given.value_or(std::vector<int64_t>()), x.rank()));
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Expr extent = x.dim(axis);
    if (given ? std::ranges::count(axes, axis) > 0
              : call.tracer().Example(extent) == 1) {
      call.tracer().RequireEqual(
          extent, 1,
          absl::StrCat("the squeezed extent ", extent, " must be 1"));
      continue;
    }
    if (!given) {
      call.tracer().RequireAtMost(
          1, Max(extent - 1, 1 - extent),
          absl::StrCat("Squeeze lists no axes, and its rank was chosen for ",
                       extent, " not being 1"));
    }
    shape.push_back(extent);
  }
  return x.Reshape(shape);
}

absl::StatusOr<Results> Unsqueeze(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const auto given,
                           call.AttributeOrInput("axes", 1, 13));
  if (!given) return Invalid("the axes are missing");
  Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(std::vector<int> axes,
                           Axes(*given, shape.size() + given->size()));
  std::ranges::sort(axes);
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return call[0].Reshape(shape);
}

Var Transpose(Call& call) {
  std::vector<int64_t> reversed;
  for (int axis = call[0].rank(); axis-- > 0;) reversed.push_back(axis);
  return call[0].Op("permute", {},
                    {{"axes", AsSizes(call.Ints("perm", reversed))}});
}

absl::StatusOr<Results> Expand(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Shape target, call.Sizes(1));
  const Shape shape = CommonShape(call.tracer(), target, call[0].shape());
  // The target must suit the result as an operand would.
  Conform(call.tracer().Full(false, DType::kBool, target), shape)
      .Broadcast(shape);
  return Conform(call[0], shape).Broadcast(shape);
}

absl::StatusOr<Results> Tile(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Expr> repeats, call.Sizes(1));
  if (repeats.size() != x.rank()) {
    return Invalid("there must be a count for each of the ", x.rank(), " axes");
  }
  return x.Op("tile", {}, {{"counts", repeats}});
}

absl::StatusOr<Results> Concat(Call& call) {
  std::vector<Var> parts;
  for (int i = 0; i < call.input_count(); ++i) parts.push_back(call[i]);
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           Axis(call.Int("axis"), call[0].rank()));
  const Var whole = call.tracer().Concat(parts, axis);
  // A sum of many sizes from data would swell every expression that it enters.
  constexpr int kMostTerms = 4;
  Shape shape = whole.shape();
  if (parts.size() > kMostTerms &&
      whole.dim(axis).terms().size() > kMostTerms &&
      call.tracer().DependsOnData(shape[axis]))
    shape[axis] = call.tracer().Abbreviate(shape[axis]);
  return whole.Reshape(shape);
}

absl::StatusOr<std::vector<Expr>> SplitLengths(Call& call, const Expr& extent) {
  if (call.Has(1)) return call.Sizes(1);
  if (const auto* given = call.Find<std::vector<int64_t>>("split")) {
    return AsSizes(*given);
  }
  const int count = call.output_count();
  if (call.Count("num_outputs", count) != count || count == 0) {
    return Invalid("'num_outputs' must be the number of outputs");
  }
  std::vector<Expr> lengths(count, CeilDiv(extent, count));
  if (call.opset() >= 18) lengths.back() = extent - lengths[0] * (count - 1);
  return lengths;
}

absl::StatusOr<Results> Split(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(call.Int("axis", 0), x.rank()));
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Expr> lengths,
                           SplitLengths(call, x.dim(axis)));
  if (lengths.size() != call.output_count()) {
    return Invalid("there must be a length for each output");
  }
  Expr total = 0;
  for (const Expr& length : lengths) total += length;
  call.tracer().RequireEqual(
      total, x.dim(axis),
      absl::StrCat("the lengths ", ToString(lengths),
                   " of a split must add up to ", x.dim(axis)));
  std::vector<Var> parts;
  Expr start = 0;
  for (const Expr& length : lengths) {
    parts.push_back(x.Narrow(axis, start, length));
    start += length;
  }
  return parts;
}

// The axes of input 0 that `input` lists, or else its first `count`.
absl::StatusOr<std::vector<int>> ListedAxes(Call& call, int input, int count) {
  std::vector<int64_t> axes = FirstAxes(count);
  if (call.Has(input)) {
    FERRITE_ASSIGN_OR_RETURN(axes, call.Integers(input));
  }
  return Axes(axes, call[0].rank());
}

// One axis of a Slice whose bounds are data.
Var SliceByData(Call& call, Var x, int axis, int entry, int64_t step) {
  const Expr extent = x.dim(axis);
  const auto bound = [&](int input, int64_t least) {
    const Var given = call[input].At(0, entry).Cast(DType::kI64),
              wrapped = given + extent;
    return Select(given < 0, wrapped, given)
        .Op("clamp", {least, step > 0 ? extent : extent - 1});
  };
  const Var start = bound(1, 0),
            distance =
                (bound(2, step > 0 ? 0 : -1) - start) * (step > 0 ? 1 : -1);
  const Var count =
      (distance - 1).Op("floor_div", {std::abs(std::max(step, -kFar))}) + 1;
  const Expr length = Product(call.tracer().ReadSizes(
      count.Op("clamp", {0, extent}), call.Stem(2), extent));
  Shape starts(x.rank()), steps(x.rank(), 1), shape = x.shape();
  starts[axis] = Product(
      call.tracer().ReadSizes(start.Op("maximum", {0}), call.Stem(1), 0));
  steps[axis] = step;
  shape[axis] = length;
  return x.Op("window", {},
              {{"start", starts}, {"step", steps}, {"shape", shape}});
}

absl::StatusOr<Results> Slice(Call& call) {
  Var x = call[0];
  const std::vector<std::optional<Expr>> starts = call.tracer().Deduce(call[1]),
                                         ends = call.tracer().Deduce(call[2]);
  FERRITE_ASSIGN_OR_RETURN(const std::vector<int> axes,
                           ListedAxes(call, 3, starts.size()));
  FERRITE_ASSIGN_OR_RETURN(
      const std::vector<int64_t> steps,
      call.Has(4) ? call.Integers(4) : std::vector<int64_t>(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    return Invalid("the starts, ends, axes and steps must have one length");
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0) return Invalid("a step cannot be 0");
    if (!starts[i] || !ends[i]) {
      x = SliceByData(call, x, axes[i], i, steps[i]);
      continue;
    }
    // Unlike Python, ONNX moves a backward start that lies before the first
    // element on to it.
    Expr start = *starts[i];
    const Expr extent = x.dim(axes[i]);
    if (steps[i] < 0 && !(start.AsConstant() >= -1)) {
      start = start.is_constant() && start.constant_term() < -kFar
                  ? 0
                  : Max(start, -extent);
    }
    x = x.Op("slice", {},
             {{"axis", axes[i]},
              {"start", start},
              {"stop", *ends[i]},
              {"step", steps[i]}});
  }
  return x;
}

// Which of `extent` elements stands at `position`, which may lie beyond them.
Var Continued(Var position, const Expr& extent, std::string_view mode) {
  if (mode == "edge") return position.Op("clamp", {0, extent - 1});
  if (mode == "wrap") return position.Op("mod", {Max(extent, 1)});
  const Expr period = Max(2 * extent - 2, 1);
  const Var phase = position.Op("mod", {period});
  return phase.Op("minimum", {period - phase});
}

// Pads one axis with elements of `x` itself. Negative amounts crop first.
Var Extend(Var x, int axis, const Expr& before, const Expr& after,
           std::string_view mode) {
  if (before == 0 && after == 0) return x;
  const Expr extent = x.dim(axis) + Min(before, 0) + Min(after, 0);
  const Expr length = x.dim(axis) + before + after;
  const Var position = x.tracer().Iota({length}) - Max(before, 0);
  return x.Narrow(axis, Max(-before, 0), extent)
      .Take(axis, Continued(position, extent, mode));
}

// One axis of a Pad whose amounts are data.
Var PadByData(Call& call, Var x, int axis, Var before, Var after,
              std::string_view mode, Var fill) {
  const Expr extent = x.dim(axis);
  const auto read = [&](Var size) {
    return Product(call.tracer().ReadSizes(size, call.Stem(1), extent));
  };
  const Var position =
      call.tracer().Iota({read(before + after + extent)}) - before;
  if (mode == "constant") {
    const Var is_after_start = position >= 0;
    return x.Pad(axis, 0, 1, fill)
        .Take(axis,
              Select(is_after_start, position.Op("minimum", {extent}), extent));
  }
  const Var first = (0 - before).Op("maximum", {0});
  const Expr kept = read(after.Op("minimum", {0}) + extent - first);
  return x.Take(axis, Continued(position - first, kept, mode) + first);
}

absl::StatusOr<Results> Pad(Call& call) {
  Var x = call[0];
  const std::string_view mode =
      call.Choice("mode", {"constant", "edge", "reflect", "wrap"});
  const std::vector<std::optional<Expr>> pads = call.tracer().Deduce(call[1]);
  FERRITE_ASSIGN_OR_RETURN(const std::vector<int> axes,
                           ListedAxes(call, 3, x.rank()));
  const int count = std::ssize(axes);
  if (pads.size() != 2 * axes.size())
    return Invalid("there must be ", 2 * count, " pads, not ", pads.size());
  const Var fill =
      call.Has(2) ? call[2].Reshape({}) : call.tracer().Full(0, x.dtype());
  std::vector<Expr> before(x.rank()), after(x.rank());
  for (int i = 0; i < count; ++i) {
    if (pads[i] && pads[count + i]) {
      before[axes[i]] = *pads[i];
      after[axes[i]] = *pads[count + i];
      continue;
    }
    const Var amounts = call[1].Cast(DType::kI64), first = amounts.At(0, i);
    x = PadByData(call, x, axes[i], first, amounts.At(0, count + i), mode,
                  fill);
  }
  if (mode == "constant")
    return x.Op("pad", {fill}, {{"before", before}, {"after", after}});
  for (const int axis : axes)
    x = Extend(x, axis, before[axis], after[axis], mode);
  return x;
}

absl::StatusOr<Results> CenterCropPad(Call& call) {
  Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(
      const std::vector<int> axes,
      Axes(call.Ints("axes", FirstAxes(x.rank())), x.rank()));
  FERRITE_ASSIGN_OR_RETURN(const Shape extents, call.Sizes(1));
  if (extents.size() != axes.size()) {
    return Invalid("there must be an extent for each axis");
  }
  const Var zero = call.tracer().Full(0, x.dtype());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Expr growth = extents[i] - x.dim(axes[i]);
    const Expr before =
        FloorDiv(Max(growth, 0), 2) - FloorDiv(Max(-growth, 0), 2);
    x = x.Pad(axes[i], before, growth - before, zero);
  }
  return x;
}

absl::StatusOr<Results> DepthToSpace(Call& call) {
  const Var x = call[0];
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 4, 4));
  const Expr block = call.Count("blocksize");
  const Expr n = x.dim(0), c = FloorDiv(x.dim(1), block * block), h = x.dim(2),
             w = x.dim(3);
  const Var blocks =
      call.Choice("mode", {"DCR", "CRD"}) == "DCR"
          ? x.Reshape({n, block, block, c, h, w}).Permute({0, 3, 4, 1, 5, 2})
          : x.Reshape({n, c, block, block, h, w}).Permute({0, 1, 4, 2, 5, 3});
  return blocks.Reshape({n, c, h * block, w * block});
}

absl::StatusOr<Results> SpaceToDepth(Call& call) {
  const Var x = call[0];
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 4, 4));
  const Expr block = call.Count("blocksize");
  const Expr n = x.dim(0), c = x.dim(1), h = FloorDiv(x.dim(2), block),
             w = FloorDiv(x.dim(3), block);
  const Var blocks = x.Reshape({n, c, h, block, w, block});
  const Var stacked = call.Choice("mode", {"DCR", "CRD"}) == "DCR"
                          ? blocks.Permute({0, 3, 5, 1, 2, 4})
                          : blocks.Permute({0, 1, 3, 5, 2, 4});
  return stacked.Reshape({n, c * block * block, h, w});
}

absl::StatusOr<Results> Trilu(Call& call) {
  const Var x = call[0];
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 2));
  Tracer& tracer = call.tracer();
  const Shape matrix = {x.dim(-2), x.dim(-1)};
  const Var diagonal = tracer.Iota(matrix, 1) - tracer.Iota(matrix, 0);
  const Var k = call.Has(1) ? call[1].Reshape({}) : tracer.Full(0, DType::kI64);
  return Select(call.Flag("upper", true) ? diagonal >= k : diagonal <= k, x,
                tracer.Full(0, x.dtype()));
}

}  // namespace

Operators MovementOperators() {
  return {
      {"CenterCropPad", 18, "ti", CenterCropPad},
      {"Concat", 4, "T*", Concat},
      {"DepthToSpace", 1, "t", DepthToSpace},

      {"Expand", 8, "ti", Expand},
      {"Flatten", 1, "t", Flatten},

      {"Pad", 11, "Ti|Ti", Pad},
      {"Reshape", 5, "ti", Reshape},
      {"Slice", 10, "tii|ii", Slice},
      {"SpaceToDepth", 1, "t", SpaceToDepth},
      {"Split", 2, "t|i", Split},
      {"Squeeze", 1, "t|i", Squeeze},
      {"Tile", 6, "ti", Tile},
      {"Transpose", 1, "t", Transpose},
      {"Trilu", 14, "t|i", Trilu},
      {"Unsqueeze", 1, "t|i", Unsqueeze},
  };
}

}  // namespace ferrite::onnx
