#include "ferrite/ir/composites/sliding.h"

#include <cstddef>
#include <iterator>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {

using List = std::vector<Expr>;

std::vector<Parameter> WithSlidingParameters(std::vector<Parameter> own) {
  using enum Parameter::Kind;
  own.insert(own.end(), {{"padding", kSizes, List{0}},
                         Parameter::Optional("padding_after", kSizes),
                         {"dilation", kInts, List{1}}});
  return own;
}

absl::StatusOr<List> PerAxis(const Call& call, std::string_view key,
                             size_t count) {
  const List& given = call.Get<List>(key);
  if (given.size() == 1) return List(count, given[0]);
  if (given.size() == count) return given;
  return Invalid("'", key, "' must have length 1 or ", count, ", not ",
                 given.size());
}

absl::StatusOr<std::vector<Sliding>> ReadSlides(Call& call,
                                                const List& kernel) {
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
  std::vector<Sliding> slides;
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

absl::Status CountSteps(Call& call, std::vector<Sliding>& slides, bool ceil) {
  for (Sliding& slide : slides) {
    const Expr room = slide.before + slide.extent + slide.after - slide.Span();
    FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
        ceil ? room + slide.stride - 1 : room, "a window of ", slide.Span(),
        " must fit in the padded extent ", room + slide.Span()));
    slide.steps = ceil
                      ? Ranges().Simplify(Min(
                            CeilDiv(room, slide.stride) + 1,
                            CeilDiv(slide.before + slide.extent, slide.stride)))
                      : FloorDiv(room, slide.stride) + 1;
    if (ceil) slide.overhang = Max((slide.steps - 1) * slide.stride - room, 0);
  }
  return absl::OkStatus();
}

Var Windows(Var x, const Operand& fill, std::span<const Sliding> slides) {
  if (x.rank() < std::ssize(slides)) return x;  // a failed step
  const int first = x.rank() - slides.size();
  List before(first), after(first), steps, kernel, stride, dilation;
  for (const Sliding& slide : slides) {
    before.push_back(slide.before);
    after.push_back(slide.after + slide.overhang);
    steps.push_back(slide.steps);
    kernel.push_back(slide.kernel);
    stride.push_back(slide.stride);
    dilation.push_back(slide.dilation);
  }
  return x.Op("pad", {fill}, {{"before", before}, {"after", after}})
      .Op("slide", {},
          {{"axis", first},
           {"steps", steps},
           {"kernel", kernel},
           {"stride", stride},
           {"dilation", dilation}});
}

List LastAxes(size_t count) {
  return AsList(AxisRange(-static_cast<int>(count), 0));
}

}  // namespace ferrite
