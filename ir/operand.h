// What an operator is applied to.

#ifndef FERRITE_IR_OPERAND_H_
#define FERRITE_IR_OPERAND_H_

#include <variant>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// A tensor, or a number that takes its type from the tensors beside it, as a
// Python number does in PyTorch.
using Operand = std::variant<Value, Expr, double, bool>;

}  // namespace ferrite

#endif  // FERRITE_IR_OPERAND_H_
