// ONNX stretches any extent that is 1 when the model runs, and Ferrite only the
// constant 1. Two different sizes that meet are nearly always equal, and a
// graph that assumes so is the fastest. So they are taken to be, unless an
// example shows otherwise, or one comes from data, for which there can be no
// example.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_BROADCASTING_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_BROADCASTING_H_

#include "ferrite/frontends/onnx/call.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/shape.h"

namespace ferrite::onnx {

// What two extents broadcast to.
Expr CommonExtent(Tracer& tracer, const Expr& a, const Expr& b);

// The same for shapes, which are aligned at their ends.
Shape CommonShape(Tracer& tracer, Shape a, Shape b);

// Makes each extent of `x` the constant 1 or else the one that it meets in
// `shape`, which has come from CommonShape.
Var Conform(Var x, const Shape& shape);

// The call with its inputs so conformed, but for their last `kept` axes.
Call Conformed(const Call& call, int kept = 0);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_BROADCASTING_H_
