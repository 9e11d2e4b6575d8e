// The primitives whose addresses depend on data. `shape` is the result's.

#ifndef FERRITE_IR_INTERPRETER_INDEXING_H_
#define FERRITE_IR_INTERPRETER_INDEXING_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

absl::StatusOr<Tensor> Gather(const Node& node,
                              std::span<const Tensor* const> operands,
                              const Extents& shape);

// Updates the elements one by one, in row-major order of the values.
absl::StatusOr<Tensor> Scatter(const Node& node,
                               std::span<const Tensor* const> operands);

absl::StatusOr<Tensor> SortWords(const Tensor& words, const Extents& shape);

// For each of the `count` elements that a gather or a scatter picks from its
// first operand, the row-major position there.
absl::StatusOr<std::vector<int64_t>> PickedPositions(
    const Node& node, std::span<const Tensor* const> operands, int64_t count);

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_INDEXING_H_
