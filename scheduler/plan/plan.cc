#include "ferrite/scheduler/plan/plan.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/signature.h"

namespace ferrite {

Expr Indicator(std::span<const SizeRange> ranges) {
  Expr margin = 1;
  for (const SizeRange& range : ranges) {
    if (range.least > 0) margin = Min(margin, range.size - range.least + 1);
    if (range.has_upper_end())
      margin = Min(margin, range.most - range.size + 1);
  }
  return Max(margin, 0);
}

Expr Step::InGraphSizes(const Expr& expr) const {
  return expr.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
    for (int i = 0; i < std::ssize(sizes); ++i) {
      if (leaf.name == SizeArgumentName(i)) return sizes[i];
    }
    return std::nullopt;
  });
}

int CountSteps(const Plan& plan, const SizeBindings& sizes) {
  return std::ranges::count_if(plan.steps, [&](const Step& step) {
    return !step.control && step.RunsAt(sizes);
  });
}

const Segment& Plan::SegmentOf(int step) const {
  return *std::ranges::upper_bound(segments, step, {}, &Segment::end);
}

Expr SpanOf(const Buffer& buffer) {
  Expr span = 1;
  for (size_t axis = 0; axis < buffer.strides.size(); ++axis) {
    span += (buffer.type.shape[axis] - 1) * buffer.strides[axis];
  }
  return IsComplex(buffer.type.dtype) ? 2 * span : span;
}

}  // namespace ferrite
