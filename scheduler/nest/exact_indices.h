// Sees through the floating-point arithmetic by which frameworks compute
// indices, as `(i * 0.5).long()` in nearest-neighbour upsampling.

#ifndef FERRITE_SCHEDULER_NEST_EXACT_INDICES_H_
#define FERRITE_SCHEDULER_NEST_EXACT_INDICES_H_

#include <optional>
#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

// The float `body[value]` with its fraction dropped, if it is an index times a
// power of two, is never negative, and was computed without rounding.
std::optional<Expr> TruncatedIndex(std::span<const Instruction> body, int value,
                                   const Ranges& ranges);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_EXACT_INDICES_H_
