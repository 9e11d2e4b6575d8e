#include "ferrite/ir/shape.h"

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/expr.h"

namespace ferrite {

std::string ToString(std::span<const Expr> list) {
  return absl::StrCat("[", absl::StrJoin(list, ", "), "]");
}

std::string ToString(const TensorType& type) {
  return absl::StrCat(type.dtype, ToString(type.shape));
}

std::vector<Expr> DenseStrides(std::span<const Expr> shape,
                               std::span<const int> order) {
  std::vector<Expr> strides(shape.size());
  Expr stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    const size_t axis = order.empty() ? i : order[i];
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

std::vector<Expr> Unflatten(const Expr& position, std::span<const Expr> shape) {
  std::vector<Expr> coordinates = DenseStrides(shape);
  bool outermost = true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) {
      coordinates[axis] = 0;
      continue;
    }
    const Expr quotient = FloorDiv(position, coordinates[axis]);
    coordinates[axis] = outermost ? quotient : Mod(quotient, shape[axis]);
    outermost = false;
  }
  return coordinates;
}

}  // namespace ferrite
