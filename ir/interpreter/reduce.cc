#include "ferrite/ir/interpreter/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/interpreter/pointwise.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {
namespace {

using Row = std::span<const uint64_t>;
using Results = std::array<uint64_t, 2>;
using Wide = long double;

uint64_t Round(Wide value, DType type) {
  return Encode(static_cast<double>(value), type);
}

// The lowest or the highest value of `type`.
uint64_t Limit(DType type, bool highest) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (IsFloat(type)) return Encode(highest ? kInfinity : -kInfinity, type);
  const uint64_t sign = uint64_t{1} << (8 * ByteSize(type) - 1);
  if (IsSignedInteger(type)) return highest ? sign - 1 : sign;
  return highest ? Encode(int64_t{-1}, type) : 0;
}

// The greatest or least element, and its position.
Results Extreme(Row row, DType type, bool greatest) {
  const auto holds = [type](PointwiseOp op, uint64_t a, uint64_t b) {
    return EvaluatePointwise(op, type, DType::kBool, {a, b}) != 0;
  };
  Results best = {Limit(type, !greatest), 0};
  for (size_t i = 0; i < row.size(); ++i) {
    if (holds(PointwiseOp::kNe, row[i], row[i])) return {row[i], i};
    if (greatest ? holds(PointwiseOp::kLt, best[0], row[i])
                 : holds(PointwiseOp::kLt, row[i], best[0])) {
      best = {row[i], i};
    }
  }
  return best;
}

template <typename Term>
Wide SumOf(Row row, DType type, Term term) {
  Wide sum = 0;
  for (const uint64_t bits : row) sum += term(Wide{DecodeFloat(bits, type)});
  return sum;
}

Wide FloatSum(Row row, DType type) {
  return SumOf(row, type, [](Wide x) { return x; });
}

uint64_t Sum(Row row, DType type) {
  if (IsFloat(type)) return Round(FloatSum(row, type), type);
  uint64_t sum = 0;
  for (const uint64_t bits : row) sum += bits;
  return Encode(static_cast<int64_t>(sum), type);
}

uint64_t Multiply(Row row, DType type) {
  if (IsFloat(type)) {
    Wide product = 1;
    for (const uint64_t bits : row) product *= DecodeFloat(bits, type);
    return Round(product, type);
  }
  uint64_t product = 1;
  for (const uint64_t bits : row) product *= bits;
  return Encode(static_cast<int64_t>(product), type);
}

Results Moments(Row row, DType type) {
  const Wide mean = FloatSum(row, type) / static_cast<Wide>(row.size());
  const Wide squares =
      SumOf(row, type, [mean](Wide x) { return (x - mean) * (x - mean); });
  return {Round(mean, type), Round(squares, type)};
}

Results Softmax(Row row, DType type) {
  const uint64_t greatest = Extreme(row, type, /*greatest=*/true)[0];
  const Wide shift = DecodeFloat(greatest, type);
  const Wide sum =
      SumOf(row, type, [shift](Wide x) { return std::exp(x - shift); });
  return {greatest, Round(sum, type)};
}

Results Combine(Combiner combiner, Row row, DType type) {
  switch (combiner) {
    case Combiner::kSum:
      return {Sum(row, type)};
    case Combiner::kProduct:
      return {Multiply(row, type)};
    case Combiner::kMax:
    case Combiner::kArgMax:
      return Extreme(row, type, /*greatest=*/true);
    case Combiner::kMin:
    case Combiner::kArgMin:
      return Extreme(row, type, /*greatest=*/false);
    case Combiner::kMoments:
      return Moments(row, type);
    case Combiner::kSoftmax:
      return Softmax(row, type);
  }
  return {};
}

}  // namespace

Rows::Rows(Tensor elements, int64_t length)
    : elements_(std::move(elements)), length_(length) {}

absl::StatusOr<Rows> Rows::Of(const Tensor& input, std::span<const int> axes) {
  std::vector<int> order;
  for (int axis = 0; axis < std::ssize(input.shape()); ++axis) {
    if (!std::ranges::binary_search(axes, axis)) order.push_back(axis);
  }
  int64_t length = input.size() > 0 ? 1 : 0;
  for (const int axis : axes) {
    order.push_back(axis);
    length *= input.shape()[axis];
  }
  FERRITE_ASSIGN_OR_RETURN(Tensor elements, Permute(input, order));
  return Rows(std::move(elements), length);
}

std::vector<uint64_t> Rows::operator[](int64_t output) const {
  std::vector<uint64_t> row(length_);
  for (int64_t i = 0; i < length_; ++i) {
    row[i] = elements_.GetBits(output * length_ + i);
  }
  return row;
}

absl::StatusOr<std::vector<Tensor>> Reduce(Combiner combiner,
                                           const Tensor& input,
                                           std::span<const int> axes) {
  Extents shape = input.shape();
  for (const int axis : axes) shape[axis] = 1;
  std::vector<Tensor> results;
  for (int i = 0; i < Info(combiner).results; ++i) {
    const bool is_position = i == 1 && IsArgCombiner(combiner);
    FERRITE_ASSIGN_OR_RETURN(
        Tensor result,
        Tensor::Zeros(is_position ? DType::kI64 : input.dtype(), shape));
    results.push_back(std::move(result));
  }
  FERRITE_ASSIGN_OR_RETURN(const Rows rows, Rows::Of(input, axes));
  for (int64_t output = 0; output < results[0].size(); ++output) {
    const Results combined = Combine(combiner, rows[output], input.dtype());
    for (size_t i = 0; i < results.size(); ++i) {
      results[i].SetBits(output, combined[i]);
    }
  }
  return results;
}

}  // namespace ferrite::interpreter
