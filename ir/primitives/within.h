// The check that keeps a view or a lookup inside its operand.

#ifndef FERRITE_IR_PRIMITIVES_WITHIN_H_
#define FERRITE_IR_PRIMITIVES_WITHIN_H_

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

// Requires `offset + Dot(c, steps)` to lie in [0, limit) for all coordinates c
// within `shape`, of which an empty shape has none.
absl::Status RequireWithin(Call& call, const Shape& shape, const Expr& offset,
                           const std::vector<Expr>& steps, const Expr& limit,
                           std::string_view reason);

}  // namespace ferrite

#endif  // FERRITE_IR_PRIMITIVES_WITHIN_H_
