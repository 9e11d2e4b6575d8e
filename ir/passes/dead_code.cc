#include "ferrite/ir/passes/dead_code.h"

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

absl::StatusOr<Graph> RemoveDeadCode(Graph graph) {
  std::vector<bool> live(graph.nodes.size());
  for (const GraphInput& input : graph.inputs) live[input.value.node] = true;
  for (const GraphOutput& output : graph.outputs)
    live[output.value.node] = true;
  const std::map<std::string, int> definitions = FindDefinitions(graph);
  const auto need = [&](const std::string& size) {
    if (const auto found = definitions.find(size); found != definitions.end())
      live[found->second] = true;
  };
  for (const Requirement& requirement : graph.requirements)
    requirement.expr.ForEachLeaf([&](const Atom& size) { need(size.name); });
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    if (!live[id]) continue;
    if (!definitions.empty()) ForEachSize(graph.nodes[id], need);
    for (const Value operand : graph.nodes[id].operands)
      live[operand.node] = true;
  }

  std::vector<Node>& nodes = graph.nodes;
  std::vector<int> new_id(nodes.size());
  size_t kept = 0;
  const auto renumber = [&](Value& value) { value.node = new_id[value.node]; };
  for (size_t id = 0; id < nodes.size(); ++id) {
    if (!live[id]) continue;
    for (Value& operand : nodes[id].operands) renumber(operand);
    if (kept != id) nodes[kept] = std::move(nodes[id]);
    new_id[id] = kept++;
  }
  nodes.resize(kept);
  for (GraphInput& input : graph.inputs) renumber(input.value);
  for (GraphOutput& output : graph.outputs) renumber(output.value);
  return graph;
}

std::vector<int> CountUses(const Graph& graph) {
  std::vector<int> uses(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    for (const Value operand : node.operands) ++uses[operand.node];
  }
  for (const GraphOutput& output : graph.outputs) ++uses[output.value.node];
  return uses;
}

}  // namespace ferrite
