#include "ferrite/ir/interpreter/indexing.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/interpreter/pointwise.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {
namespace {

absl::StatusOr<int64_t> CheckedIndex(const Tensor& indices, int64_t position,
                                     int64_t extent, bool wrap) {
  const int64_t index = std::get<int64_t>(indices.Get(position));
  const bool is_signed = IsSignedInteger(indices.dtype());
  if (index >= (wrap && is_signed ? -extent : 0) && index < extent) {
    return index < 0 ? index + extent : index;
  }
  return absl::OutOfRangeError(absl::StrCat(
      "index ",
      is_signed ? absl::StrCat(index) : absl::StrCat(indices.GetBits(position)),
      " is out of range for an axis of extent ", extent));
}

}  // namespace

absl::StatusOr<std::vector<int64_t>> PickedPositions(
    const Node& node, std::span<const Tensor* const> operands, int64_t count) {
  const std::vector<int> axes = node.GetAxes("axes");
  const bool wrap = node.Get<bool>("wrap");
  const auto indices = operands.subspan(FirstIndexOperand(node));
  const auto whole = StridedLayout::RowMajor(operands[0]->shape());
  std::vector<int64_t> positions(count);
  for (int64_t i = 0; i < count; ++i) {
    // The axes that are not indexed come last, and what is left is the lookup.
    int64_t rest = i;
    for (int axis = std::ssize(whole.shape); axis-- > 0;) {
      if (std::ranges::binary_search(axes, axis)) continue;
      positions[i] += rest % whole.shape[axis] * whole.strides[axis];
      rest /= whole.shape[axis];
    }
    for (size_t k = 0; k < axes.size(); ++k) {
      FERRITE_ASSIGN_OR_RETURN(
          const int64_t index,
          CheckedIndex(*indices[k], rest, whole.shape[axes[k]], wrap));
      positions[i] += index * whole.strides[axes[k]];
    }
  }
  return positions;
}

absl::StatusOr<Tensor> Gather(const Node& node,
                              std::span<const Tensor* const> operands,
                              const Extents& shape) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result,
                           Tensor::Zeros(operands[0]->dtype(), shape));
  FERRITE_ASSIGN_OR_RETURN(const auto positions,
                           PickedPositions(node, operands, result.size()));
  for (int64_t i = 0; i < result.size(); ++i)
    result.CopyElement(i, *operands[0], positions[i]);
  return result;
}

absl::StatusOr<Tensor> Scatter(const Node& node,
                               std::span<const Tensor* const> operands) {
  Tensor result = *operands[0];
  const Tensor& values = *operands[1];
  const DType type = result.dtype();
  FERRITE_ASSIGN_OR_RETURN(const auto positions,
                           PickedPositions(node, operands, values.size()));
  for (int64_t i = 0; i < values.size(); ++i) {
    const OperandBits both = {result.GetBits(positions[i]), values.GetBits(i)};
    result.SetBits(positions[i],
                   node.pointwise == kOverwrite
                       ? both[1]
                       : EvaluatePointwise(node.pointwise, type, type, both));
  }
  return result;
}

absl::StatusOr<Tensor> SortWords(const Tensor& words, const Extents& shape) {
  FERRITE_ASSIGN_OR_RETURN(Tensor result, Tensor::Zeros(words.dtype(), shape));
  const int64_t length = words.shape().back(), count = shape.back();
  for (int64_t row = 0; row * count < result.size(); ++row) {
    std::vector<uint64_t> sorted;
    for (int64_t i = 0; i < length; ++i)
      sorted.push_back(words.GetBits(row * length + i));
    std::ranges::sort(sorted);
    for (int64_t i = 0; i < count; ++i)
      result.SetBits(row * count + i, sorted[i]);
  }
  return result;
}

}  // namespace ferrite::interpreter
