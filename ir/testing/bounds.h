// Every result that a correct compilation of a graph may give.
//
// A compiled program differs from the interpreter in only a few stated ways:
// transcendental functions are a few ULPs off, reductions combine their inputs
// in any order, and zeros of opposite sign tie. Interval arithmetic carries
// just those freedoms through a graph, element by element. A check against the
// result needs no tolerance, so it cannot be flaky, and it is as strict as the
// graph allows: what is exact, a sum of small integers for one, must match bit
// for bit, and a comparison is left open only where it could go either way.

#ifndef FERRITE_IR_TESTING_BOUNDS_H_
#define FERRITE_IR_TESTING_BOUNDS_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/interval.h"

namespace ferrite {

// The range of each element of a tensor.
struct Bounds {
  explicit Bounds(const Tensor& exact) : low(exact), high(exact) {}

  BitRange Get(int64_t position) const {
    return {low.GetBits(position), high.GetBits(position)};
  }
  void Set(int64_t position, BitRange range) {
    low.SetBits(position, range.low);
    high.SetBits(position, range.high);
  }

  Tensor low;
  Tensor high;
};

// For interpreter/walk.h.
inline std::array<Tensor*, 2> Planes(Bounds& bounds) {
  return {&bounds.low, &bounds.high};
}

// As Interpret, but gives the bounds of each output. Conditions and data sizes
// must be exact.
absl::StatusOr<std::vector<Bounds>> InterpretBounds(
    const Graph& graph, std::span<const Tensor> inputs,
    const SizeBindings& sizes = {});

// OK if `actual` has the right type and every element is within its range.
// Otherwise the message shows the first few that are not.
absl::Status CheckWithin(const Tensor& actual, const Bounds& bounds);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_BOUNDS_H_
