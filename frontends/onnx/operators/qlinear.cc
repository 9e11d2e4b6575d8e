// ONNX Runtime's operators on quantised tensors. All but QGemm work on what the
// integers stand for, in f32.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/pooling.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// The input `x` in f32. Its scale and its zero point are the next two.
Var Real(Call& call, int x) {
  Var real = call[x].Cast(DType::kF32);
  if (call.Has(x + 2)) real = real - call[x + 2].Reshape({}).Cast(DType::kF32);
  return real * call[x + 1].Reshape({});
}

// `real` in `dtype`, by the input `scale` and the zero point after it.
Var Quantized(Call& call, Var real, int scale, DType dtype) {
  Var steps = (real / call[scale].Reshape({})).Op("round");
  if (call.Has(scale + 1))
    steps = steps + call[scale + 1].Reshape({}).Cast(DType::kF32);
  return SaturateWhole(steps, dtype);
}

// For the inputs x, its scale and zero point, and those of the result.
Operator::Translation Unary(
    const std::function<absl::StatusOr<Var>(Call&, Var)>& function) {
  return [function](Call& call) -> absl::StatusOr<Results> {
    FERRITE_ASSIGN_OR_RETURN(const Var y, function(call, Real(call, 0)));
    return Quantized(call, y, 3, call[0].dtype());
  };
}

Operator::Translation Binary(std::string_view op) {
  return [op](Call& call) -> absl::StatusOr<Results> {
    return Quantized(call, Real(call, 0).Op(op, {Real(call, 3)}), 6,
                     call[0].dtype());
  };
}

Var Sigmoid(Call& /*call*/, Var x) { return x.Op("sigmoid"); }

Var LeakyRelu(Call& call, Var x) {
  return x.Op("leaky_relu", {}, {{"slope", call.Float("alpha", 0.01F)}});
}

absl::StatusOr<Var> Softmax(Call& call, Var x) {
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           Axis(call.Int("axis", -1), x.rank()));
  // Before opset 13, it takes all the axes from that one on.
  Shape shape = x.shape();
  if (call.Int("opset") < 13) {
    const Expr rest = Product(std::span(shape).subspan(axis));
    shape.resize(axis);
    shape.push_back(rest);
  }
  return x.Reshape(shape)
      .Op("softmax", {}, {{"axis", axis}})
      .Reshape(x.shape());
}

Var ReduceMean(Call& call, Var x) {
  return x.Op("mean", {},
              {{"axis", AsSizes(call.Ints("axes"))},
               {"keepdim", call.Flag("keepdims", true)}});
}

// Applies `pool`, which takes its channels first.
Operator::Translation Pool(absl::StatusOr<Var> (*pool)(Call&, Var)) {
  return Unary(
      [pool](Call& call, Var x) { return InEitherLayout(call, x, pool); });
}

Var Where(Call& call) {
  return Quantized(call, Select(call[0], Real(call, 1), Real(call, 4)), 7,
                   call[1].dtype());
}

absl::StatusOr<Results> Concat(Call& call) {
  if (call.input_count() % 3 != 2 || call.input_count() < 5)
    return Invalid("each tensor must come with its scale and its zero point");
  FERRITE_ASSIGN_OR_RETURN(const int axis,
                           Axis(call.Int("axis"), call[2].rank()));
  std::vector<Var> parts;
  for (int x = 2; x < call.input_count(); x += 3)
    parts.push_back(Quantized(call, Real(call, x), 0, call[1].dtype()));
  return call.tracer().Concat(parts, axis);
}

absl::StatusOr<Results> Gemm(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckRank(call[0], "A", 2, 2));
  FERRITE_RETURN_IF_ERROR(CheckRank(call[3], "B", 2, 2));
  const Var a = call.Flag("transA") ? call[0].Op("transpose") : call[0];
  const Var b = call.Flag("transB") ? call[3].Op("transpose") : call[3];
  Var sum = Centered(a, call[2].Reshape({}))
                .Op("matmul", {Centered(b, PerColumn(call[5]))});
  if (call.Has(6)) sum = sum + call[6].Broadcast(sum.shape());
  const Var scale =
      call[1].Reshape({}) * PerColumn(call[4]) * call.Float("alpha", 1);
  if (!call.Has(7)) return sum.Cast(DType::kF32) * scale;
  if (!call.Has(8)) return Invalid("the result has a scale but no zero point");
  return Requantize(sum, scale / call[7].Reshape({}), call[8].Reshape({}));
}

}  // namespace

Operators QLinearOperators() {
  return {
      {"com.microsoft.QGemm", 1, "IfIifi|ifi", Gemm},
      {"com.microsoft.QLinearAdd", 1, "If?IIf?If|I", Binary("add")},
      {"com.microsoft.QLinearAveragePool", 1, "If?If|I", Pool(AveragePool)},
      {"com.microsoft.QLinearConcat", 1, "fit*", Concat},
      {"com.microsoft.QLinearGlobalAveragePool", 1, "IfIfI",
       Pool(GlobalAveragePool)},
      {"com.microsoft.QLinearLeakyRelu", 1, "If?If|I", Unary(LeakyRelu)},
      {"com.microsoft.QLinearMul", 1, "If?IIf?If|I", Binary("mul")},
      {"com.microsoft.QLinearReduceMean", 1, "If?If|I", Unary(ReduceMean)},
      {"com.microsoft.QLinearSigmoid", 1, "If?If|I", Unary(Sigmoid)},
      {"com.microsoft.QLinearSoftmax", 1, "If?IfI", Unary(Softmax)},
      {"com.microsoft.QLinearWhere", 1, "bIfIIfIfI", Where},
  };
}

}  // namespace ferrite::onnx
