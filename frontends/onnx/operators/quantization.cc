#include "ferrite/frontends/onnx/operators/quantization.h"

#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

double Largest(DType float8) {
  if (float8 == DType::kF8E4M3FN) return 448;
  return float8 == DType::kF8E4M3FNUZ ? 240 : 57344;
}

}  // namespace

absl::StatusOr<Var> InEitherLayout(Call& call, Var image,
                                   absl::StatusOr<Var> (*layer)(Call&, Var)) {
  if (!call.Flag("channels_last")) return layer(call, image);
  FERRITE_RETURN_IF_ERROR(CheckRank(image, "the input", 3));
  const int last = image.rank() - 1;
  FERRITE_ASSIGN_OR_RETURN(const Var y, layer(call, image.MoveAxis(last, 1)));
  return y.MoveAxis(1, last);
}

Var UnpackBits(Var bytes, int bits) {
  if (bits == 8) return bytes;
  Shape shape = bytes.shape();
  if (shape.empty()) shape = {1};
  const Var column = bytes.Reshape(shape).Unsqueeze(-1);
  std::vector<Var> fields;
  for (int shift = 0; shift < 8; shift += bits) {
    const Var low = shift == 0 ? column : column.Op("shift_right", {shift});
    fields.push_back(shift + bits == 8 ? low : low & ((1 << bits) - 1));
  }
  shape.back() *= 8 / bits;
  return bytes.tracer().Concat(fields, column.rank() - 1).Reshape(shape);
}

Var Saturate(Var x, DType dtype) {
  if (IsFloat8(dtype)) {
    return x.Widen().Op("clamp", {-Largest(dtype), Largest(dtype)}).Cast(dtype);
  }
  return SaturateWhole(x.Widen().Op("round"), dtype);
}

Var SaturateWhole(Var x, DType dtype) {
  if (!IsInteger(dtype) || ByteSize(dtype) > 2) {
    x.tracer().Fail(Unsupported("rounding to ", dtype, " is not supported"));
    return x;
  }
  const int count = 1 << (8 * ByteSize(dtype));
  const int least = IsSignedInteger(dtype) ? -count / 2 : 0;
  return x.Op("clamp", {least, least + count - 1}).Cast(dtype);
}

}  // namespace ferrite::onnx
