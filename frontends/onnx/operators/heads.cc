#include "ferrite/frontends/onnx/operators/heads.h"

#include <array>
#include <cmath>
#include <vector>

#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"

namespace ferrite::onnx {

Var SplitHeads(Var x, const Expr& heads) {
  return x
      .Reshape({x.dim(0), x.dim(1), heads, FloorDiv(x.dim(2), Max(heads, 1))})
      .MoveAxis(2, 1);
}

Var JoinHeads(Var x) {
  return x.MoveAxis(1, 2).Reshape({x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Var ForEachHead(Var x, Var queries) {
  const Expr repeats = FloorDiv(queries.dim(1), Max(x.dim(1), 1));
  if (x.dim(1) == queries.dim(1)) return x;
  x.tracer().RequireEqual(
      x.dim(1) * repeats, queries.dim(1),
      "the heads of the keys must divide those of the queries");
  return x.Repeat(1, repeats);
}

Var HideUnless(Var scores, Var is_seen) {
  return Select(is_seen, scores, -HUGE_VAL);
}

Var Rotate(Var x, Var cos, Var sin, bool interleaved) {
  const Expr width = 2 * cos.dim(-1);
  cos = cos.Unsqueeze(1);
  sin = sin.Unsqueeze(1);
  // The two members of each pair lie along an axis of their own.
  const int axis = interleaved ? 4 : 3;
  Shape paired = {x.dim(0), x.dim(1), x.dim(2), cos.dim(-1)};
  paired.insert(paired.begin() + axis, 2);
  const Var head = x.Narrow(3, 0, width);
  const Var pairs = head.Reshape(paired);
  const Var a = pairs.At(axis, 0), b = pairs.At(axis, 1);
  const Var a_cos = a * cos, a_sin = a * sin;
  const std::array turned = {(a_cos - b * sin).Unsqueeze(axis),
                             (a_sin + b * cos).Unsqueeze(axis)};
  std::vector<Var> parts = {
      x.tracer().Concat(turned, axis).Reshape(head.shape())};
  if (width != x.dim(3)) parts.push_back(x.Narrow(3, width, x.dim(3) - width));
  return x.tracer().Concat(parts, 3);
}

}  // namespace ferrite::onnx
