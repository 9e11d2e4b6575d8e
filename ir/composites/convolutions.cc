// Convolutions, as dots of a view of sliding windows.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/composites/phases.h"
#include "ferrite/ir/composites/sliding.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using List = std::vector<Expr>;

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

// The weight, with its first axis cut into groups.
Var Grouped(const Call& call) {
  Shape shape = call[1].shape();
  const int64_t groups = call.GetInt("groups");
  shape[0] = FloorDiv(shape[0], groups);
  return call[1].Reshape(Joined({groups}, shape));
}

absl::StatusOr<std::vector<Sliding>> ConvolutionSlides(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckConvolution(call));
  const Shape filter = call[1].shape();
  return ReadSlides(call, {filter.begin() + 2, filter.end()});
}

absl::Status CheckChannels(Call& call, const Expr& channels) {
  return call.sizes().RequireEqual(call[0].shape()[1], channels, "x must have ",
                                   channels, " channels");
}

// `weight` is [groups, outputs, inputs, kernel...], counting within a group.
// The result is [batch, groups * outputs, steps...].
Var SumWindows(const Call& call, Var weight, std::span<const Sliding> slides) {
  const Var x = call[0];
  if (weight.rank() != x.rank() + 1) return weight;  // a failed step
  const Shape filter = weight.shape();
  const Expr &groups = filter[0], &outputs = filter[1], &inputs = filter[2];
  const Expr batch = x.shape()[0];
  List steps, kernel;
  for (const Sliding& slide : slides) {
    steps.push_back(slide.steps);
    kernel.push_back(slide.kernel);
  }
  // The axes are batch, group, output, input, steps and kernel.
  const Var patches =
      Windows(x, 0, slides)
          .Reshape(Joined(Joined({batch, groups, 1, inputs}, steps), kernel));
  const Var filters = weight.Reshape(Joined(
      Joined({1, groups, outputs, inputs}, List(slides.size(), 1)), kernel));
  return DotAlong(call, patches, filters, Joined({3}, LastAxes(slides.size())))
      .Reshape(Joined({batch, groups * outputs}, steps));
}

// Adds the bias along axis 1, and rounds.
Var Finish(Call& call, Var sum) {
  if (call.operand_count() > 2 && sum.rank() > 2) {
    const Shape channels = {sum.shape()[1]};
    sum = sum + call[2]
                    .Cast(sum.dtype())
                    .Broadcast(channels)
                    .Reshape(Joined(channels, List(sum.rank() - 2, 1)));
  }
  return sum.Cast(call.Has("dtype") ? call.Get<DType>("dtype")
                                    : call[0].dtype());
}

absl::StatusOr<Results> Conv(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(std::vector<Sliding> slides,
                           ConvolutionSlides(call));
  FERRITE_RETURN_IF_ERROR(CountSteps(call, slides, /*ceil=*/false));
  FERRITE_RETURN_IF_ERROR(
      CheckChannels(call, call.GetInt("groups") * call[1].shape()[1]));
  return Finish(call, SumWindows(call, Grouped(call), slides));
}

// The outputs of a transposed convolution that have the `chosen` phases along
// each axis, as [batch, channels, steps, phases, steps, phases, ...].
Var ConvolvePhases(Call& call, std::span<const Phases> chosen) {
  const int rank = chosen.size();
  Var weight = Grouped(call);  // [groups, inputs, outputs, kernel...]
  if (weight.rank() != 3 + rank) return weight;  // a failed step
  const Shape filter = weight.shape();
  const Expr &groups = filter[0], &inputs = filter[1], &outputs = filter[2];
  List counts, taps, tap_steps, steps, interleaved, order = {0, 1, 2 + rank};
  std::vector<Sliding> slides;
  for (int i = 0; i < rank; ++i) {
    const Phases& phases = chosen[i];
    weight =
        weight.Op("slice", {}, {{"axis", 3 + i}, {"start", phases.first_tap}});
    counts.emplace_back(phases.count);
    taps.push_back(phases.slide.kernel);
    tap_steps.emplace_back(phases.tap_step);
    steps.push_back(phases.slide.steps);
    slides.push_back(phases.slide);
    interleaved = Joined(interleaved, List{steps[i], counts[i]});
    order = Joined(order, List{3 + rank + i, 2 + i});
  }
  // Each phase has output channels of its own.
  const List by_phase =
      Joined(Joined(Joined({0}, AsList(AxisRange(3, 3 + rank))), List{2, 1}),
             LastAxes(rank));
  weight =
      weight
          .Op("slide", {},
              {{"axis", 3},
               {"steps", counts},
               {"kernel", taps},
               {"stride", List(rank, 1)},
               {"dilation", tap_steps}})
          .Op("flip", {}, {{"axis", LastAxes(rank)}})
          .Op("permute", {}, {{"axes", by_phase}})
          .Reshape(Joined({groups, Product(counts) * outputs, inputs}, taps));
  const Expr batch = call[0].shape()[0];
  return Finish(
      call,
      SumWindows(call, weight, slides)
          .Reshape(Joined(
              Joined(Joined({batch, groups}, counts), List{outputs}), steps))
          .Op("permute", {}, {{"axes", order}})
          .Reshape(Joined({batch, groups * outputs}, interleaved)));
}

