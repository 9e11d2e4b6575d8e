// Complex numbers, as operations on their real and imaginary components. Once
// these are expanded, only inputs, outputs and calls are complex.

#include <limits>
#include <numbers>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/promotion.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// A complex value, taken apart.
struct Pair {
  // In the type in which they are computed on.
  static Pair Of(Var z) {
    const DType wide = ComputeType(ComponentType(z.dtype()));
    return {z.Op("real").Cast(wide), z.Op("imag").Cast(wide)};
  }

  Var As(DType complex) const {
    const DType component = ComponentType(complex);
    return re.Cast(component).Op("complex", {im.Cast(component)});
  }

  Var re, im;
};

// For an operator that treats both components alike. Its operands from `first`
// up to `end` hold data, and the others select among it.
Operator::Definition ByComponents(std::string_view op, int first = 0,
                                  int end = std::numeric_limits<int>::max()) {
  return [=](Call& call) -> absl::StatusOr<Results> {
    DType dtype = call[first].dtype();
    if (op == "concat") {
      FERRITE_ASSIGN_OR_RETURN(dtype, CommonType(call));
    }
    Attributes attributes = call.attributes();
    if (call.Has("dtype"))
      dtype = std::get<DType>(attributes.extract("dtype").mapped());
    if (!IsComplex(dtype))
      return Invalid("a complex number cannot become ", dtype, " here");
    std::vector<Operand> re = call.operands(), im = re;
    for (int i = 0; i < call.operand_count(); ++i) {
      if (first <= i && i < end) {
        const Var z = call[i].Cast(dtype);
        re[i] = z.Op("real");
        im[i] = z.Op("imag");
      } else if (IsComplex(call[i].dtype())) {
        return Invalid("operand ", i, " cannot be complex");
      }
    }
    const Var real = call.Op(op, re, attributes);
    return real.Op("complex", {call.Op(op, im, attributes)});
  };
}

Var Splat(Call& call) {
  Attributes attributes = call.attributes();
  attributes["dtype"] = ComponentType(call.Get<DType>("dtype"));
  const Var real = call.Op("splat", {}, attributes);
  attributes["value"] = 0.0;
  return real.Op("complex", {call.Op("splat", {}, attributes)});
}

// As in PyTorch, a real type takes the real component.
Var Cast(Call& call) {
  const DType dtype = call.Get<DType>("dtype");
  if (const Operand& x = call.operands()[0];
      !std::holds_alternative<Value>(x)) {
    return call.Op("splat", {}, {{"value", AsAttribute(x)}, {"dtype", dtype}});
  }
  const Var x = call[0];
  if (!IsComplex(x.dtype()))
    return x.Cast(ComponentType(dtype)).Op("complex", {0.0});
  const Pair z = {x.Op("real"), x.Op("imag")};
  if (IsComplex(dtype)) return z.As(dtype);
  return dtype == DType::kBool ? z.re.Op("logical_or", {z.im})
                               : z.re.Cast(dtype);
}

Pair Multiply(Pair a, Pair b) {
  const Var reals = a.re * b.re;
  const Var mixed = a.re * b.im;
  return {reals - a.im * b.im, mixed + a.im * b.re};
}

// Smith's method, which divides by the larger component of `b` first.
Pair Divide(Pair a, Pair b) {
  const Var width = b.re.Op("abs");
  const Var is_flat = width.Op("ge", {b.im.Op("abs")});
  const Var large = Select(is_flat, b.re, b.im);
  const Var small = Select(is_flat, b.im, b.re);
  const Var is_zero = large.Op("eq", {0}) & is_flat;
  const Var ratio = small / large;
  const Var scale = 1 / (large + small * ratio);
  const Var re = a.re * ratio;
  const Var im = a.im * ratio;
  const Var flat_re = a.re + im;
  const Var flat_im = a.im - re;
  const Pair quotient = {Select(is_flat, flat_re, re + a.im) * scale,
                         Select(is_flat, flat_im, im - a.re) * scale};
  return {Select(is_zero, a.re / width, quotient.re),
          Select(is_zero, a.im / width, quotient.im)};
}

Var Modulus(Pair z) { return z.re.Op("hypot", {z.im}); }

Var Angle(Pair z) { return z.im.Op("atan2", {z.re}); }

// The modulus is applied in two halves, as it may overflow where a component
// does not. A zero factor keeps an infinite one from giving NaN.
Pair Exp(Pair z) {
  const Var root = (z.re * 0.5).Op("exp");
  const Var is_real = z.im.Op("eq", {0});
  const Var re = root * z.im.Op("cos") * root;
  return {re, Select(is_real, z.im, root * z.im.Op("sin") * root)};
}

// A modulus that might overflow is halved first.
Pair Log(Pair z) {
  const Var width = z.re.Op("abs");
  const Var is_huge = (width + z.im.Op("abs")).Op("isinf");
  const Var re = Select(is_huge, z.re * 0.5, z.re);
  const Var log = Modulus({re, Select(is_huge, z.im * 0.5, z.im)}).Op("log");
  return {Select(is_huge, log + std::numbers::ln2, log), Angle(z)};
}

