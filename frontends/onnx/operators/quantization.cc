#include "ferrite/frontends/onnx/operators/quantization.h"

#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"

namespace ferrite::onnx {
namespace {

double Largest(DType float8) {
  if (float8 == DType::kF8E4M3FN) return 448;
  return float8 == DType::kF8E4M3FNUZ ? 240 : 57344;
}

}  // namespace

Var Saturate(Var x, DType dtype) {
  if (IsFloat8(dtype)) {
    return x.Widen().Op("clamp", {-Largest(dtype), Largest(dtype)}).Cast(dtype);
  }
  if (!IsInteger(dtype) || ByteSize(dtype) > 2) {
    x.tracer().Fail(Unsupported("rounding to ", dtype, " is not supported"));
    return x;
  }
  const int count = 1 << (8 * ByteSize(dtype));
  const int least = IsSignedInteger(dtype) ? -count / 2 : 0;
  return x.Widen()
      .Op("round")
      .Op("clamp", {least, least + count - 1})
      .Cast(dtype);
}

}  // namespace ferrite::onnx
