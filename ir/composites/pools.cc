// Pools, as reductions of a view of sliding windows.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/composites/sliding.h"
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

absl::StatusOr<std::vector<Sliding>> PoolSlides(Call& call) {
  if (call.Get<List>("kernel").empty())
    return Invalid("the kernel must have axes");
  FERRITE_ASSIGN_OR_RETURN(std::vector<Sliding> slides,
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
Var Starts(Call& call, std::span<const Sliding> slides, size_t axis) {
  Shape shape(slides.size() - axis, 1);
  shape[0] = slides[axis].steps;
  return call.Op("iota", {}, {{"shape", shape}}) * slides[axis].stride -
         slides[axis].before;
}

// How many points of a window at `start` come before `position`.
Var PointsBefore(Var start, const Expr& position, const Sliding& slide) {
  return (-(start - position).Op("floor_div", {slide.dilation}))
      .Op("clamp", {0, slide.kernel});
}

absl::StatusOr<Results> MaxPool(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Sliding> slides, PoolSlides(call));
  return Windows(call[0], Padding(call[0].dtype()), slides)
      .Op("max", {}, {{"axis", LastAxes(slides.size())}});
}

// Padding wins only if all else is as low, and then the first point inside
// stands for it.
absl::StatusOr<Results> MaxPoolWithIndex(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Sliding> slides, PoolSlides(call));
  const Operand lowest = Padding(call[0].dtype());
  const auto [max, winner] =
      call.PairOp("max_with_index", {Windows(call[0], lowest, slides)},
                  {{"axis", LastAxes(slides.size())}});
  const Var is_tied = max.Op("eq", {lowest});
  Expr points = 1, elements = 1;
  Var index = call.Op("full", {}, {{"shape", Shape()}, {"value", 0}});
  for (size_t axis = slides.size(); axis-- > 0;) {
    const Sliding& slide = slides[axis];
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
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Sliding> slides, PoolSlides(call));
  const Var sum = Windows(call[0], 0, slides)
                      .Op("sum", {}, {{"axis", LastAxes(slides.size())}});
  if (call.Has("divisor")) return sum / call.Get<Expr>("divisor");
  const bool counts_padding = call.Get<bool>("count_padding");
  Operand count = Expr(1);
  for (size_t axis = 0; axis < slides.size(); ++axis) {
    const Sliding& slide = slides[axis];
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

void AddPoolComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  std::vector<Parameter> pool =
      WithSlidingParameters({{"kernel", kSizes},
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
