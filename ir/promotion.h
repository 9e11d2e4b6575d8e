// PyTorch's rules for giving operands one type and one shape.

#ifndef FERRITE_IR_PROMOTION_H_
#define FERRITE_IR_PROMOTION_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

// A number as a weak operand, and back. Precondition: it is a number.
Operand AsOperand(const Attribute& scalar);
Attribute AsAttribute(const Operand& scalar);

// The type of a number that has no tensor beside it: bool, i64 or f32.
DType DefaultType(const Operand& scalar);

// The type of arithmetic between `x` and a weak scalar.
DType TypeBeside(DType x, const Operand& scalar);

// The type and the shape to which the operands from `first` on are promoted.
// Precondition: there is at least one.
absl::StatusOr<DType> CommonType(Call& call, int first = 0);
absl::StatusOr<Shape> CommonShape(Call& call, int first = 0);

// Replaces the operands of `call` by converted ones.
absl::Status PromoteOperands(Call& call, Promotion promotion);

}  // namespace ferrite

#endif  // FERRITE_IR_PROMOTION_H_
