// Convolution and pooling, as dots and reductions of a view of sliding windows.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using List = std::vector<Expr>;

// How a window moves along one spatial axis.
struct Slide {
  Expr Span() const { return dilation * (kernel - 1) + 1; }
  // How far the last of `steps` windows reaches beyond the padding.
  Expr Overhang() const {
    return (steps - 1) * stride + Span() - (before + extent + after);
  }

  Expr extent;
  Expr kernel;
  Expr stride;
  Expr dilation;
  Expr before;
  Expr after;
  Expr steps;
};

// The list `key` for `count` axes. One entry serves all.
absl::StatusOr<List> PerAxis(const Call& call, std::string_view key,
                             size_t count) {
  const List& given = call.Get<List>(key);
  if (given.size() == 1) return List(count, given[0]);
  if (given.size() == count) return given;
  return Invalid("'", key, "' must have length 1 or ", count, ", not ",
                 given.size());
}

// For the last axes of the first operand, but without Slide::steps.
absl::StatusOr<std::vector<Slide>> ReadSlides(Call& call, const List& kernel) {
  const size_t count = kernel.size();
  const Shape shape = call[0].shape();
  if (shape.size() < count) return Invalid("the kernel has more axes than x");
  FERRITE_ASSIGN_OR_RETURN(const List stride,
                           call.Has("stride") ? PerAxis(call, "stride", count)
                                              : absl::StatusOr<List>(kernel));
  FERRITE_ASSIGN_OR_RETURN(const List dilation,
                           PerAxis(call, "dilation", count));
  FERRITE_ASSIGN_OR_RETURN(const List before, PerAxis(call, "padding", count));
  FERRITE_ASSIGN_OR_RETURN(
      const List after,
      PerAxis(call, call.Has("padding_after") ? "padding_after" : "padding",
              count));
  std::vector<Slide> slides;
  for (size_t i = 0; i < count; ++i) {
    for (const Expr* positive : {&kernel[i], &stride[i], &dilation[i]}) {
      FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
          *positive - 1, "the kernel, stride and dilation must be positive"));
    }
    slides.push_back({shape[shape.size() - count + i], kernel[i], stride[i],
                      dilation[i], before[i], after[i]});
  }
  return slides;
}

// With `ceil`, a last window may overhang, unless it would start in the
// padding.
absl::Status CountSteps(Call& call, std::vector<Slide>& slides, bool ceil) {
  for (Slide& slide : slides) {
    const Expr room = slide.before + slide.extent + slide.after - slide.Span();
    FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
        ceil ? room + slide.stride - 1 : room, "a window of ", slide.Span(),
        " must fit in the padded extent ", room + slide.Span()));
    slide.steps = ceil ? Min(CeilDiv(room, slide.stride) + 1,
                             CeilDiv(slide.before + slide.extent, slide.stride))
                       : FloorDiv(room, slide.stride) + 1;
  }
  return absl::OkStatus();
}

// `x` with its spatial axes replaced by the steps and then by the kernel.
Var Windows(Var x, const Operand& fill, std::span<const Slide> slides) {
  if (x.rank() < std::ssize(slides)) return x;  // a failed step
  const size_t first = x.rank() - slides.size();
  List before(first), after(first);
  Shape padded = x.shape(), shape = padded;
  for (size_t i = 0; i < slides.size(); ++i) {
    const Slide& slide = slides[i];
    before.push_back(slide.before);
    after.push_back(slide.after + Max(slide.Overhang(), 0));
    padded[first + i] += before.back() + after.back();
    shape[first + i] = slide.steps;
    shape.push_back(slide.kernel);
  }
  List strides = DenseStrides(padded);
  for (size_t i = 0; i < slides.size(); ++i) {
    strides.push_back(strides[first + i] * slides[i].dilation);
    strides[first + i] *= slides[i].stride;
  }
  return x.Op("pad", {fill}, {{"before", before}, {"after", after}})
      .Op("strided", {}, {{"shape", shape}, {"strides", strides}});
}

List LastAxes(size_t count) {
  return AsList(AxisRange(-static_cast<int>(count), 0));
}

