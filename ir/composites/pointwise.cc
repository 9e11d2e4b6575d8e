// Selection, comparison, logic and classification.

#include <limits>
#include <string_view>
#include <utility>

#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/operator.h"

namespace ferrite {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Var Truth(Var x) { return x.Cast(DType::kBool); }

Var Everywhere(Call& call, bool value) {
  return call.Op("full", {}, {{"shape", call[0].shape()}, {"value", value}});
}

Var Where(Call& call) { return Select(call[0], call[1], call[2]); }

Var MaskedFill(Call& call) {
  return Select(call[1], call[2].Cast(call[0].dtype()), call[0]);
}

Var Clamp(Call& call) {
  return call[0].Op("maximum", {call[1]}).Op("minimum", {call[2]});
}

Var Greater(Call& call) { return call[1].Op("lt", {call[0]}); }
Var GreaterEqual(Call& call) { return call[1].Op("le", {call[0]}); }

Var LogicalNot(Call& call) { return Truth(call[0]).Op("not"); }

Operator::Definition Logical(std::string_view op) {
  return [op](Call& call) {
    return call.Op(op, {Truth(call[0]), Truth(call[1])});
  };
}

Var IsNan(Call& call) { return call[0].Op("ne", {call[0]}); }

// In a type that has an infinity to compare it with.
Var Magnitude(Var x) { return x.Cast(ComputeType(x.dtype())).Op("abs"); }

Var IsInf(Call& call) {
  if (!IsFloat(call[0].dtype())) return Everywhere(call, false);
  return Magnitude(call[0]).Op("eq", {kInfinity});
}

Var IsFinite(Call& call) {
  if (!IsFloat(call[0].dtype())) return Everywhere(call, true);
  return Magnitude(call[0]) < kInfinity;
}

Var SignBit(Call& call) {
  const Var x = call[0];
  return (IsFloat(x.dtype()) ? call.Op("copysign", {1, x}) : x) < 0;
}

Var Sign(Call& call) {
  const Var x = call[0];
  if (x.dtype() == DType::kBool) return x;
  const Var positive = (x > 0).Cast(x.dtype());
  return positive - (x < 0).Cast(x.dtype());
}

}  // namespace

void AddPointwiseComposites(Registry& registry) {
  using enum Promotion;
  const auto add = [&](std::string_view name, int arity, Promotion promotion,
                       Operator::Definition define) {
    registry.AddComposite({name, arity, arity, promotion, std::move(define)});
  };
  add("where", 3, kSelect, Where);
  add("masked_fill", 3, kSeparate, MaskedFill);
  add("clamp", 3, kCommon, Clamp);
  add("gt", 2, kCommon, Greater);
  add("ge", 2, kCommon, GreaterEqual);
  add("logical_not", 1, kSeparate, LogicalNot);
  add("logical_and", 2, kSeparate, Logical("and"));
  add("logical_or", 2, kSeparate, Logical("or"));
  add("logical_xor", 2, kSeparate, Logical("xor"));
  add("isnan", 1, kSeparate, IsNan);
  add("isinf", 1, kSeparate, IsInf);
  add("isfinite", 1, kSeparate, IsFinite);
  add("signbit", 1, kSeparate, SignBit);
  add("sign", 1, kSeparate, Sign);
}

}  // namespace ferrite
