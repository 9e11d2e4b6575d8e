// What the operators that repeat a body have in common. A graph has no loops,
// so they are unrolled.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_UNROLLING_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_UNROLLING_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"

namespace ferrite::onnx {

inline constexpr int64_t kMostIterations = 1024;

// The extent of the axis that a loop runs along.
inline absl::StatusOr<int> IterationCount(const Expr& extent) {
  const int64_t count = extent.AsConstant().value_or(0);
  if (count >= 1 && count <= kMostIterations) return count;
  return Unsupported(
      "it is unrolled, so the length must be a constant from 1 to ",
      kMostIterations, ", not ", extent);
}

// `slices` along a new axis. Precondition: there is one at least.
inline Var Stack(std::vector<Var> slices, int axis) {
  for (Var& slice : slices) slice = slice.Unsqueeze(axis);
  return slices[0].tracer().Concat(slices, axis);
}

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_UNROLLING_H_