Shape Joined(Shape first, std::span<const Expr> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

absl::Status CheckConvolution(Call& call) {
  if (call[0].rank() < 3 || call[0].rank() != call[1].rank())
    return Invalid("x and the weight must have one rank, of at least 3");
  if (!call.Has("dtype") && call[0].dtype() != call[1].dtype())
    return Invalid("operands of different types need a 'dtype'");
  const int64_t groups = call.GetInt("groups");
  if (groups < 1) return Invalid("there must be at least one group");
  const Expr channels = call[1].shape()[0];
  return call.sizes().RequireEqual(Mod(channels, groups), 0, groups,
                                   " groups must divide ", channels,
                                   " channels");
}

// `weight` is [groups, outputs, inputs, kernel...], counting within a group.
absl::StatusOr<Results> Convolve(Call& call, Var x, Var weight,
                                 std::vector<Slide> slides) {
  FERRITE_RETURN_IF_ERROR(call.status());
  FERRITE_RETURN_IF_ERROR(CountSteps(call, slides, /*ceil=*/false));
  const Shape filter = weight.shape();
  const Expr &groups = filter[0], &outputs = filter[1], &inputs = filter[2];
  const Shape image = x.shape();
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireEqual(
      image[1], groups * inputs, "x must have ", groups * inputs, " channels"));
  List steps, kernel;
  for (const Slide& slide : slides) {
    steps.push_back(slide.steps);
    kernel.push_back(slide.kernel);
  }
  // The axes are batch, group, output, input, steps and kernel.
  const List ones(slides.size(), 1);
  const Var patches =
      Windows(x, 0, slides)
          .Reshape(
              Joined(Joined({image[0], groups, 1, inputs}, steps), kernel));
  const Var filters = weight.Reshape(
      Joined(Joined({1, groups, outputs, inputs}, ones), kernel));
  Var sum = patches
                .Op("dot", {filters},
                    {{"axes", Joined({3}, LastAxes(slides.size()))}})
                .Reshape(Joined({image[0], groups * outputs}, steps));
  if (call.operand_count() > 2) {
    sum = sum + call[2]
                    .Cast(sum.dtype())
                    .Broadcast({groups * outputs})
                    .Reshape(Joined({groups * outputs}, ones));
  }
  return sum.Cast(call.Has("dtype") ? call.Get<DType>("dtype")
                                    : call[0].dtype());
}

// The weight, with its first axis cut into groups.
Var Grouped(const Call& call) {
  Shape shape = call[1].shape();
  const int64_t groups = call.GetInt("groups");
  shape[0] = FloorDiv(shape[0], groups);
  return call[1].Reshape(Joined({groups}, shape));
}

absl::StatusOr<std::vector<Slide>> ConvolutionSlides(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckConvolution(call));
  const Shape filter = call[1].shape();
  return ReadSlides(call, {filter.begin() + 2, filter.end()});
}

absl::StatusOr<Results> Conv(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(std::vector<Slide> slides, ConvolutionSlides(call));
  return Convolve(call, call[0], Grouped(call), std::move(slides));
}

// A convolution by the mirrored kernel, with zeros between the elements of x.
absl::StatusOr<Results> ConvTranspose(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(std::vector<Slide> slides, ConvolutionSlides(call));
  FERRITE_ASSIGN_OR_RETURN(const List extra,
                           PerAxis(call, "output_padding", slides.size()));
  const Shape shape = call[0].shape();
  Shape paired = {shape[0], shape[1]}, spread = paired;
  List gaps(2);
  for (size_t i = 0; i < slides.size(); ++i) {
    Slide& slide = slides[i];
    paired = Joined(paired, List{slide.extent, 1});
    gaps = Joined(gaps, List{0, slide.stride - 1});
    spread.push_back(slide.extent *= slide.stride);
    slide.before = slide.Span() - 1 - slide.before;
    slide.after = slide.Span() - slide.stride - slide.after + extra[i];
    slide.stride = 1;
  }
  const Var x =
      call[0]
          .Reshape(paired)
          .Op("pad", {0}, {{"before", List(gaps.size())}, {"after", gaps}})
          .Reshape(spread);
  const Var weight = Grouped(call)
                         .Op("transpose", {}, {{"axes", AsList({1, 2})}})
                         .Op("flip", {}, {{"axis", LastAxes(slides.size())}});
  return Convolve(call, x, weight, std::move(slides));
}

absl::StatusOr<std::vector<Slide>> PoolSlides(Call& call) {
  if (call.Get<List>("kernel").empty())
    return Invalid("the kernel must have axes");
  FERRITE_ASSIGN_OR_RETURN(std::vector<Slide> slides,
                           ReadSlides(call, call.Get<List>("kernel")));
  FERRITE_RETURN_IF_ERROR(CountSteps(call, slides, call.Get<bool>("ceil")));
  return slides;
}

