// Sums of products, on whole tensors.

#ifndef FERRITE_IR_INTERPRETER_DOT_H_
#define FERRITE_IR_INTERPRETER_DOT_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

// Where the terms of a dot lie in its two row-major operands: term t of output
// o multiplies the elements at `outputs[o] + terms[t]`.
struct DotPositions {
  using Pair = std::array<int64_t, 2>;

  DotPositions(const Extents& a, const Extents& b, std::span<const int> axes);

  std::vector<Pair> outputs;
  std::vector<Pair> terms;
};

// The result has `shape`.
absl::StatusOr<Tensor> SumOfProducts(const Tensor& a, const Tensor& b,
                                     std::span<const int> axes, Extents shape);

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_DOT_H_
