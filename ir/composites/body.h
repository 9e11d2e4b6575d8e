// The body of a loop, for a composite to fill in.
//
//   Body body(call);
//   const Var x = body.Input(call[0].type());
//   const GraphRef square = body.Finish({x * x});
//   return call.Op("for", {call[0]}, {{"body", square}, {"count", 3}});

#ifndef FERRITE_IR_COMPOSITES_BODY_H_
#define FERRITE_IR_COMPOSITES_BODY_H_

#include <initializer_list>

#include "ferrite/ir/call.h"
#include "ferrite/ir/emitter.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

class Body {
 public:
  explicit Body(Call& call);

  // Makes the sizes in `expr` known within, and returns it.
  Expr Import(Expr expr);

  // Its sizes are imported.
  Var Input(const TensorType& type);

  // A mistake within becomes the call's.
  GraphRef Finish(std::initializer_list<Var> outputs);

 private:
  Emitter& outer_;
  Emitter emitter_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_COMPOSITES_BODY_H_
