#include "ferrite/ir/interpreter/dot.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {
namespace {

template <typename Element, typename Sum, typename Read, typename Write>
void Accumulate(const Tensor& a, const Tensor& b, const DotPositions& positions,
                Read read, Write write) {
  std::vector<Element> left(a.size()), right(b.size());
  for (int64_t i = 0; i < a.size(); ++i) left[i] = read(a.Get(i));
  for (int64_t i = 0; i < b.size(); ++i) right[i] = read(b.Get(i));
  int64_t output = 0;
  for (const auto& [i, j] : positions.outputs) {
    Sum sum = 0;
    for (const auto& [di, dj] : positions.terms)
      sum += static_cast<Sum>(left[i + di]) * right[j + dj];
    write(output++, sum);
  }
}

}  // namespace

DotPositions::DotPositions(const Extents& a, const Extents& b,
                           std::span<const int> axes)
    : outputs(1), terms(1) {
  const Extents left = StridedLayout::RowMajor(a).strides;
  const Extents right = StridedLayout::RowMajor(b).strides;
  for (int axis = 0; axis < std::ssize(a); ++axis) {
    std::vector<Pair>& list =
        std::ranges::binary_search(axes, axis) ? terms : outputs;
    const int64_t extent = a[axis] == 1 ? b[axis] : a[axis];
    std::vector<Pair> longer;
    for (const auto& [i, j] : list) {
      for (int64_t at = 0; at < extent; ++at)
        longer.push_back({i + (a[axis] == 1 ? 0 : at * left[axis]),
                          j + (b[axis] == 1 ? 0 : at * right[axis])});
    }
    list = std::move(longer);
  }
}

absl::StatusOr<Tensor> SumOfProducts(const Tensor& a, const Tensor& b,
                                     std::span<const int> axes, Extents shape) {
  FERRITE_ASSIGN_OR_RETURN(
      Tensor result,
      Tensor::Zeros(AccumulatorType(a.dtype()), std::move(shape)));
  if (a.size() == 0 || b.size() == 0) return result;
  const DotPositions positions(a.shape(), b.shape(), axes);
  if (IsFloat(a.dtype())) {
    Accumulate<double, long double>(
        a, b, positions, [](const Scalar& x) { return std::get<double>(x); },
        [&](int64_t i, long double sum) {
          result.Set(i, static_cast<double>(sum));
        });
  } else {
    Accumulate<uint64_t, uint64_t>(
        a, b, positions, [](const Scalar& x) { return std::get<int64_t>(x); },
        [&](int64_t i, uint64_t sum) {
          result.Set(i, static_cast<int64_t>(sum));
        });
  }
  return result;
}

}  // namespace ferrite::interpreter
