// Fourier transforms. What comes before and after one is in f64 too.

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

struct Signal {
  Signal Map(absl::FunctionRef<Var(Var)> move) const {
    const Var moved = move(real);
    return {moved, imaginary ? std::optional(move(*imaginary)) : std::nullopt};
  }

  Var real;
  std::optional<Var> imaginary;  // absent for zeros
};

// The first `count` frequencies, along the last axis.
Signal AlongRows(const Signal& x, const Expr& count, bool inverts) {
  std::vector<Operand> parts = {x.real};
  if (x.imaginary) parts.emplace_back(*x.imaginary);
  const std::vector<Var> result = x.real.tracer().Apply(
      "fourier", parts, {{"inverse", inverts}, {"count", count}});
  return {result[0], result[1]};
}

// From a last axis of one or two components.
absl::StatusOr<Signal> Components(Var x) {
  if (x.dim(-1) != 1 && x.dim(-1) != 2)
    return Invalid("the last extent of a signal must be 1 or 2, not ",
                   x.dim(-1));
  x = x.Cast(DType::kF64);
  const Var real = x.At(-1, 0);
  return Signal{real,
                x.dim(-1) == 2 ? std::optional(x.At(-1, 1)) : std::nullopt};
}

Var Joined(const Signal& x, DType dtype) {
  return (x.imaginary ? Stack({x.real, *x.imaginary}, x.real.rank())
                      : x.real.Unsqueeze(-1))
      .Cast(dtype);
}

absl::StatusOr<Results> Dft(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckRank(call[0], "the input", 2));
  FERRITE_ASSIGN_OR_RETURN(const int64_t given, call.opset() < 20
                                                    ? call.Int("axis", 1)
                                                : call.Has(2) ? call.Integer(2)
                                                              : -2);
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(given, call[0].rank()));
  FERRITE_ASSIGN_OR_RETURN(Signal x, Components(call[0]));
  const bool inverts = call.Flag("inverse"),
             is_onesided = call.Flag("onesided");
  const Expr extent = x.real.dim(axis);
  FERRITE_ASSIGN_OR_RETURN(const Expr length, call.Has(1) ? call.Size(1)
                                              : inverts&& is_onesided
                                                  ? 2 * extent - 2
                                                  : extent);
  const Expr half = FloorDiv(length, 2) + 1;
  x = x.Map([&](Var part) {
    return part.MoveAxis(axis, -1).Pad(-1, 0, length - extent, 0);
  });
  if (inverts && is_onesided) {
    // Each frequency stands for its mirror image too, unless it is its own.
    const Var twice = call.tracer().Iota({length}) * 2;
    const Var weight = Select((twice > 0) & (twice < length), 2,
                              (twice <= length).Cast(DType::kF64));
    x = x.Map([&](Var part) { return Select(weight > 0, part * weight, 0); });
  }
  x = AlongRows(x, is_onesided && !inverts ? half : length, inverts);
  if (inverts && is_onesided) x.imaginary.reset();
  return Joined(x.Map([&](Var part) {
    return (inverts ? part / length : part).MoveAxis(-1, axis);
  }),
                call[0].dtype());
}

absl::StatusOr<Results> Stft(Call& call) {
  enum { kSignal, kStep, kWindow, kLength };
  FERRITE_RETURN_IF_ERROR(CheckRank(call[kSignal], "the signal", 2, 3));
  FERRITE_ASSIGN_OR_RETURN(
      const Signal x,
      Components(call[kSignal].rank() == 2 ? call[kSignal].Unsqueeze(2)
                                           : call[kSignal]));
  FERRITE_ASSIGN_OR_RETURN(const Expr step, call.Size(kStep));
  if (step.AsConstant().value_or(1) <= 0)
    return Invalid("the step must be positive");
  FERRITE_ASSIGN_OR_RETURN(const Expr length,
                           call.Has(kWindow)   ? call[kWindow].dim(0)
                           : call.Has(kLength) ? call.Size(kLength)
                                               : x.real.dim(1));
  const Attributes sliding = {
      {"axis", 1},
      {"steps", FloorDiv(x.real.dim(1) - length, step) + 1},
      {"kernel", length},
      {"stride", step},
      {"dilation", 1}};
  const Signal frames = x.Map([&](Var part) {
    part = part.Op("slide", {}, sliding);
    return call.Has(kWindow) ? part * call[kWindow].Cast(DType::kF64) : part;
  });
  FERRITE_RETURN_IF_ERROR(call.tracer().status());
  return Joined(
      AlongRows(frames,
                call.Flag("onesided", true) ? FloorDiv(length, 2) + 1 : length,
                /*inverts=*/false),
      call[kSignal].dtype());
}

}  // namespace

Operators FourierOperators() {
  return {
      {"DFT", 17, "f|ii", Dft},
      {"STFT", 17, "Fi|Fi", Stft},
  };
}

}  // namespace ferrite::onnx
