// The arithmetic that the operators on quantised tensors share.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_QUANTIZATION_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_QUANTIZATION_H_

#include <optional>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"

namespace ferrite::onnx {

// `x` in `dtype`, an integer type or an 8-bit float, rounded to nearest even.
// What is out of range takes the nearest value that is not. Integers must have
// at most 16 bits.
Var Saturate(Var x, DType dtype);

// The same for a float that is a whole number already, and an integer type.
Var SaturateWhole(Var x, DType dtype);

// The integers of `bits` bits in the u8 `bytes`, from the lowest of each byte,
// along the last axis. `bits` divides 8.
Var UnpackBits(Var bytes, int bits);

// Applies `layer`, which takes and gives channels first, to an image that may
// have ONNX Runtime's `channels_last`.
absl::StatusOr<Var> InEitherLayout(Call& call, Var image,
                                   absl::StatusOr<Var> (*layer)(Call&, Var));

// A scale or a zero point of the right factor of a product.
inline Var PerColumn(Var parameter) {
  return Product(parameter.shape()) == 1 ? parameter.Reshape({}) : parameter;
}

// The quantised `x` less its zero point, in i32.
inline Var Centered(Var x, std::optional<Var> zero_point) {
  x = x.Cast(DType::kI32);
  return zero_point ? x - zero_point->Cast(DType::kI32) : x;
}

// Quantises an i32 sum of products, of which a unit is worth `scale` in the
// result.
inline Var Requantize(Var sum, Var scale, Var zero_point) {
  const Var steps = (sum.Cast(DType::kF32) * scale).Op("round");
  return SaturateWhole(steps + zero_point.Cast(DType::kF32),
                       zero_point.dtype());
}

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_QUANTIZATION_H_
