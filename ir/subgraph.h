// Graphs of scalars as the combiners of `scan` and `reduce`.
//
//   Builder f("larger");
//   Value a = f.Input("a", {DType::kF32}), b = f.Input("b", {DType::kF32});
//   f.Output("y", f.Call("maximum", {a, b}));
//   ScalarFunction larger = *ToScalarFunction(*std::move(f).Build());
//   builder.Call("scan", {x}, {{"axis", Expr(0)}, {"combine", larger}});

#ifndef FERRITE_IR_SUBGRAPH_H_
#define FERRITE_IR_SUBGRAPH_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/scalar_function.h"

namespace ferrite {

// Composites are expanded, and equal operations become one. Fails, with the
// reason, unless all of `graph` is pointwise work on tensors of rank 0.
absl::StatusOr<ScalarFunction> ToScalarFunction(const Graph& graph);

// The graph that gives `function` again. Precondition: that is well formed.
Graph ToGraph(const ScalarFunction& function);

}  // namespace ferrite

#endif  // FERRITE_IR_SUBGRAPH_H_
