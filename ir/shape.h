// Shapes, and the arithmetic of laying them out in memory.

#ifndef FERRITE_IR_SHAPE_H_
#define FERRITE_IR_SHAPE_H_

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"

namespace ferrite {

inline constexpr int kMaxRank = 16;

// The extent of each axis.
using Shape = std::vector<Expr>;

struct TensorType {
  friend bool operator==(const TensorType&, const TensorType&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const TensorType& type) {
    return H::combine(std::move(state), type.dtype, type.shape);
  }

  DType dtype = DType::kF32;
  Shape shape;
};

// "[rows, 8]" and "f32[rows, 8]".
std::string ToString(std::span<const Expr> list);
std::string ToString(const TensorType& type);

// Strides, in elements, of a tensor without gaps whose axes lie in memory in
// `order`, outermost first. An empty order means row-major.
std::vector<Expr> DenseStrides(std::span<const Expr> shape,
                               std::span<const int> order = {});

// The coordinates of the element at `position` in row-major order.
std::vector<Expr> Unflatten(const Expr& position, std::span<const Expr> shape);

}  // namespace ferrite

#endif  // FERRITE_IR_SHAPE_H_
