// What the operators of attention share. Tensors of heads are
// [batch, heads, length, width].

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_HEADS_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_HEADS_H_

#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"

namespace ferrite::onnx {

// From [batch, length, heads * width], and back.
Var SplitHeads(Var x, const Expr& heads);
Var JoinHeads(Var x);

// Repeats each head of `x` for the queries' heads that share it.
Var ForEachHead(Var x, Var queries);

Var HideUnless(Var scores, Var is_seen);

// Turns pairs among the first elements of each head. `cos` and `sin` are
// [batch, length, pairs]. The members of a pair are neighbours if
// `interleaved`, and otherwise `pairs` apart.
Var Rotate(Var x, Var cos, Var sin, bool interleaved);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_HEADS_H_
