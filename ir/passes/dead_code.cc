#include "ferrite/ir/passes/dead_code.h"

#include <cstddef>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

absl::StatusOr<Graph> RemoveDeadCode(const Graph& graph) {
  std::vector<bool> live(graph.nodes.size());
  for (const GraphInput& input : graph.inputs) live[input.value.node] = true;
  for (const GraphOutput& output : graph.outputs)
    live[output.value.node] = true;
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const Value operand : graph.nodes[id].operands)
      live[operand.node] = true;
  }

  Graph result = graph;
  std::vector<Node> nodes = std::exchange(result.nodes, {});
  std::vector<int> new_id(nodes.size());
  const auto renumber = [&](Value& value) { value.node = new_id[value.node]; };
  for (size_t id = 0; id < nodes.size(); ++id) {
    if (!live[id]) continue;
    for (Value& operand : nodes[id].operands) renumber(operand);
    new_id[id] = result.nodes.size();
    result.nodes.push_back(std::move(nodes[id]));
  }
  for (GraphInput& input : result.inputs) renumber(input.value);
  for (GraphOutput& output : result.outputs) renumber(output.value);
  return result;
}

}  // namespace ferrite