// The same with every phase of the axes that are not `chosen` yet.
Var Interleave(Call& call, std::span<const std::vector<Phases>> axes,
               std::vector<Phases> chosen = {}) {
  const int axis = chosen.size();
  if (axis == std::ssize(axes)) return ConvolvePhases(call, chosen);
  chosen.emplace_back();
  std::vector<Operand> pieces;
  for (const Phases& phases : axes[axis]) {
    chosen.back() = phases;
    pieces.emplace_back(Interleave(call, axes, chosen));
  }
  return call.Op("concat", pieces, {{"axis", 3 + 2 * axis}});
}

absl::StatusOr<Results> ConvTranspose(Call& call) {
  constexpr double kMostConvolutions = 4096;
  FERRITE_ASSIGN_OR_RETURN(std::vector<Sliding> slides,
                           ConvolutionSlides(call));
  FERRITE_ASSIGN_OR_RETURN(const List extra,
                           PerAxis(call, "output_padding", slides.size()));
  FERRITE_RETURN_IF_ERROR(CheckChannels(call, call[1].shape()[0]));
  Shape whole = {call[0].shape()[0],
                 call.GetInt("groups") * call[1].shape()[1]};
  Shape wanted = whole;
  List start(2);
  std::vector<std::vector<Phases>> axes;
  double convolutions = 1;
  for (size_t i = 0; i < slides.size(); ++i) {
    Sliding& slide = slides[i];
    wanted.push_back((slide.extent - 1) * slide.stride + slide.Span() +
                     extra[i] - slide.before - slide.after);
    FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
        wanted.back() - 1, "the padding must leave some of the result, not ",
        wanted.back()));
    // What would move the phases by a symbolic amount is cut off afterwards.
    const Expr rest = Mod(slide.before, slide.stride);
    start.push_back(rest.is_constant() ? 0 : rest);
    slide.before = rest.is_constant()
                       ? slide.before
                       : slide.stride * FloorDiv(slide.before, slide.stride);
    FERRITE_ASSIGN_OR_RETURN(axes.emplace_back(),
                             SplitByPhase(slide, start.back() + wanted.back()));
    whole.push_back(axes.back()[0].slide.steps * slide.stride);
    convolutions *= axes.back().size();
  }
  if (convolutions > kMostConvolutions)
    return Invalid("the strides and dilations make ", convolutions,
                   " kinds of output, and the limit is ", kMostConvolutions);
  return Interleave(call, axes)
      .Reshape(whole)
      .Op("window", {},
          {{"start", start},
           {"step", List(start.size(), 1)},
           {"shape", wanted}});
}

}  // namespace

void AddConvolutionComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter stride = {"stride", kInts, List{1}};
  const Parameter groups = {"groups", kInt, 1};
  const Parameter dtype = Parameter::Optional("dtype", kType);
  registry.AddComposite(
      {"conv", 2, 3, kSeparate, Conv,
       WithSlidingParameters({stride, groups, dtype, ReducedPrecision()})});
  registry.AddComposite(
      {"conv_transpose", 2, 3, kSeparate, ConvTranspose,
       WithSlidingParameters({stride,
                              groups,
                              {"output_padding", kSizes, List{0}},
                              dtype,
                              ReducedPrecision()})});
}

}  // namespace ferrite
