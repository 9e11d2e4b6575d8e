#include "ferrite/ir/interpreter/scan.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/interpreter/pointwise.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {
namespace {

using Tuple = std::vector<uint64_t>;

Tuple Combine(const ScalarFunction& function, Tuple values,
              const Tuple& later) {
  values.insert(values.end(), later.begin(), later.end());
  for (const ScalarFunction::Step& step : function.steps) {
    OperandBits bits = {};
    for (size_t i = 0; i < step.operands.size(); ++i)
      bits[i] = values[step.operands[i]];
    values.push_back(
        step.op
            ? EvaluatePointwise(*step.op, function.type(step.operands.back()),
                                step.type, bits)
            : step.bits);
  }
  Tuple results;
  for (const int result : function.results) results.push_back(values[result]);
  return results;
}

// A run of a row, of a length that is a power of two.
struct Run {
  Tuple own;
  Tuple so_far;  // of the row, up to the run's end
};

}  // namespace

absl::StatusOr<std::vector<Tensor>> Scan(
    const ScalarFunction& combine, std::span<const Tensor* const> operands,
    int axis) {
  std::vector<Tensor> results;
  for (const Tensor* operand : operands) results.push_back(*operand);
  if (results[0].size() == 0) return results;
  const int64_t length = results[0].shape()[axis];
  const int64_t stride =
      StridedLayout::RowMajor(results[0].shape()).strides[axis];
  for (int64_t row = 0; row < results[0].size() / length; ++row) {
    std::vector<Run> runs;  // one for each bit of the count so far
    for (int64_t i = 0; i < length; ++i) {
      const int64_t at = (row / stride * length + i) * stride + row % stride;
      Tuple own;
      for (const Tensor* operand : operands)
        own.push_back(operand->GetBits(at));
      for (int64_t count = i; count % 2 == 1; count /= 2) {
        own = Combine(combine, std::move(runs.back().own), own);
        runs.pop_back();
      }
      Tuple so_far =
          runs.empty() ? own : Combine(combine, runs.back().so_far, own);
      for (size_t k = 0; k < results.size(); ++k)
        results[k].SetBits(at, so_far[k]);
      runs.push_back({std::move(own), std::move(so_far)});
    }
  }
  return results;
}

}  // namespace ferrite::interpreter
