#include "ferrite/frontends/onnx/operators/activation.h"

#include <cmath>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"

namespace ferrite::onnx {
namespace {

struct Kind {
  std::string_view name;
  int parameters;
  Activation usual;
};

// clang-format off
constexpr Kind kKinds[] = {
    {"Affine", 2, {[](Var x, double a, double b) { return x * a + b; }, 1, 0}},
    {"Clip", 2, {[](Var x, double a, double b) { return x.Op("clamp", {a, b}); }, -HUGE_VAL, HUGE_VAL}},
    {"Elu", 1, {[](Var x, double a, double) { return x.Op("elu", {}, {{"alpha", a}}); }, 1, 0}},
    {"HardSigmoid", 2, {[](Var x, double a, double b) { return (x * a + b).Op("clamp", {0, 1}); }, 0.2, 0.5}},
    {"HardSwish", 0, {[](Var x, double, double) { return x.Op("hardswish"); }, 0, 0}},
    {"LeakyRelu", 1, {[](Var x, double a, double) { return x.Op("leaky_relu", {}, {{"slope", a}}); }, 0.01, 0}},
    {"Relu", 0, {[](Var x, double, double) { return x.Op("relu"); }, 0, 0}},
    {"ScaledTanh", 2, {[](Var x, double a, double b) { return (x * b).Op("tanh") * a; }, 1, 1}},
    {"Selu", 2, {[](Var x, double a, double b) { return x.Op("elu", {}, {{"alpha", a}, {"scale", b}}); }, 1.67326319, 1.05070102}},
    {"Sigmoid", 0, {[](Var x, double, double) { return x.Op("sigmoid"); }, 0, 0}},
    {"Softplus", 0, {[](Var x, double, double) { return x.Op("softplus"); }, 0, 0}},
    {"Softsign", 0, {[](Var x, double, double) { return x / (x.Op("abs") + 1); }, 0, 0}},
    {"Tanh", 0, {[](Var x, double, double) { return x.Op("tanh"); }, 0, 0}},
    {"ThresholdedRelu", 1, {[](Var x, double a, double) { return Select(x > a, x, 0); }, 1, 0}},
};
// clang-format on

void Consume(std::span<const double>& list, double& value) {
  if (list.empty()) return;
  value = list.front();
  list = list.subspan(1);
}

}  // namespace

absl::StatusOr<Activation> Activation::Named(std::string_view name,
                                             std::span<const double>& alphas,
                                             std::span<const double>& betas) {
  for (const Kind& kind : kKinds) {
    if (!absl::EqualsIgnoreCase(kind.name, name)) continue;
    Activation activation = kind.usual;
    if (kind.parameters > 0) Consume(alphas, activation.alpha);
    if (kind.parameters > 1) Consume(betas, activation.beta);
    return activation;
  }
  return Unsupported("the activation ", Quote(name), " is not supported");
}

}  // namespace ferrite::onnx
