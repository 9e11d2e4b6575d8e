// Operators that read an image at positions which are data.

#include <cmath>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/sampling.h"
#include "ferrite/frontends/onnx/operators/sliding.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// Folds `x` into [low, high], as mirrors at both ends would.
Var Reflect(Var x, double low, Var high) {
  const Var span = high - low,
            phase = (x - low).Op("abs").Op("fmod", {span * 2});
  const Var folded = phase.Op("minimum", {span * 2 - phase});
  return Select(span > 0, folded + low, 0);
}

absl::StatusOr<Results> GridSample(Call& call) {
  const Var x = IsFloat(call[0].dtype()) ? call[0].Widen()
                                         : call[0].Cast(DType::kF32),
            grid = call[1].Widen();
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 3, 5));
  FERRITE_RETURN_IF_ERROR(CheckRank(grid, "the grid", x.rank(), x.rank()));
  Tracer& tracer = call.tracer();
  tracer.RequireEqual(grid.dim(-1), x.rank() - 2,
                      "the grid must have a coordinate for each axis");
  const bool aligns = call.Flag("align_corners");
  const std::string_view mode = call.Choice(
      "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding =
      call.Choice("padding_mode", {"zeros", "border", "reflection"});
  std::vector<Taps> axes;
  for (int axis = 2; axis < x.rank(); ++axis) {
    const Expr extent = x.dim(axis);
    const auto within = [&](Var at) {
      if (padding == "reflection")
        at = Reflect(at, aligns ? 0 : -0.5,
                     tracer.Full(extent, at.dtype()) - (aligns ? 1 : 0.5));
      return padding == "zeros" ? at : at.Op("clamp", {0, extent - 1});
    };
    const Var from_start = grid.At(-1, x.rank() - 1 - axis) + 1;
    const Var source =
        aligns ? from_start / 2 * (extent - 1) : (from_start * extent - 1) / 2;
    Taps& taps = axes.emplace_back();
    if (mode == "nearest")
      taps = {{within(source).Op("round"), tracer.Full(1, x.dtype())}};
    if (mode.ends_with("linear")) taps = LinearTaps(within(source));
    for (int offset = -1; mode.ends_with("cubic") && offset <= 2; ++offset) {
      const Var position = source.Op("floor") + offset,
                weight = CubicWeight((position - source).Op("abs"), -0.75);
      taps.push_back({within(position), weight});
    }
  }
  return Sample(x, tracer.Iota({x.dim(0)}).Along(0, x.rank() - 1), axes)
      .MoveAxis(-1, 1)
      .Cast(call[0].dtype());
}

absl::StatusOr<Results> AffineGrid(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Shape size, call.Sizes(1));
  if (size.size() != 4 && size.size() != 5)
    return Invalid("the size must have 4 or 5 extents");
  FERRITE_RETURN_IF_ERROR(CheckRank(call[0], "theta", 3, 3));
  const int count = std::ssize(size) - 2;
  const Var theta = call[0].Cast(DType::kF64);
  Shape column(count + 2, 1);
  column.front() = theta.dim(0);
  column.back() = count;
  Var grid = theta.At(2, count).Reshape(column);
  for (int axis = 0; axis < count; ++axis) {
    const Expr& extent = size[2 + axis];
    const Var twice = call.tracer()
                          .Iota({extent})
                          .Cast(DType::kF64)
                          .Along(1 + axis, count + 2) *
                      2;
    const Var coordinate =
        (call.Flag("align_corners") ? twice / Max(extent - 1, 1)
                                    : (twice + 1) / extent) -
        1;
    grid = grid + coordinate * theta.At(2, count - 1 - axis).Reshape(column);
  }
  return grid.Cast(call[0].dtype());
}

