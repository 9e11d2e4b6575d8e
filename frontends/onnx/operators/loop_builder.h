// A loop whose body is traced again until it fits every iteration.

#ifndef FERRITE_FRONTENDS_ONNX_OPERATORS_LOOP_BUILDER_H_
#define FERRITE_FRONTENDS_ONNX_OPERATORS_LOOP_BUILDER_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/expr.h"

namespace ferrite::onnx {

// What one iteration gives.
struct Iteration {
  std::optional<Var> goes_on;
  std::vector<Var> carried, stacked;
};

// Traces one iteration into `body`, from its index and the carried values.
using LoopBody = absl::FunctionRef<absl::StatusOr<Iteration>(
    Tracer& body, const Expr& index, const std::vector<Var>& carried)>;

// In a loop's body: the slice of `sequence`, a value from outside, that this
// iteration takes.
Var SliceAt(Tracer& body, Var sequence, int axis, const Expr& index);

// Returns the last carried values, and then the stacks. The body must give a
// condition if `condition` is one. Each extent that it changes becomes a size.
absl::StatusOr<std::vector<Var>> AddLoop(Tracer& tracer,
                                         const std::optional<Expr>& count,
                                         std::optional<Var> condition,
                                         const std::vector<Var>& carried,
                                         LoopBody trace);

}  // namespace ferrite::onnx

#endif  // FERRITE_FRONTENDS_ONNX_OPERATORS_LOOP_BUILDER_H_
