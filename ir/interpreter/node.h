// The primitives of graph.h, on whole tensors.

#ifndef FERRITE_IR_INTERPRETER_NODE_H_
#define FERRITE_IR_INTERPRETER_NODE_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

// The results of a verified node that is no input, composite or control node.
absl::StatusOr<std::vector<Tensor>> EvaluateNode(
    const Node& node, std::span<const Tensor* const> operands,
    const SizeBindings& sizes);

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_NODE_H_
