// Arithmetic, logic and activations.

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/broadcasting.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::onnx {
namespace {

// Ferrite's operator `op`, on all the inputs.
Operator::Translation Same(std::string_view op) {
  return [op](Call& call) {
    std::vector<Operand> operands;
    for (int i = 0; call.Has(i); ++i) operands.emplace_back(call[i]);
    return call.tracer().Apply(op, operands)[0];
  };
}

Operator::Translation Variadic(std::string_view op) {
  return [op](Call& call) {
    Var result = call[0];
    for (int i = 1; i < call.input_count(); ++i) {
      result = result.Op(op, {call[i]});
    }
    return result;
  };
}

Var Mean(Call& call) {
  Var sum = call[0].Widen();
  for (int i = 1; i < call.input_count(); ++i) sum = sum + call[i].Widen();
  return (sum / call.input_count()).Cast(call[0].dtype());
}

Var Div(Call& call) {
  return call[0].Op(IsFloat(call[0].dtype()) ? "div" : "trunc_div", {call[1]});
}

Var Remainder(Call& call) {
  if (call.Flag("fmod")) return call[0].Op("fmod", {call[1]});
  const Var remainder = call[0].Op("mod", {call[1]});
  // Unlike PyTorch, ONNX gives even a zero the sign of the divisor.
  return IsFloat(remainder.dtype()) ? remainder.Op("copysign", {call[1]})
                                    : remainder;
}

// The result has the type of the base, whatever the exponent's.
absl::StatusOr<Results> Pow(Call& call) {
  const Var base = call[0], exponent = call[1];
  const DType dtype = base.dtype();
  const auto* constant =
      std::get_if<std::shared_ptr<const Tensor>>(call.tracer().Find(exponent));
  if (IsFloat(dtype) && constant != nullptr && (*constant)->size() == 1 &&
      exponent.rank() <= base.rank()) {
    FERRITE_ASSIGN_OR_RETURN(const double literal, call.Number(1));
    return base.Op("pow", {literal});
  }
  if (exponent.dtype() == dtype) return base.Op("pow", {exponent});
  const DType wide =
      IsFloat(dtype) || IsFloat(exponent.dtype()) ? DType::kF64 : DType::kI64;
  return base.Cast(wide).Op("pow", {exponent.Cast(wide)}).Cast(dtype);
}

Var Sign(Call& call) {
  return Select(call[0].Op("isnan"), call[0], call[0].Op("sign"));
}

absl::StatusOr<Results> BitShift(Call& call) {
  if (call.Find<std::string>("direction") == nullptr) {
    return Invalid("the attribute 'direction' is missing");
  }
  const bool left = call.Choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return call[0].Op(left ? "shift_left" : "shift_right", {call[1]});
}

Var IsInf(Call& call) {
  const Var x = call[0].Widen();
  const bool negative = call.Flag("detect_negative", true);
  const bool positive = call.Flag("detect_positive", true);
  if (negative && positive) return x.Op("isinf");
  if (negative || positive) {
    return x.Op("eq", {positive ? HUGE_VAL : -HUGE_VAL});
  }
  return call.tracer().Full(false, DType::kBool, x.shape());
}

Var Clip(Call& call) {
  Var x = call[0];
  if (call.Has(1)) x = x.Op("maximum", {call[1].Reshape({})});
  return call.Has(2) ? x.Op("minimum", {call[2].Reshape({})}) : x;
}

Var LeakyRelu(Call& call) {
  return call[0].Op("leaky_relu", {}, {{"slope", call.Float("alpha", 0.01)}});
}

Var PRelu(Call& call) {
  const Var x = call[0];
  return Select(x < 0, x * call[1].Broadcast(x.shape()), x);
}

Var ThresholdedRelu(Call& call) {
  return Select(call[0] > call.Float("alpha", 1), call[0], 0);
}

Var Elu(Call& call) {
  return call[0].Op("elu", {}, {{"alpha", call.Float("alpha", 1)}});
}

Var Selu(Call& call) {
  return call[0].Op("elu", {},
                    {{"alpha", call.Float("alpha", 1.67326319)},
                     {"scale", call.Float("gamma", 1.05070102)}});
}

Var Celu(Call& call) {
  const double alpha = call.Float("alpha", 1);
  return call[0].Op("elu", {}, {{"alpha", alpha}, {"input_scale", 1 / alpha}});
}

Var Gelu(Call& call) {
  return call[0].Op("gelu", {},
                    {{"approximate",
                      call.Choice("approximate", {"none", "tanh"}) == "tanh"}});
}

Var HardSigmoid(Call& call) {
  return (call[0] * call.Float("alpha", 0.2) + call.Float("beta", 0.5))
      .Op("clamp", {0, 1});
}

Var HardSwish(Call& call) {
  const Var ramp = (call[0] * (1.0 / 6) + 0.5).Op("clamp", {0, 1});
  return call[0] * ramp;
}

Var Swish(Call& call) {
  return call[0] * (call[0] * call.Float("alpha", 1)).Op("sigmoid");
}

Operator::Translation Gated(Var (*activation)(Call&)) {
  return [activation](Call& call) {
    Call gate = call.With({call[0].Widen()});
    return (activation(gate) * call[1].Widen()).Cast(call[0].dtype());
  };
}

// Beyond this threshold, the function is x even in f64.
Var Softplus(Call& call) {
  return call[0].Op("softplus", {}, {{"threshold", 40.0}});
}

Var Softsign(Call& call) { return call[0] / (call[0].Op("abs") + 1); }

Var Shrink(Call& call) {
  const Var x = call[0];
  const double bias = call.Float("bias", 0), bound = call.Float("lambd", 0.5);
  return Select(x < -bound, x + bias, Select(x > bound, x - bias, 0));
}

}  // namespace

Operators PointwiseOperators() {
  Operators all = {
      {"Abs", 6, "n", Same("abs")},
      {"Acos", 7, "f", Same("acos")},
      {"Acosh", 9, "f", Same("acosh")},
      {"Add", 7, "NN", Same("add")},
      {"And", 7, "bb", Same("and")},
      {"Asin", 7, "f", Same("asin")},
      {"Asinh", 9, "f", Same("asinh")},
      {"Atan", 7, "f", Same("atan")},
      {"Atanh", 9, "f", Same("atanh")},
      {"BitShift", 11, "II", BitShift},
      {"BitwiseAnd", 18, "II", Same("and")},
      {"BitwiseNot", 18, "i", Same("not")},
      {"BitwiseOr", 18, "II", Same("or")},
      {"BitwiseXor", 18, "II", Same("xor")},
      {"Ceil", 6, "f", Same("ceil")},
      {"Celu", 12, "f", Celu},
      {"Clip", 11, "N|NN", Clip},
      {"Cos", 7, "f", Same("cos")},
      {"Cosh", 9, "f", Same("cosh")},
      {"Div", 7, "NN", Div},
      {"Elu", 6, "f", Elu},
      {"Equal", 7, "TT", Same("eq")},
      {"Erf", 9, "f", Same("erf")},
      {"Exp", 6, "f", Same("exp")},
      {"Expm1", 29, "f", Same("expm1")},
      {"Floor", 6, "f", Same("floor")},
      {"GeGLU", 29, "FF", Gated(Gelu)},
      {"Gelu", 20, "f", Gelu},
      {"Greater", 7, "NN", Same("gt")},
      {"GreaterOrEqual", 12, "NN", Same("ge")},
      {"HardSigmoid", 6, "f", HardSigmoid},
      {"HardSwish", 14, "f", HardSwish},
      {"IsInf", 10, "f", IsInf},
      {"IsNaN", 9, "f", Same("isnan")},
      {"LeakyRelu", 6, "f", LeakyRelu},
      {"Less", 7, "NN", Same("lt")},
      {"LessOrEqual", 12, "NN", Same("le")},
      {"Log", 6, "f", Same("log")},
      {"Log1p", 29, "f", Same("log1p")},
      {"Max", 6, "N*", Variadic("maximum")},
      {"Mean", 6, "F*", Mean},
      {"Min", 6, "N*", Variadic("minimum")},
      {"Mish", 18, "f", Same("mish")},
      {"Mod", 10, "NN", Remainder},
      {"Mul", 7, "NN", Same("mul")},
      {"Neg", 6, "n", Same("neg")},
      {"Not", 1, "b", Same("not")},
      {"Or", 7, "bb", Same("or")},
      {"PRelu", 7, "NN", PRelu},
      {"Pow", 7, "nn", Pow},
      {"Reciprocal", 6, "f", Same("reciprocal")},
      {"Relu", 6, "n", Same("relu")},
      {"Round", 11, "f", Same("round")},
      {"Selu", 6, "f", Selu},
      {"Shrink", 9, "f", Shrink},
      {"Sigmoid", 6, "f", Same("sigmoid")},
      {"Sign", 9, "n", Sign},
      {"Sin", 7, "f", Same("sin")},
      {"Sinh", 9, "f", Same("sinh")},
      {"Softplus", 1, "f", Softplus},
      {"Softsign", 1, "f", Softsign},
      {"Sqrt", 6, "f", Same("sqrt")},
      {"Sub", 7, "NN", Same("sub")},
      {"Sum", 6, "F*", Variadic("add")},
      {"SwiGLU", 28, "FF", Gated(Swish)},
      {"Swish", 24, "f", Swish},
      {"Tan", 7, "f", Same("tan")},
      {"Tanh", 6, "f", Same("tanh")},
      {"ThresholdedRelu", 10, "f", ThresholdedRelu},
      {"Where", 9, "bTT", Same("where")},
      {"Xor", 7, "bb", Same("xor")},
  };
  for (Operator& op : all) {
    op.translate = [translate = std::move(op.translate)](Call& call) {
      Call conformed = Conformed(call);
      return translate(conformed);
    };
  }
  return all;
}

}  // namespace ferrite::onnx
