// The scalar operations of ops.h, on ranges of elements.

#ifndef FERRITE_IR_TESTING_POINTWISE_BOUNDS_H_
#define FERRITE_IR_TESTING_POINTWISE_BOUNDS_H_

#include <array>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/testing/interval.h"

namespace ferrite {

// No target's transcendental functions are further from the true value.
inline constexpr int kMaxUlps = 4;

// Those beyond the arity are zero.
using OperandRanges = std::array<BitRange, 3>;

// As interpreter::EvaluatePointwise. Precondition: an integer divisor is not
// exactly zero.
BitRange BoundPointwise(PointwiseOp op, DType type, DType result,
                        const OperandRanges& operands);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_POINTWISE_BOUNDS_H_
