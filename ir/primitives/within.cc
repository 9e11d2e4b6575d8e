#include "ferrite/ir/primitives/within.h"

#include <cstddef>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

absl::Status RequireWithin(Call& call, const Shape& shape, const Expr& offset,
                           const std::vector<Expr>& steps, const Expr& limit,
                           std::string_view reason) {
  Ranges ranges;
  Expr position = offset;
  Expr lowest = offset;
  Expr highest = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr& step = steps[axis];
    position += ranges.AddVariable(shape[axis]) * step;
    lowest += (shape[axis] - 1) * Min(step, 0);
    highest += (shape[axis] - 1) * Max(step, 0);
  }
  if (ranges.ProveNonNegative(position) && ranges.ProveLess(position, limit)) {
    return absl::OkStatus();
  }
  const Expr margin = Min(lowest, limit - 1 - highest);
  return call.sizes().RequireNonNegative(
      Ranges().Simplify(Max(margin, -Product(shape))), reason);
}

}  // namespace ferrite
