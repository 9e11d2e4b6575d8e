#include "ferrite/ir/testing/bounds.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/float_limits.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/compare.h"
#include "ferrite/ir/interpreter/dot.h"
#include "ferrite/ir/interpreter/indexing.h"
#include "ferrite/ir/interpreter/node.h"
#include "ferrite/ir/interpreter/reduce.h"
#include "ferrite/ir/interpreter/walk.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/interval.h"
#include "ferrite/ir/testing/pointwise_bounds.h"
#include "ferrite/ir/testing/reduce_bounds.h"
#include "ferrite/ir/testing/scan_bounds.h"

namespace ferrite {
namespace {

using interpreter::Rows;
using Operands = std::span<const Bounds* const>;
using Results = absl::StatusOr<std::vector<Bounds>>;

// Runs `node` on the operands' lower ends, and on their upper ends. That bounds
// whatever only moves elements; for the rest, an unknown integer is 0 at one
// end and 1 at the other.
Results EvaluateEnds(const Node& node, Operands operands,
                     const SizeBindings& sizes) {
  std::vector<const Tensor*> lows, highs;
  for (const Bounds* operand : operands) {
    // 0 is the safest index.
    const int first = FirstIndexOperand(node);
    const bool is_index = first > 0 && std::ssize(lows) >= first;
    lows.push_back(&operand->low);
    highs.push_back(is_index ? &operand->low : &operand->high);
  }
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Tensor> low,
                           interpreter::EvaluateNode(node, lows, sizes));
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> high,
                           interpreter::EvaluateNode(node, highs, sizes));
  std::vector<Bounds> results;
  for (size_t i = 0; i < low.size(); ++i) {
    results.emplace_back(low[i]).high = std::move(high[i]);
  }
  return results;
}

Results Pointwise(const Node& node, Operands operands) {
  const Tensor& last = operands.back()->low;
  const DType type = node.results[0].dtype;
  FERRITE_ASSIGN_OR_RETURN(const Tensor zeros,
                           Tensor::Zeros(type, last.shape()));
  std::vector<Bounds> results = {Bounds(zeros)};
  for (int64_t i = 0; i < zeros.size(); ++i) {
    OperandRanges ranges;
    for (size_t k = 0; k < operands.size(); ++k) {
      ranges[k] = operands[k]->Get(i);
    }
    if (ranges[1].high == 0 && IsIntegerDivision(node.pointwise, type)) {
      return absl::OutOfRangeError("integer division by zero");
    }
    results[0].Set(i,
                   BoundPointwise(node.pointwise, last.dtype(), type, ranges));
  }
  return results;
}

void ForgetUnknownLookups(Operands indices, Bounds& result) {
  const int64_t count = result.low.size();
  for (const Bounds* index : indices) {
    for (int64_t i = 0; i < count; ++i) {
      if (!index->Get(i / (count / index->low.size())).is_exact()) {
        result.Set(i, BitRange::Anything(result.low.dtype()));
      }
    }
  }
}

bool IsExact(const Bounds* bounds) { return bounds->low == bounds->high; }

void Forget(Bounds& result) {
  for (int64_t i = 0; i < result.low.size(); ++i)
    result.Set(i, BitRange::Anything(result.low.dtype()));
}

// An element and the values that go to it are combined as in a reduction.
absl::Status BoundScatter(const Node& node, Operands operands, Bounds& result) {
  if (!std::ranges::all_of(operands.subspan(2), IsExact)) {
    Forget(result);
    return absl::OkStatus();
  }
  if (node.pointwise == kOverwrite) return absl::OkStatus();
  std::vector<const Tensor*> lows;
  for (const Bounds* operand : operands) lows.push_back(&operand->low);
  FERRITE_ASSIGN_OR_RETURN(
      const auto positions,
      interpreter::PickedPositions(node, lows, lows[1]->size()));
  std::map<int64_t, std::vector<BitRange>> rows;
  for (size_t i = 0; i < positions.size(); ++i) {
    rows.try_emplace(positions[i], 1, operands[0]->Get(positions[i]))
        .first->second.push_back(operands[1]->Get(i));
  }
  using enum PointwiseOp;
  const Combiner combiner = node.pointwise == kAdd   ? Combiner::kSum
                            : node.pointwise == kMul ? Combiner::kProduct
                            : node.pointwise == kMax ? Combiner::kMax
                                                     : Combiner::kMin;
  const DType type = result.low.dtype();
  for (const auto& [position, ranges] : rows) {
    if (IsFloat(type)) {
      std::vector<Interval> row;
      for (const BitRange range : ranges)
        row.push_back(Interval::FromBits(range, type));
      BitRange range = BoundReduction(combiner, type, row)[0];
      // Unlike a reduction, it does not start from a positive zero.
      if (result.low.GetBits(position) == Encode(-0.0, type))
        range = Hull(range, result.Get(position), type);
      result.Set(position, range);
    } else if (!std::ranges::all_of(ranges, &BitRange::is_exact)) {
      result.Set(position, BitRange::Anything(type));
    }
  }
  return absl::OkStatus();
}

