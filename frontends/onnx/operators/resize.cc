// Resizing, one axis at a time. Positions and weights are computed in f64.
//
// A scale such as 1/3 or 1.1 reaches the model rounded to f32, so a position
// that should be whole, or a tie, falls just to one side. The nearest pixel is
// then the one that ONNX Runtime finds, by f32 arithmetic.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/operators/sampling.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

// The inputs of Resize.
enum { kImage, kRegion, kScales, kSizes };

// What the attributes of Resize say.
struct Method {
  explicit Method(Call& call)
      : mode(call.Choice("mode", {"nearest", "linear", "cubic"})),
        rounding(call.Choice(
            "nearest_mode",
            {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        mapping(
            call.Choice("coordinate_transformation_mode",
                        {"half_pixel", "half_pixel_symmetric",
                         "pytorch_half_pixel", "align_corners", "asymmetric",
                         "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        cubic_coefficient(call.Float("cubic_coeff_a", -0.75)),
        outside_value(call.Float("extrapolation_value", 0)),
        antialias(call.Flag("antialias")),
        excludes_outside(call.Flag("exclude_outside")) {}

  bool blends() const { return mode != "nearest"; }
  bool crops() const { return mapping == "tf_crop_and_resize"; }

  std::string_view mode, rounding, mapping;
  double cubic_coefficient, outside_value;
  bool antialias, excludes_outside;
};

// What happens to one axis.
struct Stretch {
  bool is_scaled() const { return scale || factor; }

  int axis;
  Expr from, to;
  // The scale as a constant, or else as a tensor, unless it is to / from.
  std::optional<double> scale;
  std::optional<Var> factor;
};

// A scale is taken to be free of rounding if it is a multiple of 1 over this.
constexpr int kDenominator = 256;

bool IsExact(double scale) { return std::fmod(scale * kDenominator, 1) == 0; }

// floor(extent * scale). ONNX's shape inference takes the product in f32.
absl::StatusOr<Stretch> Scale(Call& call, int axis, Var factor) {
  constexpr double kLargestScale = 1 << 20;
  Tracer& tracer = call.tracer();
  Stretch stretch = {axis, call[kImage].dim(axis)};
  Expr typical = stretch.from;
  if (std::get_if<std::shared_ptr<const Tensor>>(tracer.Find(factor)) !=
      nullptr) {
    FERRITE_ASSIGN_OR_RETURN(stretch.scale, call.With({factor}).Number(0));
  } else if (const std::optional<Expr> whole = tracer.Deduce(factor)[0];
             whole && whole->is_constant()) {
    stretch.scale = whole->constant_term();
  } else {
    stretch.factor = factor;
  }
  if (const std::optional<double> scale = stretch.scale) {
    if (!(*scale > 0 && *scale <= kLargestScale))
      return Invalid("a scale cannot be ", *scale);
    stretch.to = typical =
        FloorDiv(stretch.from * Truncated(*scale * kDenominator), kDenominator);
    if (IsExact(*scale)) return stretch;
    typical = FloorDiv(stretch.from * Truncated(*scale * kLargestScale),
                       Truncated(kLargestScale));
  }
  const Var product =
      tracer.Full(stretch.from, DType::kF32) * factor.Cast(DType::kF32);
  stretch.to =
      Product(tracer.ReadSizes(product.Cast(DType::kI64), "resized", typical));
  return stretch;
}

// Gives all the axes one scale: the least that they ask for, or the greatest.
void KeepAspectRatio(Tracer& tracer, std::vector<Stretch>& stretches,
                     bool least) {
  std::optional<Var> factor;
  for (const Stretch& stretch : stretches) {
    const Var own = tracer.Full(stretch.to, DType::kF64) / stretch.from;
    factor = factor ? factor->Op(least ? "minimum" : "maximum", {own}) : own;
  }
  for (Stretch& stretch : stretches) {
    stretch.factor = factor;
    stretch.to = Product(
        tracer.ReadSizes((*factor * stretch.from + 0.5).Cast(DType::kI64),
                         "resized", stretch.to));
  }
}

absl::StatusOr<std::vector<Stretch>> ReadStretches(Call& call) {
  const Var x = call[kImage];
  FERRITE_ASSIGN_OR_RETURN(
      const std::vector<int> axes,
      Axes(call.Ints("axes", FirstAxes(x.rank())), x.rank()));
  const std::string_view policy = call.Choice(
      "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  // An empty tensor is as good as none.
  const auto is_given = [&](int input) {
    return call.Has(input) && Product(call[input].shape()) != 0;
  };
  if (is_given(kScales) == is_given(kSizes)) {
    return Invalid("it needs either scales or sizes");
  }
  if (call[is_given(kScales) ? kScales : kSizes].shape() !=
      Shape{std::ssize(axes)}) {
    return Invalid("there must be a scale or a size for each of ", axes.size(),
                   " axes");
  }
  std::vector<Stretch> stretches;
  if (is_given(kScales)) {
    for (int i = 0; i < std::ssize(axes); ++i) {
      FERRITE_ASSIGN_OR_RETURN(Stretch stretch,
                               Scale(call, axes[i], call[kScales].At(0, i)));
      stretches.push_back(std::move(stretch));
    }
    return stretches;
  }
  FERRITE_ASSIGN_OR_RETURN(const Shape sizes, call.Sizes(kSizes));
  for (size_t i = 0; i < axes.size(); ++i) {
    stretches.push_back({axes[i], x.dim(axes[i]), sizes[i]});
  }
  if (policy != "stretch")
    KeepAspectRatio(call.tracer(), stretches, policy == "not_larger");
  return stretches;
}

// By how much the extents grow or shrink, all told.
Expr TotalChange(const std::vector<Stretch>& stretches) {
  Expr total = 0;
  for (const Stretch& stretch : stretches) {
    total += Max(stretch.to - stretch.from, stretch.from - stretch.to);
  }
  return total;
}

// True if the scale enlarges so little that a short axis stays as it is.
bool MayKeepExtent(const Stretch& stretch) {
  return stretch.factor || (stretch.scale > 1 && stretch.scale < 2);
}

// Where in the input each position of the result lies. `region` holds the start
// and the end of a crop.
Var Sources(Tracer& tracer, const Method& method, const Stretch& stretch,
            std::optional<Var> region) {
  const Var y = tracer.Iota({stretch.to}).Cast(DType::kF64);
  const Var from = tracer.Full(stretch.from, DType::kF64);
  const Var to = tracer.Full(stretch.to, DType::kF64);
  const auto unscaled = [&](Var x) {
    // A ratio of sizes multiplies first, so that a tie is exact.
    if (!stretch.is_scaled()) return x * from / to;
    const Var quotient = stretch.scale ? x / *stretch.scale
                                       : x / stretch.factor->Cast(DType::kF64);
    return method.blends() || (stretch.scale && IsExact(*stretch.scale))
               ? quotient
               : quotient.Cast(DType::kF32).Cast(DType::kF64);
  };
  if (method.mapping == "asymmetric") return unscaled(y);
  if (method.mapping == "tf_half_pixel_for_nn") return unscaled(y + 0.5);
  const Var is_long = to > 1;
  if (method.mapping == "align_corners") {
    const Var steps = to - 1;
    return Select(is_long, y * (stretch.from - 1) / steps, 0);
  }
  if (method.crops()) {
    const Var steps = to - 1, start = region->At(0, 0);
    const Var span = (region->At(0, 1) - start) * (stretch.from - 1);
    const Var middle = span / 2;
    const Var offset = Select(is_long, y * span / steps, middle);
    return offset + start * (stretch.from - 1);
  }
  const Var source = unscaled(y + 0.5) - 0.5;
  if (method.mapping == "pytorch_half_pixel") return Select(is_long, source, 0);
  if (method.mapping == "half_pixel_symmetric") {
    return source + (from - unscaled(to)) / 2;
  }
  return source;
}

Var Nearest(Var source, std::string_view rounding) {
  constexpr double kTie = 0.5 + 1e-6;  // with room for the scale's rounding
  if (rounding == "round_prefer_floor") return (source - kTie).Op("ceil");
  if (rounding == "round_prefer_ceil") return (source + kTie).Op("floor");
  return source.Op(rounding);
}

// The weight of a neighbour at a distance that is not negative.
Var Weight(const Method& method, Var distance) {
  if (method.mode == "linear") return (1 - distance).Op("maximum", {0});
  return CubicWeight(distance, method.cubic_coefficient);
}

// How much narrower than usual antialiasing takes distances to be, and how many
// neighbours on each side may then count.
std::pair<Var, Expr> Narrowing(Tracer& tracer, const Method& method,
                               const Stretch& stretch) {
  const int usual = method.mode == "linear" ? 1 : 2;
  const Var one = tracer.Full(1, DType::kF64);
  if (!method.antialias || stretch.scale >= 1) return {one, usual};
  const Var scale = stretch.scale    ? one * *stretch.scale
                    : stretch.factor ? stretch.factor->Cast(DType::kF64)
                                     : one * stretch.to / stretch.from;
  if (stretch.scale)
    return {scale, Truncated(std::ceil(usual / *stretch.scale))};
  // An extent may have been rounded up.
  const Expr least = stretch.factor ? stretch.to - 1 : stretch.to;
  return {scale.Op("minimum", {1}),
          Max(CeilDiv(usual * stretch.from, Max(least, 1)), usual)};
}

Var Interpolate(const Method& method, Var x, const Stretch& stretch,
                Var sources) {
  const auto at = [&](Var positions) {
    return x.Take(
        stretch.axis,
        positions.Cast(DType::kI64).Op("clamp", {0, stretch.from - 1}));
  };
  if (!method.blends()) return at(Nearest(sources, method.rounding));

  const auto [narrowing, reach] = Narrowing(x.tracer(), method, stretch);
  const Var centers = sources.Unsqueeze(1);
  const Var offsets = x.tracer().Iota({2 * reach}) + (1 - reach);
  const Var neighbours = centers.Op("floor") + offsets;
  Var weights = Weight(method, (neighbours - centers).Op("abs") * narrowing);
  if (method.excludes_outside) {
    const Var is_after_start = neighbours >= 0;
    weights = Select(is_after_start & (neighbours < stretch.from), weights, 0);
  }
  weights = weights / weights.Op("reduce_sum", {}, {{"axes", 1}});
  Shape aligned(x.rank() - stretch.axis + 1, 1);
  aligned[0] = stretch.to;
  aligned[1] = 2 * reach;
  weights = weights.Cast(x.dtype()).Reshape(aligned);
  return (at(neighbours) * weights).Op("sum", {}, {{"axis", stretch.axis + 1}});
}

absl::StatusOr<Results> Resample(Call& call, const Method& method) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Stretch> stretches,
                           ReadStretches(call));
  const DType dtype = call[kImage].dtype();
  // As in ONNX Runtime and PyTorch, scales that change no extent do nothing.
  const Expr change = TotalChange(stretches);
  if (change == 0 && !method.crops()) return call[kImage];
  Var x = call[kImage];
  if (method.blends()) x = IsFloat(dtype) ? x.Widen() : x.Cast(DType::kF32);
  std::optional<Var> is_outside;
  // The inner axes cost the most, and so go while the image is small.
  const bool shrinks =
      std::ranges::any_of(stretches, [](const Stretch& stretch) {
        return stretch.scale.value_or(1) < 1 ||
               Ranges().ProveLess(stretch.to, stretch.from);
      });
  for (int turn = 0; turn < stretches.size(); ++turn) {
    const int i = shrinks ? turn : std::ssize(stretches) - 1 - turn;
    const Stretch& stretch = stretches[i];
    if (stretch.from == stretch.to && stretch.scale.value_or(1) == 1 &&
        !stretch.factor && !method.crops()) {
      continue;
    }
    std::optional<Var> region;
    if (method.crops()) {
      region = call[kRegion]
                   .Cast(DType::kF64)
                   .Reshape({2, std::ssize(stretches)})
                   .At(1, i);
    }
    Var sources = Sources(call.tracer(), method, stretch, region);
    if (MayKeepExtent(stretch) && !method.crops()) {
      sources = Select(call.tracer().Full(change, DType::kBool), sources,
                       call.tracer().Iota({stretch.to}).Cast(DType::kF64));
    }
    FERRITE_RETURN_IF_ERROR(call.tracer().status());
    x = Interpolate(method, x, stretch, sources);
    if (!method.crops()) continue;
    const Var is_before = sources < 0;
    const Var misses = (is_before | (sources > stretch.from - 1))
                           .Along(stretch.axis, x.rank());
    is_outside = is_outside ? *is_outside | misses : misses;
  }
  if (is_outside) {
    x = Select(*is_outside, call.tracer().Full(method.outside_value, x.dtype()),
               x);
  }
  return method.blends() && !IsFloat(dtype) ? Saturate(x, dtype)
                                            : x.Cast(dtype);
}

absl::StatusOr<Results> Upsample(Call& call) {
  Method method(call);
  method.mapping = "asymmetric";
  method.rounding = "floor";
  Call modern = call.With({call[0], Item(), call[1]});
  return Resample(modern, method);
}

absl::StatusOr<Results> Resize(Call& call) {
  return call.opset() < 11 ? Upsample(call) : Resample(call, Method(call));
}

}  // namespace

Operators ResizeOperators() {
  return {
      {"Resize", 10, "t|ffi", Resize},
      {"Upsample", 9, "tf", Upsample},
  };
}

}  // namespace ferrite::onnx