Pair Conjugate(Pair z) { return {z.re, -z.im}; }

Operator::Definition Function(Pair (*function)(Pair)) {
  return [function](Call& call) {
    return function(Pair::Of(call[0])).As(call[0].dtype());
  };
}

Operator::Definition Function(Pair (*function)(Pair, Pair)) {
  return [function](Call& call) {
    const Pair a = Pair::Of(call[0]);
    return function(a, Pair::Of(call[1])).As(call[0].dtype());
  };
}

Operator::Definition Function(Var (*function)(Pair)) {
  return [function](Call& call) {
    return function(Pair::Of(call[0])).Cast(ComponentType(call[0].dtype()));
  };
}

// Asks `test` of each component, and joins the answers.
Operator::Definition Test(std::string_view test, std::string_view join) {
  return [=](Call& call) {
    std::vector<Operand> re, im;
    for (int i = 0; i < call.operand_count(); ++i) {
      re.emplace_back(call[i].Op("real"));
      im.emplace_back(call[i].Op("imag"));
    }
    const Var first = call.Op(test, re);
    return first.Op(join, {call.Op(test, im)});
  };
}

Var Polar(Call& call) {
  const Var re = call[0] * call[1].Op("cos");
  return re.Op("complex", {call[0] * call[1].Op("sin")});
}

Var RealAngle(Call& call) {
  const Var x = call[0];
  const Var pi = call.Op(
      "full", {},
      {{"shape", Shape()}, {"value", std::numbers::pi}, {"dtype", x.dtype()}});
  const Var angle = Select(x < 0, pi, 0);
  return Select(x.Op("isnan"), x, angle);
}

Var ViewAsReal(Call& call) {
  const Var z = call[0].Op("unsqueeze", {}, {{"axis", -1}});
  const Var re = z.Op("real");
  return re.Op("concat", {z.Op("imag")}, {{"axis", -1}});
}

absl::StatusOr<Results> ViewAsComplex(Call& call) {
  if (call[0].rank() == 0 || call[0].shape().back() != 2)
    return Invalid("the last axis must have extent 2");
  const auto component = [&](int index) {
    return call[0].Op("select_index", {}, {{"axis", -1}, {"index", index}});
  };
  const Var re = component(0);
  return re.Op("complex", {component(1)});
}

}  // namespace

void AddComplexComposites(Registry& registry) {
  using enum Promotion;
  registry.AddComposite({"polar", 2, 2, kFloat, Polar});
  registry.AddComposite({"angle", 1, 1, kFloat, RealAngle});
  registry.AddComposite(
      {"conj", 1, 1, kSeparate, [](Call& call) { return call[0]; }});
  registry.AddComposite({"view_as_real", 1, 1, kSeparate, ViewAsReal});
  registry.AddComposite({"view_as_complex", 1, 1, kSeparate, ViewAsComplex});

  for (const std::string_view op : {"real",
                                    "imag",
                                    "call",
                                    "view_as_real",
                                    "flatten",
                                    "transpose",
                                    "squeeze",
                                    "unsqueeze",
                                    "expand",
                                    "slice",
                                    "select_index",
                                    "flip",
                                    "full",
                                    "where",
                                    "masked_fill",
                                    "embedding",
                                    "index_select",
                                    "take_along_axis",
                                    "put_along_axis",
                                    "add_along_axis",
                                    "square",
                                    "reciprocal",
                                    "repeat_interleave",
                                    "tile",
                                    "masked_select",
                                    "if",
                                    "for",
                                    "while"}) {
    registry.AllowComplex(op);
  }
  for (const std::string_view op :
       {"reshape", "permute", "broadcast", "window", "strided", "slide", "pad",
        "concat", "add", "sub", "neg", "reduce_sum", "sum", "mean", "cumsum"}) {
    registry.DefineForComplex(op, ByComponents(op));
  }
  registry.DefineForComplex("select", ByComponents("select", 1));
  registry.DefineForComplex("gather", ByComponents("gather", 0, 1));
  registry.DefineForComplex("scatter", ByComponents("scatter", 0, 2));
  registry.DefineForComplex("scatter_add", ByComponents("scatter_add", 0, 2));
  registry.DefineForComplex("splat", Splat);
  registry.DefineForComplex("cast", Cast);
  registry.DefineForComplex("mul", Function(Multiply));
  registry.DefineForComplex("div", Function(Divide));
  registry.DefineForComplex("exp", Function(Exp));
  registry.DefineForComplex("log", Function(Log));
  registry.DefineForComplex("conj", Function(Conjugate));
  registry.DefineForComplex("abs", Function(Modulus));
  registry.DefineForComplex("angle", Function(Angle));
  registry.DefineForComplex("eq", Test("eq", "and"));
  registry.DefineForComplex("ne", Test("ne", "or"));
  registry.DefineForComplex("isnan", Test("isnan", "or"));
  registry.DefineForComplex("isinf", Test("isinf", "or"));
  registry.DefineForComplex("isfinite", Test("isfinite", "and"));
}

}  // namespace ferrite
