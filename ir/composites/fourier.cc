// The discrete Fourier transform, as products with roots of unity in f64.

#include <cstdint>
#include <numbers>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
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

// Up to this length, a transform is one product.
constexpr int64_t kLongestDirect = 64;

struct Signal {
  Signal Map(absl::FunctionRef<Var(Var)> move) const {
    const Var moved = move(real);
    return {moved, imaginary ? std::optional(move(*imaginary)) : std::nullopt};
  }

  Var real;
  std::optional<Var> imaginary;  // absent for zeros
};

// With `multiply` in place of the product of two reals.
Signal Multiply(const Signal& a, const Signal& b, std::string_view multiply) {
  const auto times = [&](Var x, Var y) { return x.Op(multiply, {y}); };
  const Var real = times(a.real, b.real),
            imaginary = times(a.real, *b.imaginary);
  if (!a.imaginary) return {real, imaginary};
  const Var rest = real - times(*a.imaginary, *b.imaginary);
  return {rest, imaginary + times(*a.imaginary, b.real)};
}

// The power j * k of a root of unity, for each row j and column k.
Signal Roots(Call& call, const Shape& shape, const Expr& length) {
  const Var row = call.Op("iota", {}, {{"shape", shape}, {"axis", 0}});
  const Var column = call.Op("iota", {}, {{"shape", shape}, {"axis", 1}});
  const Var halves =
      (row * column).Op("mod", {Max(length, 1)}).Cast(DType::kF64) * 2 / length;
  const Var angle = halves * (call.Get<bool>("inverse") ? std::numbers::pi
                                                        : -std::numbers::pi);
  const Var cosine = angle.Op("cos"),
            is_real = halves.Op("floor").Op("eq", {halves});
  return {cosine, Select(is_real, 0, angle.Op("sin"))};
}

// The first `count` frequencies of each row of `x`, a matrix of this shape. A
// long row is taken as a matrix, by Cooley and Tukey's method.
Signal Transform(Call& call, const Signal& x, const Expr& rows,
                 const Expr& length, const Expr& count) {
  const int64_t n = length.AsConstant().value_or(0);
  int64_t inner = n > kLongestDirect ? kLongestDirect / 2 : 1;
  while (n % inner != 0) --inner;
  if (inner == 1)
    return Multiply(x, Roots(call, {length, count}, length), "matmul");

  const int64_t outer = n / inner;
  const auto exchange = [&](const Signal& signal, int64_t a, int64_t b) {
    return signal.Map([&](Var part) {
      return Transposed(part.Reshape({rows, a, b})).Reshape({rows * b, a});
    });
  };
  const Signal columns =
      Transform(call, exchange(x, outer, inner), rows * inner, outer, outer)
          .Map([&](Var part) { return part.Reshape({rows, inner, outer}); });
  const Signal turned =
      exchange(Multiply(columns, Roots(call, {inner, outer}, length), "mul"),
               inner, outer);
  return exchange(Transform(call, turned, rows * outer, inner, inner), outer,
                  inner)
      .Map([&](Var part) {
        return part.Reshape({rows, length})
            .Op("slice", {}, {{"axis", 1}, {"start", 0}, {"stop", count}})
            .Reshape({rows, count});
      });
}

absl::StatusOr<Results> Fourier(Call& call) {
  Shape shape = call[0].shape();
  if (shape.empty() || !IsFloat(call[0].dtype()))
    return Invalid("needs floats of rank 1 or more");
  const Expr length = std::exchange(shape.back(), 1), rows = Product(shape);
  shape.back() = call.Has("count") ? call.Get<Expr>("count") : length;
  FERRITE_RETURN_IF_ERROR(call.sizes().RequireNonNegative(
      length - shape.back(), "the count must be at most ", length));
  Signal x = {call[0]};
  if (call.operand_count() > 1)
    x.imaginary = call[1].Broadcast(call[0].shape());
  x = x.Map(
      [&](Var part) { return part.Cast(DType::kF64).Reshape({rows, length}); });
  x = Transform(call, x, rows, length, shape.back()).Map([&](Var part) {
    return part.Reshape(shape).Cast(call[0].dtype());
  });
  return Results{x.real, *x.imaginary};
}

}  // namespace

void AddFourierComposites(Registry& registry) {
  using enum Parameter::Kind;
  registry.AddComposite(
      {"fourier",
       1,
       2,
       Promotion::kOwnTypes,
       Fourier,
       {{"inverse", kBool, false}, Parameter::Optional("count", kSize)}});
}

}  // namespace ferrite
