// The reverses of sliding windows.

#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/operators/operators.h"
#include "ferrite/frontends/onnx/operators/sliding.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

absl::StatusOr<Results> Col2Im(Call& call) {
  const Var x = call[0];
  FERRITE_RETURN_IF_ERROR(CheckRank(x, "the input", 3, 3));
  FERRITE_ASSIGN_OR_RETURN(Shape shape, call.Sizes(1));
  FERRITE_ASSIGN_OR_RETURN(const Shape block, call.Sizes(2));
  const int count = std::ssize(shape);
  if (std::ssize(block) != count)
    return Invalid("the image and the block must have one rank");
  FERRITE_ASSIGN_OR_RETURN(const Shape stride,
                           PerAxis(call, "strides", count, 1));
  FERRITE_ASSIGN_OR_RETURN(const Shape dilation,
                           PerAxis(call, "dilations", count, 1));
  FERRITE_ASSIGN_OR_RETURN(const Shape pads,
                           PerAxis(call, "pads", 2 * count, 0));
  Shape points = block;  // the taps, and then the steps
  for (int i = 0; i < count; ++i) {
    shape[i] += pads[i] + pads[count + i];
    points.push_back(
        FloorDiv(shape[i] - (block[i] - 1) * dilation[i] - 1, stride[i]) + 1);
  }
  Tracer& tracer = call.tracer();
  const Shape leading = {x.dim(0), FloorDiv(x.dim(1), Max(Product(block), 1))};
  Shape columns = points;
  columns.insert(columns.begin(), leading.begin(), leading.end());
  shape.insert(shape.begin(), leading.begin(), leading.end());
  std::vector<Operand> operands = {
      x.Reshape(columns).MoveAxis(0, -1).MoveAxis(0, -1)};
  for (int i = 0; i < count; ++i) {
    const Var tap = tracer.Iota(points, i) * dilation[i];
    operands.emplace_back(tap + tracer.Iota(points, count + i) * stride[i]);
  }
  Var y = tracer.Full(0, x.dtype(), shape)
              .Op("scatter_add", operands,
                  {{"axes", AsSizes(AxesFrom(2, 2 + count))}});
  for (int i = 0; i < count; ++i)
    y = y.Pad(2 + i, -pads[i], -pads[count + i], 0);
  return y;
}

absl::StatusOr<Results> MaxUnpool(Call& call) {
  const Var x = call[0];
  FERRITE_ASSIGN_OR_RETURN(const Sliding sliding, Sliding::Read(call, x));
  Shape shape = x.shape();
  for (int i = 0; i + 2 < x.rank(); ++i)
    shape[2 + i] = (shape[2 + i] - 1) * sliding.stride[i] + sliding.kernel[i] -
                   sliding.before[i] - sliding.after[i];
  // The indices count in the tensor that was pooled.
  FERRITE_ASSIGN_OR_RETURN(shape, call.Has(2) ? call.Sizes(2) : shape);
  return call.tracer()
      .Full(0, x.dtype(), {Product(shape)})
      .Op("scatter", {x, call[1]}, {{"axes", 0}})
      .Reshape(shape);
}

}  // namespace

Operators UnslidingOperators() {
  return {
      {"Col2Im", 18, "tii", Col2Im},
      {"MaxUnpool", 9, "fi|i", MaxUnpool},
  };
}

}  // namespace ferrite::onnx
