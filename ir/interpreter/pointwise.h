// The scalar operations of ops.h, on single elements.

#ifndef FERRITE_IR_INTERPRETER_POINTWISE_H_
#define FERRITE_IR_INTERPRETER_POINTWISE_H_

#include <array>
#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"

namespace ferrite::interpreter {

// Elements as Encode represents them. Those beyond the arity are ignored.
using OperandBits = std::array<uint64_t, 3>;

// Applies `op` to operands of `type`, apart from select's condition, to give an
// element of type `result`. Precondition: an integer divisor is not zero.
uint64_t EvaluatePointwise(PointwiseOp op, DType type, DType result,
                           const OperandBits& operands);

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_POINTWISE_H_
