#include "ferrite/runtime/dump/subgraph.h"

#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// In the graph's order.
struct Needs {
  std::set<Value> inputs;
  std::set<int> nodes;
};

Needs FindNeeds(const Graph& graph, std::span<const GraphOutput> outputs,
                const Boundary& boundary) {
  Needs needs;
  std::vector<Value> wanted;
  for (const GraphOutput& output : outputs) wanted.push_back(output.value);
  while (!wanted.empty()) {
    const Value value = wanted.back();
    wanted.pop_back();
    if (boundary.contains(value)) {
      needs.inputs.insert(value);
    } else if (needs.nodes.insert(value.node).second) {
      const std::vector<Value>& operands = graph.nodes[value.node].operands;
      wanted.insert(wanted.end(), operands.begin(), operands.end());
    }
  }
  return needs;
}

std::string TakeName(const std::string& wanted, std::set<std::string>& taken) {
  std::string name = wanted;
  for (int n = 2; !taken.insert(name).second; ++n) {
    name = absl::StrCat(wanted, "_", n);
  }
  return name;
}

}  // namespace

absl::StatusOr<Subgraph> ExtractSubgraph(const Graph& graph,
                                         std::span<const GraphOutput> outputs,
                                         Boundary boundary) {
  for (const GraphInput& input : graph.inputs) {
    boundary[input.value] = input.strides;
  }
  const Needs needs = FindNeeds(graph, outputs, boundary);

  Builder builder(graph.name);
  for (const std::string& size : graph.sizes) builder.Size(size);
  for (const Requirement& requirement : graph.requirements) {
    builder.Require(requirement);
  }
  std::map<Value, Value> copies;
  std::set<std::string> names(graph.sizes.begin(), graph.sizes.end());
  for (const Value value : needs.inputs) {
    copies[value] = builder.Input(TakeName(NameOf(graph, value), names),
                                  graph.type(value), boundary.at(value));
  }
  for (const int id : needs.nodes) {
    Node node = graph.nodes[id];
    for (Value& operand : node.operands) operand = copies.at(operand);
    const int first = builder.graph().nodes.size();
    const std::vector<Value> results = CopyNode(builder, node);
    FERRITE_RETURN_IF_ERROR(builder.status());
    builder.SetOrigin(first, node.origin);
    for (int i = 0; i < std::ssize(results); ++i) {
      copies.try_emplace({id, i}, results[i]);
    }
  }
  for (const GraphOutput& output : outputs) {
    const Value value = copies.at(output.value);
    const auto old = output.overwrites
                         ? copies.find(graph.inputs[*output.overwrites].value)
                         : copies.end();
    old == copies.end() ? builder.Output(output.name, value, output.order)
                        : builder.Overwrite(output.name, value, old->second);
  }
  FERRITE_ASSIGN_OR_RETURN(Graph result, std::move(builder).Build());
  return Subgraph{std::move(result),
                  {needs.inputs.begin(), needs.inputs.end()}};
}

std::string NameOf(const Graph& graph, Value value) {
  const std::vector<std::string>& names = graph.nodes[value.node].names;
  if (value.result < std::ssize(names) && !names[value.result].empty()) {
    return names[value.result];
  }
  return value.result == 0 ? absl::StrCat("v", value.node)
                           : absl::StrCat("v", value.node, "_", value.result);
}

}  // namespace ferrite
