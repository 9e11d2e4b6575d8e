// Reductions and running sums.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// Reduces the listed axes, which may be none, to extent 1.
using Reducer = Var (*)(Var x, const std::vector<int>& axes);

Var ByPrimitive(std::string_view op, Var x, const std::vector<int>& axes) {
  return axes.empty() ? x : x.Op(op, {}, {{"axes", AsSizes(axes)}});
}

Var ByComposite(std::string_view op, Var x, const std::vector<int>& axes) {
  return axes.empty()
             ? x
             : x.Op(op, {}, {{"axis", AsSizes(axes)}, {"keepdim", true}});
}

// `x` as floats with room for the steps of a formula.
Var AsFloat(Var x) {
  return IsFloat(x.dtype()) ? x.Widen() : x.Cast(DType::kF64);
}

Var Sum(Var x, const std::vector<int>& axes) {
  return ByPrimitive("reduce_sum", x, axes);
}
Var Prod(Var x, const std::vector<int>& axes) {
  return ByPrimitive("reduce_product", x, axes);
}
Var Greatest(Var x, const std::vector<int>& axes) {
  return ByPrimitive("reduce_max", x, axes);
}
Var Least(Var x, const std::vector<int>& axes) {
  return ByPrimitive("reduce_min", x, axes);
}
Var Mean(Var x, const std::vector<int>& axes) {
  return ByComposite("mean", AsFloat(x), axes);
}
Var LogSumExp(Var x, const std::vector<int>& axes) {
  return ByComposite("logsumexp", AsFloat(x), axes);
}
Var LogSum(Var x, const std::vector<int>& axes) {
  return Sum(AsFloat(x), axes).Op("log");
}
Var SumSquare(Var x, const std::vector<int>& axes) { return Sum(x * x, axes); }
Var L1(Var x, const std::vector<int>& axes) { return Sum(x.Op("abs"), axes); }
Var L2(Var x, const std::vector<int>& axes) {
  return SumSquare(AsFloat(x), axes).Op("sqrt");
}

// The axes are an input from the opset `axes_since` on.
Operator::Translation Reduce(Reducer reduce, int64_t axes_since = 18) {
  return [=](Call& call) -> absl::StatusOr<Results> {
    const Var x = call[0];
    FERRITE_ASSIGN_OR_RETURN(const auto given,
                             call.AttributeOrInput("axes", 1, axes_since));
    FERRITE_ASSIGN_OR_RETURN(
        std::vector<int> axes,
        Axes(given.value_or(std::vector<int64_t>()), x.rank()));
    if (!call.Flag("noop_with_empty_axes") && axes.empty()) {
      axes = AxesFrom(0, x.rank());
    }
    const Var result = reduce(x, axes).Cast(x.dtype());
    if (call.Flag("keepdims", true)) return result;
    Shape kept;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (std::ranges::count(axes, axis) == 0) kept.push_back(x.dim(axis));
    }
    return result.Reshape(kept);
  };
}

Var Flip(Var x, int axis) { return x.Op("flip", {}, {{"axis", axis}}); }

Operator::Translation Position(std::string_view op) {
  return [op](Call& call) -> absl::StatusOr<Results> {
    const Var x = call[0];
    FERRITE_ASSIGN_OR_RETURN(const int axis,
                             Axis(call.Int("axis", 0), x.rank()));
    const Attributes attributes = {{"axis", axis},
                                   {"keepdim", call.Flag("keepdims", true)}};
    if (!call.Flag("select_last_index")) return x.Op(op, {}, attributes);
    return x.dim(axis) - 1 - Flip(x, axis).Op(op, {}, attributes);
  };
}

Operator::Translation Running(std::string_view op, int identity) {
  return [=](Call& call) -> absl::StatusOr<Results> {
    Var x = call[0];
    FERRITE_ASSIGN_OR_RETURN(const int64_t given, call.Integer(1));
    FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(given, x.rank()));
    const bool reverse = call.Flag("reverse");
    if (reverse) x = Flip(x, axis);
    if (call.Flag("exclusive")) x = x.Pad(axis, 1, -1, identity);
    x = x.Op(op, {}, {{"axis", axis}, {"dtype", x.dtype()}});
    return reverse ? Flip(x, axis) : x;
  };
}

Var LogCumSumExp(Call& call) {
  return call[0].Op("logcumsumexp", {}, {{"axis", call.Int("axis", 0)}});
}

}  // namespace

Operators ReductionOperators() {
  return {
      {"ArgMax", 1, "n", Position("argmax")},
      {"ArgMin", 1, "n", Position("argmin")},
      {"CumProd", 26, "ni", Running("cumprod", 1)},
      {"CumSum", 11, "ni", Running("cumsum", 0)},
      {"LogCumSumExp", 29, "f", LogCumSumExp},
      {"ReduceL1", 1, "n|i", Reduce(L1)},
      {"ReduceL2", 1, "n|i", Reduce(L2)},
      {"ReduceLogSum", 1, "n|i", Reduce(LogSum)},
      {"ReduceLogSumExp", 1, "n|i", Reduce(LogSumExp)},
      {"ReduceMax", 1, "t|i", Reduce(Greatest)},
      {"ReduceMean", 1, "n|i", Reduce(Mean)},
      {"ReduceMin", 1, "t|i", Reduce(Least)},
      {"ReduceProd", 1, "n|i", Reduce(Prod)},
      {"ReduceSum", 1, "n|i", Reduce(Sum, 13)},
      {"ReduceSumSquare", 1, "n|i", Reduce(SumSquare)},
  };
}

}  // namespace ferrite::onnx
