#include "ferrite/scheduler/control/cutting.h"

#include <algorithm>
#include <climits>
#include <map>
#include <string>
#include <vector>

#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"

namespace ferrite {
namespace {

// Bounds the recursion that copies a view of a view.
constexpr int kMaxCopiedDepth = 16;

std::vector<bool> FindCopied(const Graph& graph) {
  std::vector<int> depths;  // 0 for what is not copied
  std::vector<bool> copied;
  for (const Node& node : graph.nodes) {
    const bool is_source =
        node.operands.empty() && node.primitive != Primitive::kInput &&
        !IsControl(node) && node.primitive != Primitive::kCall;
    const int depth = is_source      ? 1
                      : IsView(node) ? depths[node.operands[0].node] + 1
                                     : 0;
    depths.push_back(depth > kMaxCopiedDepth ? 0 : depth);
    copied.push_back(depths.back() > 0);
  }
  return copied;
}

// How many operands of `node` the segment ahead of it evaluates. Subgraphs read
// the rest from memory.
int CountEvaluated(const Node& node) {
  if (node.primitive == Primitive::kIf) return 1;
  if (node.primitive != Primitive::kFor && node.primitive != Primitive::kWhile)
    return std::ssize(node.operands);
  const Loop loop(node);
  return loop.first + loop.carried;
}

// The first and the last segment that need a value.
struct Demand {
  void Include(Demand other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }

  int first = INT_MAX;
  int last = -1;
};

}  // namespace

std::vector<Cut> CutAtControl(const Graph& graph) {
  const int count = std::ssize(graph.nodes);
  const std::map<std::string, int> definitions = FindDefinitions(graph);
  // For each node, the first segment that can use its results.
  std::vector<int> ready(count);
  const auto known_from = [&](const std::string& size) {
    const auto found = definitions.find(size);
    return found == definitions.end() ? 0 : ready[found->second];
  };
  int last = 0;
  for (int id = 0; id < count; ++id) {
    const Node& node = graph.nodes[id];
    int earliest = 0;
    for (const Value operand : node.operands)
      earliest = std::max(earliest, ready[operand.node]);
    ForEachSize(node, [&](const std::string& size) {
      earliest = std::max(earliest, known_from(size));
    });
    ready[id] = earliest + (IsControl(node) ? 1 : 0);
    last = std::max(last, ready[id]);
  }

  std::vector<Cut> cuts(last + 1);
  for (const Requirement& requirement : graph.requirements) {
    int cut = 0;
    requirement.expr.ForEachLeaf(
        [&](const Atom& size) { cut = std::max(cut, known_from(size.name)); });
    cuts[cut].requirements.push_back(requirement);
  }

  const std::vector<bool> copied = FindCopied(graph);
  std::map<Value, Demand> demands;
  for (const GraphOutput& output : graph.outputs)
    demands[output.value] = {last, last};
  for (int id = count; id-- > 0;) {
    const Node& node = graph.nodes[id];
    Demand own;
    for (int result = 0; result < std::ssize(node.results); ++result)
      own.Include(demands[{id, result}]);
    if (IsControl(node)) {
      own.first = ready[id] - 1;
      cuts[own.first].controls.push_back(id);
    } else if (!copied[id] && node.primitive != Primitive::kInput) {
      cuts[own.first].nodes.push_back(id);
      for (int result = 0; result < std::ssize(node.results); ++result) {
        if (demands[{id, result}].last > own.first)
          cuts[own.first].kept.push_back({id, result});
      }
    }
    const int evaluated = CountEvaluated(node);
    for (int i = 0; i < std::ssize(node.operands); ++i)
      demands[node.operands[i]].Include(
          copied[id] ? own
                     : Demand{own.first, own.first + (i < evaluated ? 0 : 1)});
  }
  for (Cut& cut : cuts) {
    std::ranges::reverse(cut.nodes);
    std::ranges::reverse(cut.kept);
    std::ranges::reverse(cut.controls);
  }
  return cuts;
}

}  // namespace ferrite
