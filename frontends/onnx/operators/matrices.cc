// Matrix products, in floats and quantised.

#include <optional>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/operators/broadcasting.h"
#include "ferrite/frontends/onnx/operators/einsum.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

Var MatMul(Call& call) {
  const Call both = Conformed(call, 2);
  return both[0].Op("matmul", {both[1]});
}

// Each row times the matrices that are chosen for it.
absl::StatusOr<Results> GroupedMatMul(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckRank(call[0], "the input", 2, 2));
  FERRITE_RETURN_IF_ERROR(CheckRank(call[2], "the indices", 2, 2));
  const auto chosen = [&](Var table) {
    return table.Op("gather", {call[2]}, {{"axes", 0}});
  };
  const Var weights =
      chosen(call.Flag("transB") ? call[1].Op("transpose") : call[1]);
  const Var y =
      call[0]
          .Unsqueeze(1)
          .Unsqueeze(1)
          .Op("matmul", {weights}, {{"dtype", ComputeType(call[0].dtype())}})
          .At(2, 0);
  return (call.Has(3) ? y + chosen(call[3]).Widen() : y).Cast(call[0].dtype());
}

absl::StatusOr<Results> Gemm(Call& call) {
  FERRITE_RETURN_IF_ERROR(call.opset() < 29 ? CheckRank(call[0], "A", 2, 2)
                                            : CheckRank(call[0], "A", 1));
  FERRITE_RETURN_IF_ERROR(CheckRank(call[1], "B", 2, 2));
  const DType dtype = call[0].dtype();
  const double alpha = call.Float("alpha", 1), beta = call.Float("beta", 1);
  if (!IsFloat(dtype) && (alpha != 1 || beta != 1)) {
    return Unsupported("on integers, 'alpha' and 'beta' must be 1");
  }
  const Var a = call.Flag("transA") && call[0].rank() > 1
                    ? call[0].Op("transpose")
                    : call[0];
  const Var b = call.Flag("transB") ? call[1].Op("transpose") : call[1];
  Var y = a.Op("matmul", {b}, {{"dtype", ComputeType(dtype)}});
  if (alpha != 1) y = y * alpha;
  if (call.Has(2) && beta != 0) {
    const Var c = call[2].Widen();
    y = y + (beta == 1 ? c : c * beta).Broadcast(y.shape());
  }
  return y.Cast(dtype);
}

// A scale or a zero point of the left factor. A vector has one for each row.
Var PerRow(Var parameter) {
  if (Product(parameter.shape()) == 1) return parameter.Reshape({});
  return parameter.rank() == 1 ? parameter.Unsqueeze(1) : parameter;
}

// The product of the inputs `a` and `b`, each less its zero point.
Var IntegerProduct(Call& call, int a, int a_zero, int b, int b_zero) {
  const Var left =
      Centered(call[a], call.Has(a_zero) ? std::optional(PerRow(call[a_zero]))
                                         : std::nullopt);
  const Var right = Centered(
      call[b],
      call.Has(b_zero) ? std::optional(PerColumn(call[b_zero])) : std::nullopt);
  return left.Op("matmul", {right});
}

Var MatMulInteger(Call& call) { return IntegerProduct(call, 0, 2, 1, 3); }

Var QLinearMatMul(Call& call) {
  const Var a_scale = PerRow(call[1]).Widen(),
            b_scale = PerColumn(call[4]).Widen();
  const Var y_scale = call[6].Reshape({}).Widen();
  const Var scale = a_scale * b_scale / y_scale;
  const Var zero_point = call[7].Reshape({});
  return Requantize(IntegerProduct(call, 0, 2, 3, 5), scale, zero_point);
}

}  // namespace

Operators MatrixOperators() {
  return {
      {"Einsum", 12, "N*", Einsum},
      {"Gemm", 7, "NN|N", Gemm},
      {"GroupedMatMul", 29, "NNi|N", GroupedMatMul},
      {"MatMul", 1, "NN", MatMul},
      {"MatMulInteger", 10, "ii|ii", MatMulInteger},
      {"QLinearMatMul", 10, "ifiififi", QLinearMatMul},
  };
}

}  // namespace ferrite::onnx