absl::Status BoundRows(const Node& node, const Bounds& input,
                       std::span<Bounds> results) {
  const std::vector<int> axes = node.GetAxes("axes");
  const DType type = input.low.dtype();
  FERRITE_ASSIGN_OR_RETURN(const Rows lows, Rows::Of(input.low, axes));
  FERRITE_ASSIGN_OR_RETURN(const Rows highs, Rows::Of(input.high, axes));
  for (int64_t output = 0; output < results[0].low.size(); ++output) {
    const std::vector<uint64_t> low = lows[output], high = highs[output];
    if (IsFloat(type) && !low.empty()) {
      std::vector<Interval> row;
      for (size_t i = 0; i < low.size(); ++i) {
        row.push_back(Interval::FromBits({low[i], high[i]}, type));
      }
      const auto ranges = BoundReduction(node.combiner, type, row);
      for (size_t k = 0; k < results.size(); ++k) {
        results[k].Set(output, ranges[k]);
      }
    } else if (low != high) {
      for (Bounds& result : results) {
        result.Set(output, BitRange::Anything(result.low.dtype()));
      }
    }
  }
  return absl::OkStatus();
}

void BoundDot(const Node& node, const Bounds& a, const Bounds& b,
              Bounds& result) {
  const DType type = result.low.dtype();
  if (a.low.size() == 0 || b.low.size() == 0) return;
  if (!IsFloat(type)) {
    if (!IsExact(&a) || !IsExact(&b)) Forget(result);
    return;
  }
  const auto intervals = [](const Bounds& operand) {
    std::vector<Interval> all;
    for (int64_t i = 0; i < operand.low.size(); ++i)
      all.push_back(Interval::FromBits(operand.Get(i), operand.low.dtype()));
    return all;
  };
  const std::vector<Interval> left = intervals(a), right = intervals(b);
  const interpreter::DotPositions positions(a.low.shape(), b.low.shape(),
                                            node.GetAxes("axes"));
  const FloatLimits limits(type);
  int64_t output = 0;
  for (const auto& [i, j] : positions.outputs) {
    SumBound sum(type);
    for (const auto& [di, dj] : positions.terms)
      sum.Add(BoundTerm(left[i + di], right[j + dj], limits));
    result.Set(output++, sum.Get().ToBits(type));
  }
}

Results BoundNode(const Node& node, Operands operands,
                  const SizeBindings& sizes) {
  if (node.primitive == Primitive::kPointwise) return Pointwise(node, operands);
  FERRITE_ASSIGN_OR_RETURN(std::vector<Bounds> results,
                           EvaluateEnds(node, operands, sizes));
  if (node.primitive == Primitive::kGather) {
    ForgetUnknownLookups(operands.subspan(1), results[0]);
  } else if (node.primitive == Primitive::kReduce) {
    FERRITE_RETURN_IF_ERROR(BoundRows(node, *operands[0], results));
  } else if (node.primitive == Primitive::kDot) {
    BoundDot(node, *operands[0], *operands[1], results[0]);
  } else if (node.primitive == Primitive::kScatter) {
    FERRITE_RETURN_IF_ERROR(BoundScatter(node, operands, results[0]));
  } else if (node.primitive == Primitive::kSort && !IsExact(operands[0])) {
    Forget(results[0]);
  } else if (node.primitive == Primitive::kScan) {
    BoundScan(node, operands, results);
  }
  return results;
}

bool Allows(BitRange range, uint64_t bits, DType type) {
  if (bits == range.low) return true;
  if (!IsFloat(type)) return !range.is_exact();
  return Interval::FromBits(range, type).Contains(DecodeFloat(bits, type));
}

}  // namespace

absl::StatusOr<std::vector<Bounds>> InterpretBounds(
    const Graph& graph, std::span<const Tensor> inputs,
    const SizeBindings& sizes) {
  SizeBindings all = sizes;
  return interpreter::Walk<Bounds>(graph, inputs, all, BoundNode);
}

absl::Status CheckWithin(const Tensor& actual, const Bounds& bounds) {
  constexpr int kMostShown = 6;
  if (actual.type() != bounds.low.type()) {
    return absl::InternalError(absl::StrCat("is ", ToString(actual.type()),
                                            ", expected ",
                                            ToString(bounds.low.type())));
  }
  if (IsComplex(actual.dtype())) {
    Bounds components(bounds.low.Components());
    components.high = bounds.high.Components();
    return CheckWithin(actual.Components(), components);
  }
  int64_t wrong = 0;
  std::string shown;
  for (int64_t i = 0; i < actual.size(); ++i) {
    const BitRange range = bounds.Get(i);
    if (Allows(range, actual.GetBits(i), actual.dtype())) continue;
    if (++wrong > kMostShown) continue;
    absl::StrAppend(&shown, "\n  ", FormatCoordinates(actual, i), " is ",
                    FormatElement(actual, i), ", expected ",
                    FormatElement(bounds.low, i));
    if (!range.is_exact()) {
      absl::StrAppend(&shown, " to ", FormatElement(bounds.high, i));
    }
  }
  if (wrong == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(
      wrong, " elements of ", ToString(actual.type()), " are wrong:", shown));
}

}  // namespace ferrite
