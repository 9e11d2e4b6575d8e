#include "ferrite/ir/testing/scan_bounds.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/testing/bounds.h"
#include "ferrite/ir/testing/interval.h"
#include "ferrite/ir/testing/reduce_bounds.h"

namespace ferrite {
namespace {

// True if the step gives the same bits on every target.
bool IsExact(const ScalarFunction::Step& step) {
  return !IsFloat(step.type) || !step.op || step.op == PointwiseOp::kSelect;
}

}  // namespace

void BoundScan(const Node& scan, std::span<const Bounds* const> operands,
               std::span<Bounds> results) {
  const auto& combine = scan.Get<ScalarFunction>("combine");
  const Tensor& first = operands[0]->low;
  if (first.size() == 0) return;
  const bool sums =
      combine.AsOperation() == PointwiseOp::kAdd && IsFloat(first.dtype());
  const int64_t axis = scan.GetInt("axis");
  const int64_t length = first.shape()[axis];
  const int64_t stride = StridedLayout::RowMajor(first.shape()).strides[axis];
  for (int64_t row = 0; row < first.size() / length; ++row) {
    SumBound sum(first.dtype());
    bool is_exact = std::ranges::all_of(combine.steps, IsExact);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t at = (row / stride * length + i) * stride + row % stride;
      if (sums) {
        sum.Add(Interval::FromBits(operands[0]->Get(at), first.dtype()));
        results[0].Set(at, sum.Get().ToBits(first.dtype()));
        continue;
      }
      for (const Bounds* operand : operands)
        is_exact &= operand->Get(at).is_exact();
      if (is_exact) continue;
      for (Bounds& result : results)
        result.Set(at, BitRange::Anything(result.low.dtype()));
    }
  }
}

}  // namespace ferrite
