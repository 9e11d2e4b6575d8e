#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/testing/random_steps.h"
#include "ferrite/ir/testing/sketch.h"

namespace ferrite {
namespace {

std::vector<Expr> PickAxes(Sketch& s, Value x) {
  if (s.rank(x) > 0 && s.Chance(35)) return {s.rank(x) - 1};
  std::vector<Expr> axes;
  for (int axis = 0; axis < s.rank(x); ++axis) {
    if (s.Chance(45)) axes.push_back(axis);
  }
  if (s.rank(x) > 0 && axes.empty()) axes.push_back(0);
  return axes;
}

// Keeps some of `results`, and returns one.
Value KeepSome(Sketch& s, std::span<const Value> results) {
  const Value chosen = s.Pick(results);
  for (const Value result : results) {
    if (result != chosen && s.Chance(60)) s.Keep(result);
  }
  return chosen;
}

// Factors whose long products neither vanish nor overflow.
Value TameFactors(Sketch& s, Value x) {
  if (IsInteger(s.dtype(x))) return s.Call("or", {x, Expr(1)});
  const Value small =
      s.Call("clamp", {s.Call("mul", {x, 0x1p-9}), -0.01, 0.01});
  return s.Call("copysign", {s.Call("add", {small, 1.0}), x});
}

Value ReduceOver(Sketch& s, Value x, const std::vector<Expr>& axes) {
  const CombinerInfo info =
      s.Chance(25) ? Info(Combiner::kSum) : s.Pick(AllCombiners());
  x = s.Coerce(x, info.domain);
  if (info.combiner == Combiner::kProduct) x = TameFactors(s, x);
  return KeepSome(s, s.Apply(info.name, {x}, {{"axes", axes}}));
}

Value Reduce(Sketch& s, Value x) { return ReduceOver(s, x, PickAxes(s, x)); }

// Each round takes a statistic of the rows and broadcasts it back over them.
Value Normalise(Sketch& s, Value x) {
  const std::vector<Expr> axes = PickAxes(s, x);
  for (int rounds = s.Pick({1, 1, 2, 3}); rounds > 0; --rounds) {
    const Value statistic = ReduceOver(s, x, axes);
    if (s.Chance(30)) s.Keep(statistic);
    x = Blend(s, x, statistic);
  }
  return x;
}

Value Summarise(Sketch& s, Value x) {
  const char* op = s.Pick({"sum", "mean", "var_mean", "std", "logsumexp"});
  if (s.Chance(40) && s.Least(Product(s.shape(x))) > 0) {
    op = s.Pick({"max", "argmin", "max_with_index", "any", "all"});
    x = s.Coerce(x, Domain::kNumber);
  } else {
    x = s.Coerce(x, Domain::kFloat);
  }
  const std::vector<Expr> axes = PickAxes(s, x);
  const bool keepdim = s.Chance(40);
  return KeepSome(s, s.Apply(op, {x}, {{"axis", axes}, {"keepdim", keepdim}}));
}

Value Softmax(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  x = s.Coerce(x, Domain::kFloat);
  const Expr axis = s.Chance(50) ? -1 : s.Between(0, s.rank(x) - 1);
  return s.Call(s.Pick({"softmax", "log_softmax"}), {x}, {{"axis", axis}});
}

Value Norm(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  x = s.Coerce(x, Domain::kFloat);
  const Shape shape = s.shape(x);
  if (s.rank(x) >= 2 && ExactDiv(shape[1], 2) && s.Chance(50)) {
    const Value weight = s.Input({s.dtype(x), {shape[1]}});
    return s.Call("group_norm", {x, weight}, {{"groups", Expr(2)}});
  }
  const int64_t axis = s.Chance(70) ? s.rank(x) - 1 : s.rank(x) / 2;
  const Value weight =
      s.Input({s.dtype(x), Shape(shape.begin() + axis, shape.end())});
  const char* op = s.Pick({"layer_norm_with_stats", "rms_norm_with_stats"});
  const std::vector<Value> results =
      s.Apply(op, {x, weight}, {{"axis", Expr(axis)}, {"eps", 0.01}});
  if (s.Chance(30)) s.Keep(results.back());
  return results[0];
}

Value CrossEntropy(Sketch& s, Value x) {
  const Shape shape = s.shape(x);
  if (s.rank(x) != 2 || s.Least(shape[1]) == 0) return x;
  x = s.Coerce(x, Domain::kFloat);
  const Value target = s.IndexInput({DType::kI64, {shape[0]}}, 0, shape[1] - 1);
  return s.Call("cross_entropy", {x, target},
                {{"reduction", Expr(s.Between(0, 2))},
                 {"ignore_index", Expr(s.Pick({-100, 1}))}});
}

// Composes the maps h -> a * h + b, which is exact on integers and does not
// commute.
ScalarFunction Affine(DType type) {
  auto f = ScalarFunction::OfTwo(std::array{type, type});
  f.results = {
      f.Apply(PointwiseOp::kMul, {0, 2}),
      f.Apply(PointwiseOp::kAdd, {f.Apply(PointwiseOp::kMul, {1, 2}), 3})};
  return f;
}

Value Scan(Sketch& s, Value x) {
  if (s.rank(x) == 0) return x;
  const int64_t axis =
      s.Chance(50) ? s.rank(x) - 1 : s.Between(0, s.rank(x) - 1);
  if (s.Chance(65)) {
    const char* op = s.Pick({"cumsum", "cumsum", "cummax", "cummin"});
    return KeepSome(s, s.Apply(op, {x}, {{"axis", Expr(axis)}}));
  }
  x = s.Coerce(x, Domain::kInteger);
  const bool reduces = s.Chance(40) && s.Least(s.shape(x)[axis]) > 0;
  return KeepSome(
      s, s.Apply(reduces ? "reduce" : "scan", {TameFactors(s, x), x},
                 {{"axis", Expr(axis)}, {"combine", Affine(s.dtype(x))}}));
}

// Statistics of both the rows and the columns of a matrix.
Value BothWays(Sketch& s, Value x) {
  if (s.rank(x) < 2) return x;
  const Shape shape = s.shape(x);
  x = s.Call("reshape", {x},
             {{"shape", Shape{Product(std::span(shape).first(shape.size() - 1)),
                              shape.back()}}});
  const Value of_rows = ReduceOver(s, x, {1});
  if (s.Chance(50)) x = Blend(s, x, of_rows);
  s.Keep(s.Chance(50) ? x : of_rows);
  return ReduceOver(s, x, {0});
}

// A statistic of each row, and then one of each group within a row.
Value InGroups(Sketch& s, Value /*x*/) {
  const int64_t groups = s.Pick({2, 3, 9});
  const int64_t group = s.Pick({4, 8, 32, 64, 128});
  const Expr rows = s.PickExtent(1024 / group);
  Value x = s.Input({s.PickType(), {rows, groups * group}});
  x = Blend(s, x, ReduceOver(s, x, {1}));
  x = s.Call("reshape", {x}, {{"shape", Shape{rows, groups, group}}});
  const Value of_groups = ReduceOver(s, x, {2});
  if (s.Chance(50)) s.Keep(of_groups);
  return s.Chance(70) ? Blend(s, x, of_groups) : of_groups;
}

}  // namespace

RandomStep PickReductionStep(Sketch& sketch) {
  return sketch.Pick({Reduce, Reduce, Reduce, Normalise, Normalise, Normalise,
                      Summarise, Summarise, Softmax, Norm, CrossEntropy, Scan,
                      Scan, Scan, BothWays, BothWays, InGroups});
}

}  // namespace ferrite
