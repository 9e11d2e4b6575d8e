#include "ferrite/ir/passes/bind_sizes.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/passes/decompose.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

absl::StatusOr<Graph> Bind(const Graph& source, SizeMap values) {
  std::erase_if(values, [&](const auto& size) {
    return std::ranges::count(source.sizes, size.first) == 0;
  });
  if (values.empty()) return source;
  // What it removes depends on which extents are constant.
  const bool squeezes =
      std::ranges::count(source.nodes, "squeeze", &Node::op) > 0;
  FERRITE_ASSIGN_OR_RETURN(Graph graph, squeezes ? Decompose(source) : source);
  Builder builder(graph.name);
  for (const std::string& size : graph.sizes) {
    if (!values.contains(size)) builder.Size(size);
  }
  for (const auto& [expr, is_equality, reason] : graph.requirements)
    builder.Require({Substitute(expr, values), is_equality, reason});
  std::vector<std::vector<Value>> copies;
  auto input = graph.inputs.begin();
  for (const Node& node : graph.nodes) {
    std::vector<Operand> operands;
    for (const Value operand : node.operands)
      operands.emplace_back(copies[operand.node][operand.result]);
    Attributes attributes = Substitute(node.attributes, values);
    for (auto& [key, attribute] : attributes) {
      if (auto* subgraph = std::get_if<GraphRef>(&attribute)) {
        FERRITE_ASSIGN_OR_RETURN(Graph bound, Bind(**subgraph, values));
        *subgraph = std::make_shared<const Graph>(std::move(bound));
      }
    }
    if (node.primitive == Primitive::kInput) {
      copies.push_back(
          {builder.Input(input->name, Substitute(node.results[0], values),
                         Substitute(input->strides, values), input->initial)});
      ++input;
    } else {
      copies.push_back(
          node.data ? std::vector{builder.Constant(node.data)}
                    : builder.Apply(node.op, operands, std::move(attributes)));
    }
    FERRITE_RETURN_IF_ERROR(builder.status());
    for (size_t i = 0; i < node.names.size(); ++i)
      builder.SetName(copies.back()[i], node.names[i]);
  }
  for (GraphOutput& output : graph.outputs) {
    output.value = copies[output.value.node][output.value.result];
    builder.AddOutput(std::move(output));
  }
  return std::move(builder).Build();
}

}  // namespace

absl::StatusOr<Graph> BindSizes(const Graph& graph,
                                const SizeBindings& values) {
  for (const auto& [name, value] : values) {
    if (std::ranges::count(graph.sizes, name) == 0)
      return Invalid("the graph has no size '", absl::Utf8SafeCEscape(name),
                     "'");
  }
  return Bind(graph, {values.begin(), values.end()});
}

}  // namespace ferrite
