// Concrete shapes and strides, and copying a tensor's elements through them.

#ifndef FERRITE_IR_INTERPRETER_LAYOUT_H_
#define FERRITE_IR_INTERPRETER_LAYOUT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

// One number for each axis.
using Extents = std::vector<int64_t>;

// These fail if a symbol is unbound or a value overflows.
absl::StatusOr<int64_t> EvaluateSize(const Expr& expr,
                                     const SizeBindings& sizes);
absl::StatusOr<Extents> EvaluateSizes(std::span<const Expr> list,
                                      const SizeBindings& sizes);

// Puts the element with coordinates c at position `offset + Dot(c, strides)`.
struct StridedLayout {
  static StridedLayout RowMajor(Extents shape);

  Extents shape;
  Extents strides;
  int64_t offset = 0;
};

// The elements that `layout` picks from the row-major positions of `memory`.
// Fails if any lies outside.
absl::StatusOr<Tensor> ReadStrided(const Tensor& memory,
                                   const StridedLayout& layout);

// The reverse. Preconditions: `source` has the layout's shape and the type of
// `memory`, and every position lies inside.
void WriteStrided(const Tensor& source, const StridedLayout& layout,
                  Tensor& memory);

// Axis i of the result is axis `axes[i]` of `source`.
absl::StatusOr<Tensor> Permute(const Tensor& source, std::span<const int> axes);

// The shortest rank-1 tensor that holds `source` under `strides`, which must
// not be negative. Gaps are zero; where elements overlap, the last one stays.
absl::StatusOr<Tensor> LayOut(const Tensor& source, const Extents& strides);

// What reads back from there: `source`, with overlapping elements made equal.
absl::StatusOr<Tensor> AsStored(const Tensor& source, const Extents& strides);

}  // namespace ferrite

#endif  // FERRITE_IR_INTERPRETER_LAYOUT_H_
