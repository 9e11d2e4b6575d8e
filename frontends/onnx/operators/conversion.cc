// Casts, and conversions to and from quantised tensors.

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/narrow_type.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/quantization.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

// The nearest of 0, 0.5, 1, 1.5, 2, 3, 4 and 6, or of their negatives.
Var RoundToE2M1(Var x) {
  const Var size = x.Op("abs").Op("minimum", {6}),
            coarse = Select(size < 4, 1.0, 2.0),
            step = Select(size < 2, 0.5, coarse);
  const Var rounded = ((size / step).Op("round") * step).Op("copysign", {x});
  return Select(x.Op("isnan"), -0.0, rounded);
}

// A power of two.
Var RoundToE8M0(Call& call, Var x) {
  constexpr int kFraction = 1 << 23, kNan = 255;
  const std::string_view mode =
      call.Choice("round_mode", {"up", "down", "nearest"});
  const Var bits = x.Op("abs")
                       .Op("bitcast", {}, {{"dtype", DType::kI32}})
                       .Op("minimum", {kNan * kFraction});
  const Var exponent = (bits + (mode == "up"     ? kFraction - 1
                                : mode == "down" ? 0
                                                 : kFraction / 2))
                           .Op("shift_right", {23});
  const Var power = (exponent.Op("minimum", {kNan - 1}) * kFraction)
                        .Op("maximum", {kFraction / 2})
                        .Op("bitcast", {}, {{"dtype", DType::kF32}});
  const Var is_too_small = x.Op("abs") < 0x1p-127,
            is_beyond = is_too_small | exponent.Op("eq", {kNan});
  return Select(call.Flag("saturate", true) ? x.Op("isnan") : is_beyond,
                std::nan(""), power);
}

Var Convert(Call& call, Var x, const NarrowType& type) {
  call.Ignore("saturate");
  const bool wraps = !IsFloat(x.dtype());
  x = x.Cast(type.held_in());
  if (type.is_integer()) {
    // A float beyond the range is undefined. ONNX's reference gives 0.
    const Var wrapped =
        ((x - type.least()) & ((1 << type.bits) - 1)) + type.least();
    x = wraps ? wrapped : Select(wrapped.Op("eq", {x}), x, 0);
  }
  if (type.kind == NarrowType::Kind::kE2M1) x = RoundToE2M1(x);
  if (type.kind == NarrowType::Kind::kE8M0) x = RoundToE8M0(call, x);
  call.Ignore("round_mode");
  return x.tracer().AsNarrow(x, &type);
}

Var Convert(Call& call, Var x, DType dtype) {
  // The result must be another value than one that has a narrow type.
  if (x.tracer().NarrowTypeOf(x) != nullptr)
    x = x.Op("cast", {}, {{"dtype", x.dtype()}});
  const bool saturates = call.Flag("saturate", true);
  call.Ignore("round_mode");  // It concerns FLOAT8E8M0 alone.
  if (!IsFloat8(dtype) || x.dtype() == dtype) return x.Cast(dtype);
  x = x.Cast(DType::kF32);
  if (!saturates) {
    // Ferrite's own cast saturates to this one type. Up to 464 rounds to 448.
    return (dtype == DType::kF8E4M3FN
                ? Select(x.Op("abs") > 464, std::nan(""), x)
                : x)
        .Cast(dtype);
  }
  const bool is_fnuz =
      dtype == DType::kF8E4M3FNUZ || dtype == DType::kF8E5M2FNUZ;
  if (is_fnuz && call.opset() < 24) x = Select(x.Op("isinf"), std::nan(""), x);
  return Saturate(x, dtype);
}

Var Cast(Call& call) {
  const NarrowType* narrow = NarrowType::Find(call.Int("to"));
  return narrow ? Convert(call, call[0], *narrow)
                : Convert(call, call[0], call.Type("to"));
}

Var CastLike(Call& call) {
  const NarrowType* narrow = call.tracer().NarrowTypeOf(call[1]);
  return narrow ? Convert(call, call[0], *narrow)
                : Convert(call, call[0], call[1].dtype());
}

Var BitCast(Call& call) {
  const auto bits = [](DType dtype) {
    return dtype == DType::kBool ? DType::kU8 : dtype;
  };
  const DType dtype = call.Type("to");
  return call[0]
      .Cast(bits(call[0].dtype()))
      .Op("bitcast", {}, {{"dtype", bits(dtype)}})
      .Cast(dtype);
}

