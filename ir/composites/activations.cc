#include <numbers>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/operator.h"

namespace ferrite {
namespace {

Var Relu(Call& call) { return call[0].Op("maximum", {0}); }

Var LeakyRelu(Call& call) {
  const Var x = call[0];
  const Var negative = x * call.Get<double>("slope");
  return Select(x > 0, x, negative);
}

Var Elu(Call& call) {
  const Var x = call[0];
  const double scale = call.Get<double>("scale");
  const Var positive = x * scale;
  const Var negative = (x * call.Get<double>("input_scale")).Op("expm1") *
                       (call.Get<double>("alpha") * scale);
  return Select(x > 0, positive, negative);
}

// In half the instructions that `erf` takes. The polynomial is a minimax fit of
// the logarithm of the normal distribution's tail, and falls on beyond 6. The
// result is within 8e-6, and within 3e-4 of itself from -3 on.
Var NarrowGelu(Call& call) {
  const Var x = call[0];
  const Var distance = x.Op("abs");
  Var power = distance.Op("fma", {-0.000357792072, 0.00626828196});
  for (const double coefficient :
       {-0.0499523282, -0.461532444, -1.15050292, -1.0})
    power = power.Op("fma", {distance, coefficient});
  const Var tail = power.Op("exp2");
  return x * Select(x > 0, 1 - tail, tail);
}

Var Gelu(Call& call) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Var x = call[0];
  if (!call.Get<bool>("approximate")) {
    const Var half = x * 0.5;
    return half * ((x * (sqrt2 / 2)).Op("erf") + 1);
  }
  // (1 + tanh(u)) / 2 is sigmoid(2 * u), which is cheaper and does not cancel
  // for a negative x. Here u = sqrt(2 / pi) * (x + 0.044715 * x^3).
  constexpr double kScale = 2 * sqrt2 * inv_sqrtpi;
  const Var factor = (x * x).Op("fma", {kScale * 0.044715, kScale});
  return x * (x * factor).Op("sigmoid");
}

absl::StatusOr<Results> AnyGelu(Call& call) {
  const bool is_narrow =
      ByteSize(call[0].dtype()) < 4 && !call.Get<bool>("approximate");
  return InComputeType(is_narrow ? NarrowGelu : Gelu)(call);
}

Var Softplus(Call& call) {
  const Var x = call[0];
  const double beta = call.Get<double>("beta");
  const Var scaled = x * beta;
  const Var smooth = scaled.Op("exp").Op("log1p") / beta;
  return Select(scaled > call.Get<double>("threshold"), x, smooth);
}

Var Silu(Call& call) { return call[0] * call[0].Op("sigmoid"); }

// tanh(log(1 + e)) is n / (n + 2), for n = e * (e + 2). From 20 on, that is 1.
Var Mish(Call& call) {
  const Var e = call[0].Op("minimum", {20}).Op("exp");
  const Var n = e * (e + 2);
  return call[0] * (n / (n + 2));
}

Var LogSigmoid(Call& call) {
  const Var x = call[0];
  const Var linear = x.Op("minimum", {0});
  return linear - (-x.Op("abs")).Op("exp").Op("log1p");
}

Var Ramp(Var x) { return (x + 3).Op("clamp", {0, 6}); }
Var HardSigmoid(Call& call) { return Ramp(call[0]) / 6; }
Var HardSwish(Call& call) { return call[0] * Ramp(call[0]) / 6; }

}  // namespace

void AddActivationComposites(Registry& registry) {
  using enum Parameter::Kind;
  registry.AddComposite({"relu", 1, 1, Promotion::kSeparate, Relu});
  registry.AddComposite(
      FloatFunction("leaky_relu", LeakyRelu, {{"slope", kNumber, 0.01}}));
  registry.AddComposite(FloatFunction("elu", Elu,
                                      {{"alpha", kNumber, 1.0},
                                       {"scale", kNumber, 1.0},
                                       {"input_scale", kNumber, 1.0}}));
  registry.AddComposite({"gelu",
                         1,
                         1,
                         Promotion::kFloat,
                         AnyGelu,
                         {{"approximate", kBool, false}}});
  registry.AddComposite(
      FloatFunction("softplus", Softplus,
                    {{"beta", kNumber, 1.0}, {"threshold", kNumber, 20.0}}));
  registry.AddComposite(FloatFunction("silu", Silu));
  registry.AddComposite(FloatFunction("mish", Mish));
  registry.AddComposite(FloatFunction("log_sigmoid", LogSigmoid));
  registry.AddComposite(FloatFunction("hardsigmoid", HardSigmoid));
  registry.AddComposite(FloatFunction("hardswish", HardSwish));
}

}  // namespace ferrite
