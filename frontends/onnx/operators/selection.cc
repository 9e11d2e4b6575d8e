// Operators whose results have sizes that depend on the data.

#include <array>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

Var NonZero(Call& call) {
  return call.tracer().NonZero(call[0]).Op("transpose");
}

absl::StatusOr<Results> Compress(Call& call) {
  const auto* given = call.Find<int64_t>("axis");
  const Var x = given ? call[0] : call[0].Reshape({Product(call[0].shape())});
  FERRITE_ASSIGN_OR_RETURN(const int axis, Axis(given ? *given : 0, x.rank()));
  FERRITE_RETURN_IF_ERROR(CheckRank(call[1], "the condition", 1, 1));
  // What either has beyond the other's length is left out.
  const Var flags = call[1].Narrow(0, 0, Min(call[1].dim(0), x.dim(axis)));
  return x.Take(axis, call.tracer().NonZero(flags).At(1, 0));
}

absl::StatusOr<Results> Unique(Call& call) {
  Attributes attributes;
  int axis = 0;
  if (const auto* given = call.Find<int64_t>("axis")) {
    FERRITE_ASSIGN_OR_RETURN(axis, Axis(*given, call[0].rank()));
    attributes["axis"] = axis;
  }
  const std::vector<Var> sorted =
      call.tracer().Apply("unique", {call[0]}, attributes);
  const Var inverse = sorted[2].Reshape({Product(sorted[2].shape())});
  if (call.Flag("sorted", true))
    return Results{sorted[0], sorted[1], inverse, sorted[3]};
  const Var order = sorted[1].Op("argsort");
  return Results{sorted[0].Take(axis, order), sorted[1].Take(0, order),
                 order.Op("argsort").Take(0, inverse),
                 sorted[3].Take(0, order)};
}

absl::StatusOr<Results> NonMaxSuppression(Call& call) {
  enum { kBoxes, kScores, kMost, kOverlap, kLeastScore };
  Tracer& tracer = call.tracer();
  Var boxes = call[kBoxes];
  FERRITE_RETURN_IF_ERROR(CheckRank(boxes, "the boxes", 3, 3));
  if (call.Flag("center_point_box")) {
    const Var center = boxes.Narrow(2, 0, 2), half = boxes.Narrow(2, 2, 2) / 2,
              low = center - half;
    boxes = tracer.Concat(std::array{low, center + half}, 2);
  }
  std::vector<Operand> operands = {
      call[kScores], call.Has(kOverlap) ? Operand(call[kOverlap]) : 0.0};
  if (call.Has(kLeastScore)) operands.emplace_back(call[kLeastScore]);
  // A limit beyond the number of boxes is none.
  const Var most = call.Has(kMost)
                       ? call[kMost].Op("clamp", {0, int64_t{1} << 31})
                       : tracer.Full(0, DType::kI64);
  return boxes.Op(
      "non_max_suppression", operands,
      {{"most", Product(tracer.ReadSizes(most, call.Stem(kMost)))}});
}

}  // namespace

Operators SelectionOperators() {
  return {
      {"Compress", 9, "tb", Compress},
      {"NonMaxSuppression", 10, "FF|iFF", NonMaxSuppression},
      {"NonZero", 9, "t", NonZero},
      {"Unique", 11, "t", Unique},
  };
}

}  // namespace ferrite::onnx
