// What several families of composites share.

#ifndef FERRITE_IR_COMPOSITES_COMMON_H_
#define FERRITE_IR_COMPOSITES_COMMON_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

// Wraps a definition so that it sees f16 and bf16 operands as f32, and has its
// results rounded once, to the first operand's type. That must be a float.
Operator::Definition InComputeType(Operator::Definition define);

// A function of one float, computed as InComputeType says.
Operator FloatFunction(std::string_view name, Operator::Definition define,
                       std::vector<Parameter> parameters = {});

// Wraps a definition so that its first operand is cast to the attribute
// `dtype`, if that is given.
Operator::Definition AfterCast(Operator::Definition define);

// Registers `op`, which has several results, and under the name `first_only`
// the same operator with just the first of them.
void AddWithAndWithoutExtras(Registry& registry, Operator op,
                             std::string_view first_only);

// The first operand in its compute type, or an error if it is not a float.
absl::StatusOr<Var> WideOperand(const Call& call);

// The list `key` as axes of the first operand. As in PyTorch, a tensor of rank
// 0 accepts 0 and -1, which name nothing.
absl::StatusOr<std::vector<int>> OperandAxes(const Call& call,
                                             std::string_view key);

inline Var Unsqueeze(Var x, int axis) {
  return x.Op("unsqueeze", {}, {{"axis", axis}});
}

inline Var Transposed(Var x) { return x.Op("transpose"); }

// The parameter with which an operator asks that of its dots, and a dot that
// obeys it.
Parameter ReducedPrecision();
Var DotAlong(const Call& call, Var a, Var b, std::vector<Expr> axes);

// first, first + 1, ..., end - 1.
std::vector<int> AxisRange(int first, int end);

// How many elements a reduction of `shape` over `axes` combines.
Expr ReducedCount(const Shape& shape, const std::vector<int>& axes);

Shape WithoutAxes(const Shape& shape, const std::vector<int>& axes);

}  // namespace ferrite

#endif  // FERRITE_IR_COMPOSITES_COMMON_H_
