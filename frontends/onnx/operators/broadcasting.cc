#include "ferrite/frontends/onnx/operators/broadcasting.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"

namespace ferrite::onnx {

Expr CommonExtent(Tracer& tracer, const Expr& a, const Expr& b) {
  if (a == b || b == 1) return a;
  if (a == 1 || (b.is_constant() && !a.is_constant())) return b;
  if (a.is_constant()) return a;
  if (!tracer.DependsOnData(a) && !tracer.DependsOnData(b))
    return tracer.Example(a) == 1 && tracer.Example(b) != 1 ? b : a;
  return tracer.Abbreviate(b + (a - b) * Min(Max(a - 1, 1 - a), 1));
}

Shape CommonShape(Tracer& tracer, Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (int i = 1; i <= std::ssize(b); ++i)
    a.end()[-i] = CommonExtent(tracer, a.end()[-i], b.end()[-i]);
  return a;
}

Var Conform(Var x, const Shape& shape) {
  Tracer& tracer = x.tracer();
  for (int axis = 0; axis < x.rank(); ++axis) {
    Shape extents = x.shape();
    const Expr from = extents[axis], to = shape.end()[axis - x.rank()];
    if (from == to || from.is_constant()) continue;
    const std::string meeting =
        absl::StrCat("the extents ", from, " and ", to, " meet, so ");
    if (tracer.DependsOnData(from) || tracer.DependsOnData(to)) {
      tracer.RequireEqual(
          Min(Max(from - 1, 1 - from), Max(from - to, to - from)), 0,
          meeting + "the first must be 1 or they must be equal");
      x = x.Take(axis, tracer.Iota({to}).Op("minimum", {from - 1}));
    } else if (tracer.Example(from) == 1 && tracer.Example(to) != 1) {
      tracer.RequireEqual(
          from, 1, meeting + "the model was imported for the first being 1");
      extents[axis] = 1;
      x = x.Reshape(extents);
    }
  }
  return x;
}

Call Conformed(const Call& call, int kept) {
  const auto leading = [&](int input) {
    Shape shape = call[input].shape();
    shape.resize(std::max(call[input].rank() - kept, 0));
    return shape;
  };
  Shape common;
  for (int i = 0; i < call.input_count(); ++i) {
    if (call.Has(i)) common = CommonShape(call.tracer(), common, leading(i));
  }
  Items inputs = call.inputs();
  for (int i = 0; i < call.input_count(); ++i) {
    if (!call.Has(i) || call[i].rank() <= kept) continue;
    Shape shape = common;
    for (int axis = -kept; axis < 0; ++axis) shape.push_back(call[i].dim(axis));
    inputs[i] = Conform(call[i], shape);
  }
  return call.With(std::move(inputs));
}

}  // namespace ferrite::onnx
