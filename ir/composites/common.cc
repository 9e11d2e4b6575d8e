#include "ferrite/ir/composites/common.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {

Operator::Definition InComputeType(Operator::Definition define) {
  return [define = std::move(define)](Call& call) -> absl::StatusOr<Results> {
    const DType dtype = call[0].dtype();
    FERRITE_ASSIGN_OR_RETURN(call.operands()[0], WideOperand(call));
    for (int i = 1; i < call.operand_count(); ++i) {
      call.operands()[i] = call[i].Cast(ComputeType(call[i].dtype()));
    }
    FERRITE_RETURN_IF_ERROR(call.status());
    FERRITE_ASSIGN_OR_RETURN(Results results, define(call));
    for (Var& result : results.vars) result = result.Cast(dtype);
    return results;
  };
}

Operator FloatFunction(std::string_view name, Operator::Definition define,
                       std::vector<Parameter> parameters) {
  return {name,
          1,
          1,
          Promotion::kFloat,
          InComputeType(std::move(define)),
          std::move(parameters)};
}

Operator::Definition AfterCast(Operator::Definition define) {
  return [define = std::move(define)](Call& call) -> absl::StatusOr<Results> {
    if (call.Has("dtype")) {
      call.operands()[0] = call[0].Cast(call.Get<DType>("dtype"));
      FERRITE_RETURN_IF_ERROR(call.status());
    }
    return define(call);
  };
}

void AddWithAndWithoutExtras(Registry& registry, Operator op,
                             std::string_view first_only) {
  registry.AddComposite(op);
  op.name = first_only;
  op.define = [define = op.define](Call& call) -> absl::StatusOr<Results> {
    FERRITE_ASSIGN_OR_RETURN(const Results results, define(call));
    return results.vars[0];
  };
  registry.AddComposite(std::move(op));
}

absl::StatusOr<Var> WideOperand(const Call& call) {
  const DType dtype = call[0].dtype();
  if (!IsFloat(dtype)) return Invalid("needs a float, not ", dtype);
  const Var wide = call[0].Cast(ComputeType(dtype));
  FERRITE_RETURN_IF_ERROR(call.status());
  return wide;
}

absl::StatusOr<std::vector<int>> OperandAxes(const Call& call,
                                             std::string_view key) {
  const int rank = call[0].rank();
  FERRITE_ASSIGN_OR_RETURN(std::vector<int> axes,
                           call.GetAxes(key, std::max(rank, 1)));
  if (rank == 0) axes.clear();
  return axes;
}

Parameter ReducedPrecision() {
  return Parameter::Optional("reduced_precision", Parameter::Kind::kBool);
}

Var DotAlong(const Call& call, Var a, Var b, std::vector<Expr> axes) {
  const bool reduces =
      call.Has("reduced_precision") && call.Get<bool>("reduced_precision");
  return a.Op("dot", {b},
              {{"axes", std::move(axes)}, {"reduced_precision", reduces}});
}

std::vector<int> AxisRange(int first, int end) {
  std::vector<int> axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Expr ReducedCount(const Shape& shape, const std::vector<int>& axes) {
  Expr count = 1;
  for (const int axis : axes) count *= shape[axis];
  return count;
}

Shape WithoutAxes(const Shape& shape, const std::vector<int>& axes) {
  Shape rest;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) rest.push_back(shape[axis]);
  }
  return rest;
}

}  // namespace ferrite
