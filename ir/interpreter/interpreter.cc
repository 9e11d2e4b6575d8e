#include "ferrite/ir/interpreter/interpreter.h"

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/node.h"
#include "ferrite/ir/interpreter/walk.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

absl::StatusOr<std::vector<Tensor>> Interpret(const Graph& graph,
                                              std::span<const Tensor> inputs,
                                              const SizeBindings& sizes) {
  SizeBindings all = sizes;
  return InterpretAndBind(graph, inputs, all);
}

absl::StatusOr<std::vector<Tensor>> InterpretAndBind(
    const Graph& graph, std::span<const Tensor> inputs, SizeBindings& sizes) {
  return interpreter::Walk<Tensor>(graph, inputs, sizes,
                                   interpreter::EvaluateNode);
}

}  // namespace ferrite
