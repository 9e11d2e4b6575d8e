#include <functional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/promotion.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// What the attribute `axis` selects of the operand.
struct Axes {
  Attributes attributes() const { return {{"axes", AsList(list)}}; }

  std::vector<int> list;
  Expr count;  // of the elements that go into one result
};

// Gives results in which the reduced axes are kept.
using Reducer = std::function<absl::StatusOr<Results>(Call&, const Axes&)>;

// Deals with `axis` and `keepdim`.
Operator::Definition Reduction(Reducer reduce) {
  return [reduce = std::move(reduce)](Call& call) -> absl::StatusOr<Results> {
    const Shape shape = call[0].shape();
    FERRITE_ASSIGN_OR_RETURN(std::vector<int> axes, OperandAxes(call, "axis"));
    if (axes.empty()) axes = AxisRange(0, shape.size());
    FERRITE_ASSIGN_OR_RETURN(Results results,
                             reduce(call, {axes, ReducedCount(shape, axes)}));
    if (!call.Get<bool>("keepdim")) {
      for (Var& result : results.vars) {
        result = result.Reshape(WithoutAxes(shape, axes));
      }
    }
    return results;
  };
}

// Keeps one of the results of `reduce`.
Reducer Only(int result, Reducer reduce) {
  return [result, reduce = std::move(reduce)](
             Call& call, const Axes& axes) -> absl::StatusOr<Results> {
    FERRITE_ASSIGN_OR_RETURN(const Results results, reduce(call, axes));
    return results.vars[result];
  };
}

// `op` is a sum or a product, and `bool_op` the same on bool.
Reducer Accumulate(std::string_view op, std::string_view bool_op) {
  return [=](Call& call, const Axes& axes) {
    Var x = call[0];
    if (!IsFloat(x.dtype()) && !call.Has("dtype")) x = x.Cast(DType::kI64);
    return x.Op(x.dtype() == DType::kBool ? bool_op : op, {},
                axes.attributes());
  };
}

Reducer Quantify(std::string_view op) {
  return [op](Call& call, const Axes& axes) {
    return call[0].Cast(DType::kBool).Op(op, {}, axes.attributes());
  };
}

absl::Status RequireElements(Call& call, const Axes& axes) {
  const Shape shape = call[0].shape();
  for (const int axis : axes.list) {
    FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
        shape[axis] - 1, "the reduced axis ", axis, " must not be empty"));
  }
  return absl::OkStatus();
}

Reducer Extreme(std::string_view op) {
  return [op](Call& call, const Axes& axes) -> absl::StatusOr<Results> {
    FERRITE_RETURN_IF_ERROR(RequireElements(call, axes));
    return call[0].Op(op, {}, axes.attributes());
  };
}

Reducer ExtremeWithIndex(std::string_view op) {
  return [op](Call& call, const Axes& axes) -> absl::StatusOr<Results> {
    FERRITE_RETURN_IF_ERROR(RequireElements(call, axes));
    const DType dtype = call[0].dtype();
    const Var x = call[0].Cast(dtype == DType::kBool ? DType::kU8 : dtype);
    const auto [value, index] = call.PairOp(op, {x}, axes.attributes());
    return Results{value.Cast(dtype), index};
  };
}

Var Mean(Call& call, const Axes& axes) {
  return call[0].Op("reduce_sum", {}, axes.attributes()) / axes.count;
}

// max(count - correction, 0), exact for an integer correction.
Operand DegreesOfFreedom(Call& call, const Expr& count) {
  const Attribute& correction = call.attribute("correction");
  if (const auto* integer = std::get_if<Expr>(&correction)) {
    return Max(count - *integer, 0);
  }
  const Var all =
      call.Op("splat", {}, {{"value", count}, {"dtype", call[0].dtype()}});
  return (all - AsOperand(correction)).Op("maximum", {0});
}

Results VarMean(Call& call, const Axes& axes) {
  const auto [mean, squares] =
      call.PairOp("reduce_moments", {call[0]}, axes.attributes());
  return {squares / DegreesOfFreedom(call, axes.count), mean};
}

Results StdMean(Call& call, const Axes& axes) {
  Results results = VarMean(call, axes);
  results.vars[0] = results.vars[0].Op("sqrt");
  return results;
}

Var LogSumExp(Call& call, const Axes& axes) {
  const auto [max, sum] =
      call.PairOp("reduce_softmax", {call[0]}, axes.attributes());
  const Var finite = max.Op("isfinite");
  return Select(finite, max + sum.Op("log"), max);
}

}  // namespace

void AddReductionComposites(Registry& registry) {
  using enum Parameter::Kind;
  const Parameter axis = {"axis", kInts, std::vector<Expr>()};
  const Parameter keepdim = {"keepdim", kBool, false};
  const auto add = [&](std::string_view name, Reducer reduce) {
    registry.AddComposite({name,
                           1,
                           1,
                           Promotion::kSeparate,
                           Reduction(std::move(reduce)),
                           {axis, keepdim}});
  };
  add("any", Quantify("reduce_max"));
  add("all", Quantify("reduce_min"));
  add("max", Extreme("reduce_max"));
  add("min", Extreme("reduce_min"));
  add("max_with_index", ExtremeWithIndex("reduce_argmax"));
  add("min_with_index", ExtremeWithIndex("reduce_argmin"));
  add("argmax", Only(1, ExtremeWithIndex("reduce_argmax")));
  add("argmin", Only(1, ExtremeWithIndex("reduce_argmin")));

  const auto add_typed = [&](std::string_view name,
                             Operator::Definition define) {
    registry.AddComposite(
        {name,
         1,
         1,
         Promotion::kSeparate,
         AfterCast(std::move(define)),
         {axis, keepdim, Parameter::Optional("dtype", kType)}});
  };
  add_typed("sum", Reduction(Accumulate("reduce_sum", "reduce_max")));
  add_typed("prod", Reduction(Accumulate("reduce_product", "reduce_min")));
  add_typed("mean", InComputeType(Reduction(Mean)));

  const auto add_spread = [&](std::string_view name, Reducer reduce) {
    registry.AddComposite({name,
                           1,
                           1,
                           Promotion::kSeparate,
                           InComputeType(Reduction(std::move(reduce))),
                           {axis, keepdim, {"correction", kScalar, 1}}});
  };
  add_spread("var", Only(0, VarMean));
  add_spread("std", Only(0, StdMean));
  add_spread("var_mean", VarMean);
  add_spread("std_mean", StdMean);

  registry.AddComposite(
      FloatFunction("logsumexp", Reduction(LogSumExp), {axis, keepdim}));
}

}  // namespace ferrite