// A scale or a zero point, which holds for the whole of input 0, for each
// position along an axis, or for each block of positions.
absl::StatusOr<Var> Spread(Call& call, Var parameter) {
  const Var x = call[0];
  const int64_t given_axis = call.Int("axis", 1);
  const int64_t block = call.Int("block_size", 0);
  if (Product(parameter.shape()) == 1) return parameter.Reshape({});
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(given_axis, x.rank()));
  if (block == 0) return parameter.Along(axis, x.rank()).Broadcast(x.shape());
  FERRITE_RETURN_IF_ERROR(CheckRank(
      parameter, "a scale or zero point of blocks", x.rank(), x.rank()));
  call.tracer().RequireEqual(parameter.dim(axis),
                             CeilDiv(x.dim(axis), call.Count("block_size")),
                             "each block must have one scale and zero point");
  return parameter.Repeat(axis, block)
      .Narrow(axis, 0, x.dim(axis))
      .Broadcast(x.shape());
}

absl::StatusOr<Results> QuantizeLinear(Call& call) {
  const NarrowType* narrow =
      call.Has(2) ? call.tracer().NarrowTypeOf(call[2])
                  : NarrowType::Find(call.Int("output_dtype", 0));
  call.Ignore("output_dtype");
  const DType dtype =
      narrow ? narrow->held_in()
             : call.Type("output_dtype",
                         call.Has(2) ? call[2].dtype() : DType::kU8);
  const DType precision = call.Type("precision", call[1].dtype());
  FERRITE_ASSIGN_OR_RETURN(const Var scale, Spread(call, call[1]));
  Var y = (call[0].Cast(precision) / scale.Cast(precision)).Widen();
  if (IsInteger(dtype)) y = y.Op("round");
  if (call.Has(2)) {
    FERRITE_ASSIGN_OR_RETURN(const Var zero_point, Spread(call, call[2]));
    y = y + zero_point.Cast(y.dtype());
  }
  call.Ignore("saturate");  // Integers always do.
  if (narrow && narrow->is_integer())
    y = y.Op("clamp",
             {narrow->least(), narrow->least() + (1 << narrow->bits) - 1});
  if (narrow) return Convert(call, y, *narrow);
  return IsFloat8(dtype) ? Convert(call, y, dtype) : SaturateWhole(y, dtype);
}

absl::StatusOr<Results> DequantizeLinear(Call& call) {
  const DType dtype = call.Type("output_dtype", call[1].dtype());
  const DType wide = ComputeType(dtype);
  Var x = call[0].Cast(wide);
  if (call.Has(2)) {
    FERRITE_ASSIGN_OR_RETURN(const Var zero_point, Spread(call, call[2]));
    x = x - zero_point.Cast(wide);
  }
  FERRITE_ASSIGN_OR_RETURN(const Var scale, Spread(call, call[1]));
  return (x * scale.Cast(wide)).Cast(dtype);
}

Results DynamicQuantizeLinear(Call& call) {
  const Var x = call[0];
  const Var least = x.Op("min").Op("minimum", {0});
  const Var range = x.Op("max").Op("maximum", {0}) - least;
  const Var scale = Select(range.Op("eq", {0}), 1, range / 255);
  const Var zero_point = Saturate(0 - least / scale, DType::kU8);
  const Var y = (x / scale).Op("round") + zero_point.Cast(x.dtype());
  return {SaturateWhole(y, DType::kU8), scale, zero_point};
}

}  // namespace

Operators ConversionOperators() {
  return {
      {"BitCast", 26, "t", BitCast},
      {"Cast", 6, "t", Cast},
      {"CastLike", 15, "tt", CastLike},
      {"DequantizeLinear", 10, "Nf|N", DequantizeLinear},
      {"DynamicQuantizeLinear", 11, "f", DynamicQuantizeLinear},
      {"QuantizeLinear", 10, "nf|n", QuantizeLinear},
      {"com.microsoft.DequantizeLinear", 1, "Nf|N", DequantizeLinear},
      {"com.microsoft.QuantizeLinear", 1, "nf|n", QuantizeLinear},
  };
}

}  // namespace ferrite::onnx