// What never wins a maximum.
Operand Padding(DType dtype) {
  const Scalar lowest = Lowest(dtype);
  if (IsFloat(dtype)) return std::get<double>(lowest);
  return Expr(std::get<int64_t>(lowest));
}

// Where along its axis each window starts, to be broadcast against the result.
Var Starts(Call& call, std::span<const Slide> slides, size_t axis) {
  Shape shape(slides.size() - axis, 1);
  shape[0] = slides[axis].steps;
  return call.Op("iota", {}, {{"shape", shape}}) * slides[axis].stride -
         slides[axis].before;
}

// How many points of a window at `start` come before `position`.
Var PointsBefore(Var start, const Expr& position, const Slide& slide) {
  return (-(start - position).Op("floor_div", {slide.dilation}))
      .Op("clamp", {0, slide.kernel});
}

absl::StatusOr<Results> MaxPool(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Slide> slides, PoolSlides(call));
  return Windows(call[0], Padding(call[0].dtype()), slides)
      .Op("max", {}, {{"axis", LastAxes(slides.size())}});
}

// Padding wins only if all else is as low, and then the first point inside
// stands for it.
absl::StatusOr<Results> MaxPoolWithIndex(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Slide> slides, PoolSlides(call));
  const Operand lowest = Padding(call[0].dtype());
  const auto [max, winner] =
      call.PairOp("max_with_index", {Windows(call[0], lowest, slides)},
                  {{"axis", LastAxes(slides.size())}});
  const Var is_tied = max.Op("eq", {lowest});
  Expr points = 1, elements = 1;
  Var index = call.Op("full", {}, {{"shape", Shape()}, {"value", 0}});
  for (size_t axis = slides.size(); axis-- > 0;) {
    const Slide& slide = slides[axis];
    const Var start = Starts(call, slides, axis);
    const Var own = winner.Op("floor_div", {points}).Op("mod", {slide.kernel});
    const Var point = Select(is_tied, PointsBefore(start, 0, slide), own);
    index = (point * slide.dilation + start) * elements + index;
    points *= slide.kernel;
    elements *= slide.extent;
  }
  return Results{max, index};
}

absl::StatusOr<Results> AvgPool(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Slide> slides, PoolSlides(call));
  const Var sum = Windows(call[0], 0, slides)
                      .Op("sum", {}, {{"axis", LastAxes(slides.size())}});
  if (call.Has("divisor")) return sum / call.Get<Expr>("divisor");
  const bool counts_padding = call.Get<bool>("count_padding");
  Operand count = Expr(1);
  for (size_t axis = 0; axis < slides.size(); ++axis) {
    const Slide& slide = slides[axis];
    const Var start = Starts(call, slides, axis);
    const Var end = PointsBefore(
        start, counts_padding ? slide.extent + slide.after : slide.extent,
        slide);
    count =
        (counts_padding ? end : end - PointsBefore(start, 0, slide)) * count;
  }
  return sum / count;
}

}  // namespace

void AddWindowComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const auto sliding = [](std::vector<Parameter> own) {
    own.insert(own.end(), {{"padding", kSizes, List{0}},
                           Parameter::Optional("padding_after", kSizes),
                           {"dilation", kInts, List{1}}});
    return own;
  };
  const Parameter stride = {"stride", kInts, List{1}};
  const Parameter groups = {"groups", kInt, 1};
  const Parameter dtype = Parameter::Optional("dtype", kType);
  registry.AddComposite(
      {"conv", 2, 3, kSeparate, Conv, sliding({stride, groups, dtype})});
  registry.AddComposite(
      {"conv_transpose", 2, 3, kSeparate, ConvTranspose,
       sliding({stride, groups, {"output_padding", kSizes, List{0}}, dtype})});
  std::vector<Parameter> pool = sliding({{"kernel", kSizes},
                                         Parameter::Optional("stride", kSizes),
                                         {"ceil", kBool, false}});
  registry.AddComposite({"max_pool", 1, 1, kSeparate, MaxPool, pool});
  registry.AddComposite(
      {"max_pool_with_index", 1, 1, kSeparate, MaxPoolWithIndex, pool});
  pool.insert(pool.end(), {{"count_padding", kBool, true},
                           Parameter::Optional("divisor", kSize)});
  registry.AddComposite(
      {"avg_pool", 1, 1, kSeparate, InComputeType(AvgPool), pool});
}

}  // namespace ferrite
