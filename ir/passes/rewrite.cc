#include "ferrite/ir/passes/rewrite.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// Names those of `values` that come from `first_node` or later.
void InheritNames(Builder& builder, const Node& node,
                  const std::vector<Value>& values, int first_node) {
  for (size_t i = 0; i < node.names.size() && i < values.size(); ++i) {
    if (values[i].node >= first_node) builder.SetName(values[i], node.names[i]);
  }
}

const std::string& OriginName(const Node& node) {
  return node.origin_name.empty() && !node.names.empty() ? node.names[0]
                                                         : node.origin_name;
}

}  // namespace

absl::StatusOr<Graph> Rewrite(Graph graph, RewriteRule rule) {
  Builder builder(graph.name);
  for (const std::string& size : graph.sizes) builder.Size(size);
  for (const Requirement& requirement : graph.requirements) {
    builder.Require(requirement);
  }

  std::vector<std::vector<Value>> replacements;
  const auto replace = [&](Value value) {
    return replacements[value.node][value.result];
  };
  auto input = graph.inputs.begin();
  for (Node& node : graph.nodes) {
    const int first = builder.graph().nodes.size();
    for (Value& operand : node.operands) operand = replace(operand);
    node.origin_name = OriginName(node);
    Replacement values;
    if (node.primitive == Primitive::kInput) {
      values = {builder.Input(input->name, node.results[0], input->strides,
                              input->initial)};
      ++input;
    } else {
      values = rule(builder, node, replacements.size());
    }
    if (!values) {
      values = builder.Adopt(std::move(node));
    } else if (builder.status().ok()) {
      InheritNames(builder, node, *values, first);
      const bool outermost =
          node.primitive == Primitive::kComposite && node.origin.empty();
      builder.SetOrigin(first, outermost ? node.op : node.origin,
                        node.origin_name);
    }
    FERRITE_RETURN_IF_ERROR(builder.status());
    replacements.push_back(*std::move(values));
  }

  for (GraphOutput& output : graph.outputs) {
    output.value = replace(output.value);
    builder.AddOutput(std::move(output));
  }
  return std::move(builder).Build();
}

std::vector<Value> CopyNode(Builder& builder, const Node& node) {
  std::vector<Value> results =
      node.primitive == Primitive::kConstant
          ? std::vector{builder.Constant(node.data)}
          : builder.Apply(node.op, {node.operands.begin(), node.operands.end()},
                          node.attributes);
  InheritNames(builder, node, results, 0);
  return results;
}

}  // namespace ferrite
