#include "ferrite/ir/interpreter/layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

// The positions [begin, end) that a layout reaches.
struct Reach {
  int64_t begin = 0;
  int64_t end = 0;
};

absl::StatusOr<Reach> ReachOf(const StridedLayout& layout) {
  if (std::ranges::count(layout.shape, 0) > 0) return Reach{};
  Reach reach{layout.offset, layout.offset + 1};
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t stride = layout.strides[axis];
    int64_t& side = stride < 0 ? reach.begin : reach.end;
    int64_t distance = 0;
    if (__builtin_mul_overflow(layout.shape[axis] - 1, stride, &distance) ||
        __builtin_add_overflow(side, distance, &side)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the strides [", absl::StrJoin(layout.strides, ", "), "] overflow"));
    }
  }
  return reach;
}

// Calls `visit(i, position)` for the layout's `count` elements, in row-major
// order.
template <typename Visit>
void ForEachPosition(const StridedLayout& layout, int64_t count, Visit visit) {
  Extents coordinates(layout.shape.size());
  int64_t position = layout.offset;
  for (int64_t i = 0; i < count; ++i) {
    visit(i, position);
    for (size_t axis = coordinates.size(); axis-- > 0;) {
      if (++coordinates[axis] < layout.shape[axis]) {
        position += layout.strides[axis];
        break;
      }
      position -= (layout.shape[axis] - 1) * layout.strides[axis];
      coordinates[axis] = 0;
    }
  }
}

}  // namespace

absl::StatusOr<int64_t> EvaluateSize(const Expr& expr,
                                     const SizeBindings& sizes) {
  if (const std::optional<int64_t> value = expr.Evaluate(sizes)) return *value;
  return absl::InvalidArgumentError(
      absl::StrCat("the size ", expr, " is unbound or overflows"));
}

absl::StatusOr<Extents> EvaluateSizes(std::span<const Expr> list,
                                      const SizeBindings& sizes) {
  Extents values;
  for (const Expr& expr : list) {
    FERRITE_ASSIGN_OR_RETURN(values.emplace_back(), EvaluateSize(expr, sizes));
  }
  return values;
}

StridedLayout StridedLayout::RowMajor(Extents shape) {
  Extents strides(shape.size());
  // The other extents of an empty tensor can be large enough to overflow.
  int64_t stride = std::ranges::count(shape, 0) > 0 ? 0 : 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return {std::move(shape), std::move(strides)};
}

absl::StatusOr<Tensor> ReadStrided(const Tensor& memory,
                                   const StridedLayout& layout) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result,
                           Tensor::Zeros(memory.dtype(), layout.shape));
  FERRITE_ASSIGN_OR_RETURN(const Reach reach, ReachOf(layout));
  if (reach.begin < 0 || reach.end > memory.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a view reaches positions ", reach.begin, " to ",
                     reach.end - 1, " of ", memory.size(), " elements"));
  }
  ForEachPosition(layout, result.size(), [&](int64_t i, int64_t position) {
    result.CopyElement(i, memory, position);
  });
  return result;
}

void WriteStrided(const Tensor& source, const StridedLayout& layout,
                  Tensor& memory) {
  ForEachPosition(layout, source.size(), [&](int64_t i, int64_t position) {
    memory.CopyElement(position, source, i);
  });
}

absl::StatusOr<Tensor> Permute(const Tensor& source,
                               std::span<const int> axes) {
  const auto dense = StridedLayout::RowMajor(source.shape());
  StridedLayout layout;
  for (const int axis : axes) {
    layout.shape.push_back(dense.shape[axis]);
    layout.strides.push_back(dense.strides[axis]);
  }
  return ReadStrided(source, layout);
}

absl::StatusOr<Tensor> LayOut(const Tensor& source, const Extents& strides) {
  const StridedLayout layout{source.shape(), strides};
  FERRITE_ASSIGN_OR_RETURN(const Reach reach, ReachOf(layout));
  if (reach.begin < 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the strides [", absl::StrJoin(strides, ", "), "] are negative"));
  }
  FERRITE_ASSIGN_OR_RETURN(Tensor memory,
                           Tensor::Zeros(source.dtype(), {reach.end}));
  WriteStrided(source, layout, memory);
  return memory;
}

absl::StatusOr<Tensor> AsStored(const Tensor& source, const Extents& strides) {
  if (strides == StridedLayout::RowMajor(source.shape()).strides) return source;
  FERRITE_ASSIGN_OR_RETURN(const Tensor memory, LayOut(source, strides));
  return ReadStrided(memory, {source.shape(), strides});
}

}  // namespace ferrite
