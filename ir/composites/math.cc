// Powers, divisions of floats, and the elementary functions that follow from
// the primitive ones to within a few units in the last place.

#include <cstdint>
#include <numbers>
#include <optional>
#include <variant>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/promotion.h"

namespace ferrite {
namespace {

// From here on, adding 1 to x changes no digit of its logarithm even in f64;
// and x * x does not yet overflow in f32.
constexpr double kLarge = 0x1p52;

Var Square(Call& call) {
  const Var x = call[0];
  const Var number = x.dtype() == DType::kBool ? x.Cast(DType::kI64) : x;
  return number * number;
}

Var Reciprocal(Call& call) { return 1 / call[0]; }

Var Ones(Call& call, const TensorType& type) {
  return call.Op("full", {},
                 {{"shape", type.shape}, {"value", 1}, {"dtype", type.dtype}});
}

// By repeated squaring. Precondition: `exponent` is positive.
Var PositivePower(Var x, int64_t exponent) {
  if (exponent == 1) return x;
  const Var half = PositivePower(x, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * x;
}

Var FloatPower(Call& call, Var x, double exponent) {
  if (exponent == 0) return Ones(call, x.type());
  if (exponent == 0.5) return x.Op("sqrt");
  if (exponent == -0.5) return x.Op("rsqrt");
  if (exponent == 1 || exponent == 2 || exponent == 3) {
    return PositivePower(x, exponent);
  }
  if (exponent == -1 || exponent == -2) return 1 / PositivePower(x, -exponent);
  const Var splat = call.Op(
      "splat", {},
      {{"value", exponent}, {"dtype", x.dtype()}, {"shape", x.shape()}});
  return x.Op("pow", {splat});
}

absl::StatusOr<Results> ScalarPow(Call& call) {
  const Operand exponent = AsOperand(call.attribute("exponent"));
  const Var x = call[0].Cast(TypeBeside(call[0].dtype(), exponent));
  if (const auto* number = std::get_if<double>(&exponent)) {
    return FloatPower(call, x, *number);
  }
  const auto* size = std::get_if<Expr>(&exponent);
  const std::optional<int64_t> power =
      size ? size->AsConstant() : std::get<bool>(exponent);
  if (!power) return Invalid("the exponent must be a constant");
  if (IsFloat(x.dtype())) return FloatPower(call, x, *power);
  if (*power < 0) return Invalid("an integer has no negative power");
  return *power == 0 ? Ones(call, x.type()) : PositivePower(x, *power);
}

// Multiplies together the squares that the exponent's bits select.
absl::StatusOr<Results> IntegerPow(Call& call) {
  const Var base = call[0];
  const Var exponent = call[1];
  if (!IsInteger(base.dtype())) return Invalid("not defined on ", base.dtype());
  Var square = base;
  Var power = Select((exponent & 1).Cast(DType::kBool), base, 1);
  for (int bit = 1; bit < 8 * ByteSize(base.dtype()); ++bit) {
    square = square * square;
    const Var is_set = (exponent & static_cast<int64_t>(uint64_t{1} << bit))
                           .Cast(DType::kBool);
    power = Select(is_set, power * square, power);
  }
  // For 1 and -1 the bits of a negative exponent give the right answer too.
  const Var negative = exponent < 0;
  return Select(negative & base.Op("abs").Op("ne", {1}), 0, power);
}

// Where `remainder`, which has the dividend's sign, lacks the divisor's.
Var HasWrongSign(Var remainder, Var divisor) {
  const Var differs = (remainder < 0).Op("ne", {divisor < 0});
  return differs & remainder.Op("ne", {0});
}

Var FloatMod(Call& call) {
  const Var divisor = call[1];
  const Var remainder = call[0].Op("fmod", {divisor});
  const Var wrong = HasWrongSign(remainder, divisor);
  return Select(wrong, remainder + divisor, remainder);
}

// Python's method. floor(a / b) would be one too large whenever the quotient
// rounds up to an integer, as 1.0 / 0.1 does.
Var FloatFloorDiv(Call& call) {
  const Var a = call[0];
  const Var b = call[1];
  const Var quotient = a / b;
  const Var remainder = a.Op("fmod", {b});
  const Var truncated = (a - remainder) / b;
  const Var wrong = HasWrongSign(remainder, b);
  const Var near = Select(wrong, truncated - 1, truncated);
  const Var below = near.Op("floor");
  const Var round_up = (near - below) > 0.5;
  const Var whole = Select(round_up, below + 1, below);
  const Var zero = call.Op("copysign", {0, quotient});
  const Var floored = Select(near.Op("eq", {0}), zero, whole);
  return Select(b.Op("eq", {0}), quotient, floored);
}

Var FloatTruncDiv(Call& call) { return (call[0] / call[1]).Op("trunc"); }

// Scaled by the larger leg, so that no square overflows or underflows.
Var Hypot(Call& call) {
  const Var a = call[0].Op("abs");
  const Var b = call[1].Op("abs");
  const Var large = a.Op("maximum", {b});
  const Var ratio = a.Op("minimum", {b}) / large;
  const Var length = large * ratio.Op("fma", {ratio, 1}).Op("sqrt");
  const Var is_infinite = a.Op("isinf");
  const Var finite = Select(large.Op("eq", {0}), large, length);
  return Select(is_infinite | b.Op("isinf"), HUGE_VAL, finite);
}

Var Log10(Call& call) { return call[0].Op("log") * std::numbers::log10e; }

Var Tan(Call& call) {
  const Var sine = call[0].Op("sin");
  return sine / call[0].Op("cos");
}

// sqrt(1 - x * x), without cancellation near 1 and -1.
Var OtherLeg(Var x) {
  const Var below = 1 - x;
  return (below * (x + 1)).Op("sqrt");
}

Var Asin(Call& call) { return call[0].Op("atan2", {OtherLeg(call[0])}); }
Var Acos(Call& call) { return OtherLeg(call[0]).Op("atan2", {call[0]}); }
Var Atan(Call& call) { return call[0].Op("atan2", {1}); }

// exp(x) / 2, which is finite a little beyond where exp(x) overflows.
Var HalfExp(Var x) {
  const Var root = (x * 0.5).Op("exp");
  return root * 0.5 * root;
}

Var Sinh(Call& call) {
  const Var a = call[0].Op("abs");
  const Var t = a.Op("expm1");
  const Var small = (t + t / (t + 1)) * 0.5;
  const Var large = HalfExp(a);
  return Select(a > 20, large, small).Op("copysign", {call[0]});
}

Var Cosh(Call& call) {
  const Var half = HalfExp(call[0].Op("abs"));
  return half + 0.25 / half;
}

// log(1 + t), where 1 + t is about 2 * x for a large x and may overflow.
Var LogOfSum(Var t, Var x) {
  const Var large = x > kLarge;
  const Var log = Select(large, x, t).Op("log1p");
  return Select(large, log + std::numbers::ln2, log);
}

Var Asinh(Call& call) {
  const Var a = call[0].Op("abs");
  const Var square = a * a;
  const Var t = a + square / ((square + 1).Op("sqrt") + 1);
  return LogOfSum(t, a).Op("copysign", {call[0]});
}

Var Acosh(Call& call) {
  const Var x = call[0];
  const Var t = x - 1;
  const Var root = t.Op("sqrt");
  return LogOfSum(t + root * (x + 1).Op("sqrt"), x);
}

Var Atanh(Call& call) {
  const Var a = call[0].Op("abs");
  const Var ratio = a / (1 - a);
  return ((ratio * 2).Op("log1p") * 0.5).Op("copysign", {call[0]});
}

}  // namespace

void AddMathComposites(Registry& registry) {
  using enum Promotion;
  registry.AddComposite({"square", 1, 1, kSeparate, Square});
  registry.AddComposite({"reciprocal", 1, 1, kFloat, Reciprocal});
  registry.AddComposite({"scalar_pow",
                         1,
                         1,
                         kSeparate,
                         ScalarPow,
                         {{"exponent", Parameter::kScalar}}});
  registry.AddComposite({"integer_pow", 2, 2, kCommon, IntegerPow});
  registry.AddComposite({"float_mod", 2, 2, kFloat, InComputeType(FloatMod)});
  registry.AddComposite(
      {"float_floor_div", 2, 2, kFloat, InComputeType(FloatFloorDiv)});
  registry.AddComposite({"float_trunc_div", 2, 2, kFloat, FloatTruncDiv});
  registry.AddComposite({"hypot", 2, 2, kFloat, InComputeType(Hypot)});
  registry.AddComposite(FloatFunction("log10", Log10));
  registry.AddComposite(FloatFunction("tan", Tan));
  registry.AddComposite(FloatFunction("asin", Asin));
  registry.AddComposite(FloatFunction("acos", Acos));
  registry.AddComposite(FloatFunction("atan", Atan));
  registry.AddComposite(FloatFunction("sinh", Sinh));
  registry.AddComposite(FloatFunction("cosh", Cosh));
  registry.AddComposite(FloatFunction("asinh", Asinh));
  registry.AddComposite(FloatFunction("acosh", Acosh));
  registry.AddComposite(FloatFunction("atanh", Atanh));
}

}  // namespace ferrite
