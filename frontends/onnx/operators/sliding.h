// How the window of a convolution or a pool moves, as ONNX's attributes say.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_SLIDING_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_SLIDING_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"

namespace ferrite::onnx {

// Each list has an entry for each spatial axis of `x`.
struct Sliding {
  // `kernel` is the default for the attribute `kernel_shape`. For the automatic
  // paddings, `before` and `after` are those of a window that is not
  // transposed.
  static absl::StatusOr<Sliding> Read(Call& call, Var x, Shape kernel = {});

  // From the window's first point to its last.
  Expr Span(int axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
  // Divides `total` between the two ends of an axis.
  void SetPadding(int axis, const Expr& total);
  // As Ferrite's convolutions and pools take them.
  Attributes attributes() const;

  std::string_view auto_pad;
  std::vector<Expr> kernel, stride, dilation, before, after;
};

// The attribute `name`, which must have `count` entries of at least `least`.
// They are all that by default.
absl::StatusOr<std::vector<Expr>> PerAxis(Call& call, std::string_view name,
                                          int count, int64_t least);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_SLIDING_H_
