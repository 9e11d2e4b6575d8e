// Runs a graph's definition node by node, over tensors or over anything else
// that can stand for them.

#ifndef FERRITE_IR_INTERPRETER_WALK_H_
#define FERRITE_IR_INTERPRETER_WALK_H_

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/frame.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

// The tensors that a T consists of. The first decides the course of control.
inline std::array<Tensor*, 1> Planes(Tensor& tensor) { return {&tensor}; }

template <typename T>
class Walker {
 public:
  using Results = absl::StatusOr<std::vector<T>>;

  // Gives the results of node `id`, which is neither an input nor a control
  // node. `graph` is one that Define has returned, and lasts as the walker
  // does.
  using Evaluator = absl::FunctionRef<Results(
      const Graph& graph, int id, std::span<const T* const> operands,
      const SizeBindings& sizes)>;

  explicit Walker(Evaluator evaluate) : evaluate_(evaluate) {}

  // Each input becomes `T(input)`. `sizes` gains those that `graph` defines.
  Results Call(const Graph& graph, std::span<const Tensor> inputs,
               SizeBindings& sizes) {
    FERRITE_ASSIGN_OR_RETURN(const Graph* defined, Definition(graph));
    FERRITE_RETURN_IF_ERROR(CheckCall(*defined, inputs, sizes));
    return Run(graph, std::vector<T>(inputs.begin(), inputs.end()), sizes);
  }

 private:
  static const Tensor& Leading(T& value) { return *Planes(value)[0]; }
  static bool IsTrue(T& condition) {
    return Leading(condition).GetBits(0) != 0;
  }

  absl::StatusOr<const Graph*> Definition(const Graph& graph) {
    if (!definitions_.contains(&graph)) {
      FERRITE_ASSIGN_OR_RETURN(definitions_[&graph], Define(graph));
    }
    return &definitions_[&graph];
  }

  // `sizes` is narrowed to those of the graph, and gains those that it defines.
  Results Run(const Graph& source, std::vector<T> inputs, SizeBindings& sizes) {
    FERRITE_ASSIGN_OR_RETURN(const Graph* graph, Definition(source));
    Frame frame(*graph, sizes);
    FERRITE_RETURN_IF_ERROR(frame.CheckRequirements());
    std::vector<std::vector<T>> results(graph->nodes.size());
    for (size_t i = 0; i < inputs.size(); ++i)
      results[graph->inputs[i].value.node].push_back(std::move(inputs[i]));
    for (int id = 0; id < std::ssize(graph->nodes); ++id) {
      const Node& node = graph->nodes[id];
      if (node.primitive == Primitive::kInput) continue;
      std::vector<const T*> operands;
      for (const Value value : node.operands)
        operands.push_back(&results[value.node][value.result]);
      FERRITE_ASSIGN_OR_RETURN(results[id],
                               IsControl(node)
                                   ? Control(node, operands, sizes)
                                   : evaluate_(*graph, id, operands, sizes));
      if (IsControl(node)) FERRITE_RETURN_IF_ERROR(frame.CheckRequirements());
      for (const Value value : node.operands) {
        if (frame.IsLastUse(value, id)) results[value.node].clear();
      }
    }
    std::vector<T> outputs;
    for (const GraphOutput& output : graph->outputs)
      outputs.push_back(results[output.value.node][output.value.result]);
    return outputs;
  }

  Results Control(const Node& node, std::span<const T* const> operands,
                  SizeBindings& sizes) {
    std::vector<T> values;
    for (const T* operand : operands) values.push_back(*operand);
    if (node.primitive == Primitive::kReadSize) {
      FERRITE_RETURN_IF_ERROR(ReadSize(node, Leading(values[0]), sizes));
      return values;
    }
    if (node.primitive != Primitive::kIf)
      return Repeat(node, std::move(values), sizes);
    SizeBindings inner = sizes;
    const GraphRef& branch =
        node.Get<GraphRef>(IsTrue(values[0]) ? "then" : "else");
    FERRITE_ASSIGN_OR_RETURN(
        values, Run(*branch, {values.begin() + 1, values.end()}, inner));
    BindExtents(node, values, sizes);
    return values;
  }

  // Binds the sizes of `node` that its first results, `values`, show.
  static void BindExtents(const Node& node, std::span<T> values,
                          SizeBindings& sizes) {
    for (const auto& [size, result, axis] : DefinedExtents(node)) {
      if (result < std::ssize(values))
        sizes[size] = Leading(values[result]).shape()[axis];
    }
  }

  Results Repeat(const Node& node, std::vector<T> values, SizeBindings& sizes) {
    const Loop loop(node);
    bool goes_on = loop.first == 0 || IsTrue(values[0]);
    values.erase(values.begin(), values.begin() + loop.first);
    std::vector<std::vector<T>> rows(node.results.size() - loop.carried);
    for (int64_t& index = sizes[loop.index];; ++index) {
      BindExtents(node, std::span(values).first(loop.carried), sizes);
      if (!goes_on || (loop.count && loop.count->Evaluate(sizes) == index))
        break;
      FERRITE_RETURN_IF_ERROR(CheckIterations(++iterations_));
      SizeBindings inner = sizes;
      FERRITE_ASSIGN_OR_RETURN(std::vector<T> outputs,
                               Run(loop.body, values, inner));
      goes_on = loop.first == 0 || IsTrue(outputs[0]);
      auto output = outputs.begin() + loop.first;
      for (int i = 0; i < loop.carried; ++i) values[i] = std::move(*output++);
      for (std::vector<T>& stack : rows) stack.push_back(std::move(*output++));
    }
    values.erase(values.begin() + loop.carried, values.end());
    for (std::vector<T>& stack : rows) {
      FERRITE_ASSIGN_OR_RETURN(const Tensor empty,
                               EmptyStack(node.results[values.size()], sizes));
      const auto planes = Planes(values.emplace_back(empty));
      for (size_t plane = 0; plane < planes.size() && !stack.empty(); ++plane) {
        std::vector<const Tensor*> parts;
        for (T& row : stack) parts.push_back(Planes(row)[plane]);
        FERRITE_ASSIGN_OR_RETURN(*planes[plane], Stack(parts));
      }
    }
    BindExtents(node, values, sizes);
    return values;
  }

  Evaluator evaluate_;
  std::map<const Graph*, Graph> definitions_;
  int64_t iterations_ = 0;
};

// Walks `graph` with a function for which a node's place does not matter.
template <typename T>
absl::StatusOr<std::vector<T>> Walk(
    const Graph& graph, std::span<const Tensor> inputs, SizeBindings& sizes,
    absl::StatusOr<std::vector<T>> (&evaluate)(const Node&,
                                               std::span<const T* const>,
                                               const SizeBindings&)) {
  const auto at = [&](const Graph& defined, int id,
                      std::span<const T* const> operands,
                      const SizeBindings& bound) {
    return evaluate(defined.nodes[id], operands, bound);
  };
  return Walker<T>(at).Call(graph, inputs, sizes);
}

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_WALK_H_
