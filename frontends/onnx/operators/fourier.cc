// Fourier transforms. What comes before and after one is in f64 too.

#include <cstdint>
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

// The real part, and the imaginary one unless that is zero.
using Parts = std::vector<Var>;

Parts Map(Parts x, absl::FunctionRef<Var(Var)> move) {
  for (Var& part : x) part = move(part);
  return x;
}

// The first `count` frequencies, along the last axis.
Parts AlongRows(const Parts& x, const Expr& count, bool inverts) {
  return x[0].tracer().Apply("fourier",
                             std::vector<Operand>(x.begin(), x.end()),
                             {{"inverse", inverts}, {"count", count}});
}

// From a last axis of one or two components.
absl::StatusOr<Parts> Components(Var x) {
  if (x.dim(-1) != 1 && x.dim(-1) != 2)
    return Invalid("the last extent of a signal must be 1 or 2, not ",
                   x.dim(-1));
  x = x.Cast(DType::kF64);
  Parts parts = {x.At(-1, 0)};
  if (x.dim(-1) == 2) parts.push_back(x.At(-1, 1));
  return parts;
}

Var Joined(const Parts& x, DType dtype) {
  return Stack(x, x[0].rank()).Cast(dtype);
}

absl::StatusOr<Results> Dft(Call& call) {
  FERRITE_RETURN_IF_ERROR(CheckRank(call[0], "the input", 2));
  FERRITE_ASSIGN_OR_RETURN(const int64_t given, call.opset() < 20
                                                    ? call.Int("axis", 1)
                                                : call.Has(2) ? call.Integer(2)
                                                              : -2);
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(given, call[0].rank()));
  FERRITE_ASSIGN_OR_RETURN(Parts x, Components(call[0]));
  const bool inverts = call.Flag("inverse"),
             is_onesided = call.Flag("onesided");
  const Expr extent = x[0].dim(axis);
  FERRITE_ASSIGN_OR_RETURN(const Expr length, call.Has(1) ? call.Size(1)
                                              : inverts&& is_onesided
                                                  ? 2 * extent - 2
                                                  : extent);
  const Expr half = FloorDiv(length, 2) + 1;
  x = Map(x, [&](Var part) {
    return part.MoveAxis(axis, -1).Pad(-1, 0, length - extent, 0);
  });
  if (inverts && is_onesided) {
    // Each frequency stands for its mirror image too, unless it is its own.
    const Var twice = call.tracer().Iota({length}) * 2;
    const Var weight = Select((twice > 0) & (twice < length), 2,
                              (twice <= length).Cast(DType::kF64));
    x = Map(x, [&](Var part) { return Select(weight > 0, part * weight, 0); });
  }
  x = AlongRows(x, is_onesided && !inverts ? half : length, inverts);
  if (inverts && is_onesided) x.pop_back();
  return Joined(
      Map(x,
          [&](Var part) {
            return (inverts ? part / length : part).MoveAxis(-1, axis);
          }),
      call[0].dtype());
}

absl::StatusOr<Results> Stft(Call& call) {
  enum { kSignal, kStep, kWindow, kLength };
  FERRITE_RETURN_IF_ERROR(CheckRank(call[kSignal], "the signal", 2, 3));
  FERRITE_ASSIGN_OR_RETURN(
      const Parts x,
      Components(call[kSignal].rank() == 2 ? call[kSignal].Unsqueeze(2)
                                           : call[kSignal]));
  FERRITE_ASSIGN_OR_RETURN(const Expr step, call.Size(kStep));
  if (step.AsConstant().value_or(1) <= 0)
    return Invalid("the step must be positive");
  FERRITE_ASSIGN_OR_RETURN(const Expr length,
                           call.Has(kWindow)   ? call[kWindow].dim(0)
                           : call.Has(kLength) ? call.Size(kLength)
                                               : x[0].dim(1));
  const Attributes sliding = {
      {"axis", 1},
      {"steps", FloorDiv(x[0].dim(1) - length, step) + 1},
      {"kernel", length},
      {"stride", step},
      {"dilation", 1}};
  const Parts frames = Map(x, [&](Var part) {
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
