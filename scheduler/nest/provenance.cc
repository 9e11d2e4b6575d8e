#include "ferrite/scheduler/nest/provenance.h"

#include <algorithm>
#include <string>
#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

const std::string& OperatorOf(const Node& node) {
  return node.origin.empty() ? node.op : node.origin;
}

bool DoesWork(const Node& node) {
  return node.primitive == Primitive::kCall ||
         (!node.operands.empty() && !IsView(node));
}

std::vector<std::string> OperatorsOf(const Nest& nest, const Graph& graph) {
  std::vector<std::string> names;
  for (int id : nest.nodes) {
    const Node& node = graph.nodes[id];
    const std::string& name = OperatorOf(node);
    if (DoesWork(node) && std::ranges::find(names, name) == names.end()) {
      names.push_back(name);
    }
  }
  if (names.empty()) names.emplace_back("copy");
  return names;
}

}  // namespace ferrite
