#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

// Scans `x`, which has at least one axis.
using Scanner = std::function<Results(Call&, Var x, int axis)>;

// As in PyTorch, a tensor of rank 0 has one axis of extent 1 here.
Operator::Definition AlongAxis(Scanner scan) {
  return [scan = std::move(scan)](Call& call) -> absl::StatusOr<Results> {
    const Shape shape = call[0].shape();
    const Var x = call[0].WithRank(1);
    FERRITE_ASSIGN_OR_RETURN(const int axis, call.GetAxis("axis", x.rank()));
    Results results = scan(call, x, axis);
    for (Var& result : results.vars) result = result.Reshape(shape);
    return results;
  };
}

Attributes Along(int axis, ScalarFunction combine) {
  return {{"axis", Expr(axis)}, {"combine", std::move(combine)}};
}

// A later run of finite factors can overflow by itself, but taken one at a time
// they would leave a zero as it is. So each run notes whether it is such a one.
Var FloatProducts(Call& call, Var x, int axis) {
  auto f = ScalarFunction::OfTwo(std::array{x.dtype(), DType::kBool});
  constexpr int kEarlier = 0, kLater = 2;
  const int product = f.Apply(Op::kMul, {kEarlier, kLater});
  const int is_zero = f.Apply(Op::kEq, {kEarlier, f.Constant(0.0, x.dtype())});
  const int is_false_nan =
      f.Apply(Op::kAnd, {f.Apply(Op::kNe, {product, product}), kLater + 1});
  f.results = {f.Apply(Op::kSelect, {f.Apply(Op::kAnd, {is_zero, is_false_nan}),
                                     kEarlier, product}),
               f.Apply(Op::kAnd, {kEarlier + 1, kLater + 1})};
  return call.PairOp("scan", {x, x.Op("isfinite")}, Along(axis, f)).first;
}

Scanner Accumulate(Op op, Op bool_op) {
  return [=](Call& call, Var x, int axis) {
    const DType dtype =
        IsFloat(x.dtype()) || call.Has("dtype") ? x.dtype() : DType::kI64;
    const Var wide = x.Cast(ComputeType(dtype));
    if (op == Op::kMul && IsFloat(dtype))
      return FloatProducts(call, wide, axis).Cast(dtype);
    const auto combine =
        ScalarFunction::Of(dtype == DType::kBool ? bool_op : op, wide.dtype());
    return wide.Op("scan", {}, Along(axis, combine)).Cast(dtype);
  };
}

// NaN beats every number, and a tie goes to the later position.
Scanner RunningExtreme(bool greatest) {
  return [=](Call& call, Var x, int axis) {
    const DType type =
        x.dtype() == DType::kBool ? DType::kU8 : ComputeType(x.dtype());
    auto f = ScalarFunction::OfTwo(std::array{type, DType::kI64});
    constexpr int kEarlier = 0, kLater = 2;
    int takes = f.Apply(Op::kLe, greatest ? std::vector{kEarlier, kLater}
                                          : std::vector{kLater, kEarlier});
    if (IsFloat(type))
      takes = f.Apply(Op::kOr, {takes, f.Apply(Op::kNe, {kLater, kLater})});
    for (const int i : {0, 1}) {
      f.results.push_back(
          f.Apply(Op::kSelect, {takes, kLater + i, kEarlier + i}));
    }
    const Var positions =
        call.Op("iota", {}, {{"shape", x.shape()}, {"axis", Expr(axis)}});
    const auto [value, index] =
        call.PairOp("scan", {x.Cast(type), positions}, Along(axis, f));
    return Results{value.Cast(x.dtype()), index};
  };
}

Results LogCumSumExp(Call& /*call*/, Var x, int axis) {
  const DType type = x.dtype();
  auto f = ScalarFunction::OfTwo({&type, 1});
  const int low = f.Apply(Op::kMin, {0, 1});
  const int high = f.Apply(Op::kMax, {0, 1});
  // Equal infinities have no difference.
  const int gap = f.Apply(Op::kSelect,
                          {f.Apply(Op::kEq, {low, high}), f.Constant(0.0, type),
                           f.Apply(Op::kSub, {low, high})});
  f.results = {f.Apply(
      Op::kAdd, {high, f.Apply(Op::kLog1p, {f.Apply(Op::kExp, {gap})})})};
  return x.Op("scan", {}, Along(axis, f));
}

// The elements of `x` where `chosen` holds, which it does once along `axis`.
// Unlike a slice, this fuses with what computes `x`.
Var Extract(Var x, Var chosen, int axis) {
  const Attributes axes = {{"axes", AsList({axis})}};
  const DType dtype = x.dtype();
  if (dtype == DType::kBool) return (x & chosen).Op("reduce_max", {}, axes);
  const Var bits = x.Op("bitcast", {}, {{"dtype", BitsType(dtype)}});
  return Select(chosen, bits, 0)
      .Op("reduce_sum", {}, axes)
      .Op("bitcast", {}, {{"dtype", dtype}});
}

absl::StatusOr<Results> Reduce(Call& call) {
  const Shape shape = call[0].shape();
  FERRITE_ASSIGN_OR_RETURN(const int axis, call.GetAxis("axis", shape.size()));
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      shape[axis] - 1, "the reduced axis ", axis, " must not be empty"));
  Results results =
      call.TupleOp("scan", call.operands(),
                   Along(axis, call.Get<ScalarFunction>("combine")));
  const Var is_last =
      call.Op("iota", {}, {{"shape", shape}, {"axis", Expr(axis)}})
          .Op("eq", {shape[axis] - 1});
  for (Var& result : results.vars) {
    result = Extract(result, is_last, axis);
    if (!call.Get<bool>("keepdim"))
      result = result.Reshape(WithoutAxes(shape, {axis}));
  }
  return results;
}

}  // namespace

void AddScanComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter axis = {"axis", kInt, -1};
  const Parameter dtype = Parameter::Optional("dtype", kType);
  registry.AddComposite({"cumsum",
                         1,
                         1,
                         kSeparate,
                         AfterCast(AlongAxis(Accumulate(Op::kAdd, Op::kOr))),
                         {axis, dtype}});
  registry.AddComposite({"cumprod",
                         1,
                         1,
                         kSeparate,
                         AfterCast(AlongAxis(Accumulate(Op::kMul, Op::kAnd))),
                         {axis, dtype}});
  registry.AddComposite({"cummax",
                         1,
                         1,
                         kSeparate,
                         AlongAxis(RunningExtreme(/*greatest=*/true)),
                         {axis}});
  registry.AddComposite({"cummin",
                         1,
                         1,
                         kSeparate,
                         AlongAxis(RunningExtreme(/*greatest=*/false)),
                         {axis}});
  registry.AddComposite(
      FloatFunction("logcumsumexp", AlongAxis(LogCumSumExp), {axis}));
  registry.AddComposite(
      {"reduce",
       1,
       kMaxCombinedValues,
       kSeparate,
       Reduce,
       {{"axis", kInt}, {"combine", kCombiner}, {"keepdim", kBool, false}}});
}

}  // namespace ferrite