// The samples lie in [region, row, column, sample of the row, sample of the
// column].
absl::StatusOr<Results> RoiAlign(Call& call) {
  constexpr int kRank = 5;
  const Var x = call[0].Widen(), regions = call[1].Widen();
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 4, 4));
  Tracer& tracer = call.tracer();
  const bool is_centered =
      call.opset() >= 16 &&
      call.Choice("coordinate_transformation_mode",
                  {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const bool averages = call.Choice("mode", {"avg", "max"}) == "avg";
  const int64_t ratio = call.Int("sampling_ratio", 0);
  const auto corner = [&](int which) {
    return (regions.At(1, which) * call.Float("spatial_scale", 1) -
            (is_centered ? 0.5 : 0))
        .Along(0, kRank);
  };
  std::vector<Taps> axes;
  Var count = tracer.Full(1, x.dtype()),
      is_sample = tracer.Full(true, DType::kBool);
  for (const int axis : {0, 1}) {
    const int64_t bins =
        call.Count(axis == 0 ? "output_height" : "output_width", 1);
    const Var start = corner(1 - axis), length = corner(3 - axis) - start;
    const Var bin = (is_centered ? length : length.Op("maximum", {1})) / bins;
    const Var samples = ratio > 0 ? tracer.Full(ratio, x.dtype())
                                  : bin.Op("ceil").Op("maximum", {0});
    const Expr most = Product(tracer.ReadSizes(
        samples
            .Op("reduce_max", {},
                {{"axes", AsSizes(AxesFrom(0, samples.rank()))}})
            .Op("maximum", {0})
            .Cast(DType::kI64),
        "samples", 2));
    const Var sample =
        tracer.Iota({most}).Along(3 + axis, kRank).Cast(x.dtype());
    const Var bin_start =
        start +
        tracer.Iota({bins}).Along(1 + axis, kRank).Cast(x.dtype()) * bin;
    const Var source = bin_start + (sample + 0.5) * bin / samples;
    const Expr extent = x.dim(2 + axis);
    const Var is_after_start = source >= -1,
              is_near = is_after_start & (source <= extent);
    axes.push_back(
        LinearTaps(Select(is_near, source.Op("clamp", {0, extent - 1}), -2)));
    count = count * samples;
    is_sample = is_sample & (sample < samples);
  }
  const Var values =
      Sample(x, call[2].Along(0, kRank), axes, averages ? "add" : "maximum");
  const Var pooled =
      Select(is_sample.Unsqueeze(-1), values, averages ? 0 : -HUGE_VAL)
          .Op(averages ? "reduce_sum" : "reduce_max", {},
              {{"axes", Shape{3, 4}}});
  count = count.Unsqueeze(-1);
  const Var result = averages ? pooled / count.Op("maximum", {1})
                              : Select(count > 0, pooled, 0);
  return result.At(3, 0).At(3, 0).MoveAxis(3, 1).Cast(call[0].dtype());
}

absl::StatusOr<Results> DeformConv(Call& call) {
  enum { kImage, kWeights, kOffsets, kBias, kMask };
  const Var x = call[kImage].Widen(), weights = call[kWeights].Widen();
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 3, 5));
  for (const int input : {kWeights, kOffsets})
    FERRITE_RETURN_IF_ERROR(CheckRank(
        call[input], absl::StrCat("input ", input), x.rank(), x.rank()));
  Tracer& tracer = call.tracer();
  const auto spatial = [](Var tensor) {
    const Shape shape = tensor.shape();
    return Shape(shape.begin() + 2, shape.end());
  };
  const auto led_by = [](Shape first, const Shape& rest) {
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
  };
  FERRITE_ASSIGN_OR_RETURN(const Sliding sliding,
                           Sliding::Read(call, x, spatial(weights)));
  const int count = x.rank() - 2;
  const int64_t groups = call.Count("group", 1),
                offset_groups = call.Count("offset_group", 1);
  const Expr images = x.dim(0) * offset_groups, taps = Product(sliding.kernel);
  const Shape output = spatial(call[kOffsets]),
              points = led_by({images, taps}, output);
  const Var offsets =
      call[kOffsets].Widen().Reshape(led_by({images, taps, count}, output));
  std::vector<Taps> axes;
  for (int axis = 0; axis < count; ++axis) {
    const Var tap =
        tracer.Iota(sliding.kernel, axis).Reshape({taps}).Along(1, x.rank()) *
        sliding.dilation[axis];
    const Var regular = tap +
                        tracer.Iota(points, 2 + axis) * sliding.stride[axis] -
                        sliding.before[axis];
    axes.push_back(LinearTaps(offsets.At(2, axis) + regular.Cast(x.dtype())));
  }
  const Var grouped = x.Reshape(
      led_by({images, FloorDiv(x.dim(1), offset_groups)}, spatial(x)));
  Var columns = Sample(grouped, tracer.Iota(points), axes);
  if (call.Has(kMask))
    columns = columns * call[kMask].Widen().Reshape(points).Unsqueeze(-1);
  const Expr depth = weights.dim(1) * taps;
  columns = columns.MoveAxis(-1, 1).Reshape(
      {x.dim(0), groups, depth, Product(output)});
  const Var y =
      weights.Reshape({groups, FloorDiv(weights.dim(0), groups), depth})
          .Op("matmul", {columns})
          .Reshape(led_by({x.dim(0), weights.dim(0)}, output));
  return (call.Has(kBias) ? y + call[kBias].Widen().Along(1, y.rank()) : y)
      .Cast(call[kImage].dtype());
}

}  // namespace

Operators WarpingOperators() {
  return {
      {"AffineGrid", 20, "fi", AffineGrid},
      {"DeformConv", 19, "FFF|FF", DeformConv},
      {"GridSample", 16, "tf", GridSample},
      {"RoiAlign", 10, "FFi", RoiAlign},
  };
}

}  // namespace ferrite::onnx
