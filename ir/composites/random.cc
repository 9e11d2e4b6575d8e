// Random values. Each element is a pure function of a key and of its row-major
// position, so it fuses like any other, and every target draws the same.

#include <cmath>
#include <numbers>

#include "absl/status/statusor.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/composites/common.h"
#include "ferrite/ir/composites/composites.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// What a tensor's elements are drawn from.
struct Stream {
  Var Bits() const { return key.Op("philox", {counters}); }
  // Further bits for the same elements.
  Var MoreBits() const { return key.Op("philox", {counters.Op("not")}); }

  Var key;
  Var counters;
};

// The key is operand `first`, and an offset may follow it.
absl::StatusOr<Stream> StreamFor(Call& call, const Shape& shape,
                                 int first = 0) {
  for (int i = first; i < call.operand_count(); ++i) {
    if (IsInteger(call[i].dtype())) continue;
    return Invalid(i == first ? "the key" : "the offset",
                   " must be an integer, not ", call[i].dtype());
  }
  FERRITE_RETURN_IF_ERROR(call.sizes().CheckType({DType::kI64, shape}));
  const auto word = [&](int i) {
    return call[i].Cast(DType::kU64).Broadcast(shape);
  };
  const Var positions = call.Op("iota", {}, {{"shape", Product(shape)}})
                            .Reshape(shape)
                            .Cast(DType::kU64);
  return Stream{word(first), call.operand_count() > first + 1
                                 ? positions + word(first + 1)
                                 : positions};
}

// A multiple of 2^-digits in [0, 1), from the top bits of an unsigned integer.
Var Fraction(Var bits, int digits, DType dtype) {
  const Var top = bits >> (8 * ByteSize(bits.dtype()) - digits);
  return top.Cast(digits < 32 ? DType::kI32 : DType::kI64).Cast(dtype) *
         std::ldexp(1.0, -digits);
}

int DigitsOf(DType dtype) {
  if (dtype == DType::kF64) return 53;
  if (dtype == DType::kF32) return 24;
  return dtype == DType::kF16 ? 11 : 8;
}

// With no more digits than `dtype` has, so that rounding cannot reach 1.
Var Uniform(Var bits, DType dtype) {
  return Fraction(dtype == DType::kF64 ? bits : bits.Cast(DType::kU32),
                  DigitsOf(dtype), ComputeType(dtype));
}

Operator::Definition FloatDraw(Var (*draw)(const Stream&, DType)) {
  return [draw](Call& call) -> absl::StatusOr<Results> {
    const DType dtype = call.Get<DType>("dtype");
    if (!IsFloat(dtype) || IsFloat8(dtype))
      return Invalid("cannot draw ", dtype);
    FERRITE_ASSIGN_OR_RETURN(const Stream stream,
                             StreamFor(call, call.Get<Shape>("shape")));
    return draw(stream, dtype).Cast(dtype);
  };
}

Var DrawUniform(const Stream& stream, DType dtype) {
  return Uniform(stream.Bits(), dtype);
}

// Box and Muller's method.
Var DrawNormal(const Stream& stream, DType dtype) {
  const DType wide = ComputeType(dtype);
  const Var bits = stream.Bits();
  const Var turn =
      Uniform(wide == DType::kF64 ? stream.MoreBits() : bits >> 32, wide);
  const Var radius = ((1 - Uniform(bits, wide)).Op("log") * -2.0).Op("sqrt");
  return radius * (turn * (2 * std::numbers::pi)).Op("cos");
}

absl::StatusOr<Results> RandomBits(Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Stream stream,
                           StreamFor(call, call.Get<Shape>("shape")));
  return stream.Bits();
}

absl::StatusOr<Results> RandomInteger(Call& call) {
  const Expr& low = call.Get<Expr>("low");
  const Expr range = call.Get<Expr>("high") - low;
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      range - 1, "'low' must be less than 'high'"));
  FERRITE_ASSIGN_OR_RETURN(const Results bits, RandomBits(call));
  return bits.vars[0].Op("mod", {range}).Cast(DType::kI64) + low;
}

absl::StatusOr<Results> Dropout(Call& call) {
  const double p = call.Get<double>("p");
  if (!(p >= 0 && p <= 1)) return Invalid("'p' must be from 0 to 1");
  FERRITE_ASSIGN_OR_RETURN(const Var x, WideOperand(call));
  FERRITE_ASSIGN_OR_RETURN(const Stream stream, StreamFor(call, x.shape(), 1));
  const Var keeps = Uniform(stream.Bits(), DType::kF32).Op("ge", {p});
  // As in PyTorch, a NaN that is dropped stays NaN.
  const Var masked = x * keeps.Cast(x.dtype());
  return Results{(masked * (p == 1 ? 0 : 1 / (1 - p))).Cast(call[0].dtype()),
                 keeps};
}

}  // namespace

void AddRandomComposites(Registry& registry) {
  using enum Parameter::Kind;
  using enum Promotion;
  const Parameter shape = {"shape", kSizes};
  const Parameter dtype = {"dtype", kType, DType::kF32};
  registry.AddComposite({"random_bits", 1, 2, kSeparate, RandomBits, {shape}});
  registry.AddComposite({"random_uniform",
                         1,
                         2,
                         kSeparate,
                         FloatDraw(DrawUniform),
                         {shape, dtype}});
  registry.AddComposite({"random_normal",
                         1,
                         2,
                         kSeparate,
                         FloatDraw(DrawNormal),
                         {shape, dtype}});
  registry.AddComposite({"random_integer",
                         1,
                         2,
                         kSeparate,
                         RandomInteger,
                         {shape, {"low", kSize}, {"high", kSize}}});
  AddWithAndWithoutExtras(
      registry,
      {"dropout_with_mask", 2, 3, kOwnTypes, Dropout, {{"p", kNumber, 0.5}}},
      "dropout");
}

}  // namespace ferrite
