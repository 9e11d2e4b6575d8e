// Runs a graph's definition node by node, over tensors or over anything else
// that can stand for them.

#ifndef FERRITE_IR_INTERPRETER_WALK_H_
#define FERRITE_IR_INTERPRETER_WALK_H_

#include <cstddef>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

// Checks `inputs` and `sizes` against the types and requirements of `graph`.
absl::Status CheckCall(const Graph& graph, std::span<const Tensor> inputs,
                       const SizeBindings& sizes);

// For each node, the last node that reads it, or for an output the number of
// nodes.
std::vector<int> LastUses(const Graph& graph);

// Runs a graph that Define has returned. Each input becomes `T(input)`, and
// `evaluate` gives the results of each other node, from its position.
template <typename T>
absl::StatusOr<std::vector<T>> WalkDefinition(
    const Graph& graph, std::span<const Tensor> inputs,
    const SizeBindings& sizes,
    absl::FunctionRef<absl::StatusOr<std::vector<T>>(
        int id, std::span<const T* const> operands)>
        evaluate) {
  FERRITE_RETURN_IF_ERROR(CheckCall(graph, inputs, sizes));
  const std::vector<int> last_uses = LastUses(graph);
  std::vector<std::vector<T>> results(graph.nodes.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    results[graph.inputs[i].value.node].emplace_back(inputs[i]);
  }
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    if (node.primitive == Primitive::kInput) continue;
    std::vector<const T*> operands;
    for (const Value value : node.operands) {
      operands.push_back(&results[value.node][value.result]);
    }
    FERRITE_ASSIGN_OR_RETURN(results[id], evaluate(id, operands));
    for (const Value value : node.operands) {
      if (last_uses[value.node] == id) results[value.node].clear();
    }
  }
  std::vector<T> outputs;
  for (const GraphOutput& output : graph.outputs) {
    outputs.push_back(results[output.value.node][output.value.result]);
  }
  return outputs;
}

template <typename T>
using Evaluator = absl::StatusOr<std::vector<T>>(
    const Node& node, std::span<const T* const> operands,
    const SizeBindings& sizes);

// The same for any graph, where a node's place does not matter.
template <typename T>
absl::StatusOr<std::vector<T>> Walk(const Graph& source,
                                    std::span<const Tensor> inputs,
                                    const SizeBindings& sizes,
                                    Evaluator<T>& evaluate) {
  FERRITE_ASSIGN_OR_RETURN(const Graph graph, Define(source));
  return WalkDefinition<T>(graph, inputs, sizes,
                           [&](int id, std::span<const T* const> operands) {
                             return evaluate(graph.nodes[id], operands, sizes);
                           });
}

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_WALK_H_
