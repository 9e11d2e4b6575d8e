#include "ferrite/runtime/dump/subgraph.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

// In the graph's order.
struct Needs {
  std::set<Value> inputs;
  std::set<int> nodes;
  std::set<std::string> given;  // the data sizes of the inputs
};

Needs FindNeeds(const Graph& graph, std::span<const GraphOutput> outputs,
                const Boundary& boundary) {
  Needs needs;
  std::vector<Value> wanted;
  const std::map<std::string, int> definitions = FindDefinitions(graph);
  const auto need = [&](const std::string& size) {
    const auto found = definitions.find(size);
    if (found == definitions.end()) return;
    boundary.contains({found->second}) ? void(needs.given.insert(size))
                                       : wanted.push_back({found->second});
  };
  for (const GraphOutput& output : outputs) wanted.push_back(output.value);
  while (!wanted.empty()) {
    const Value value = wanted.back();
    wanted.pop_back();
    if (boundary.contains(value)) {
      needs.inputs.insert(value);
      for (const Expr& extent : graph.type(value).shape) {
        extent.ForEachLeaf([&](const Atom& size) {
          if (definitions.contains(size.name)) needs.given.insert(size.name);
        });
      }
    } else if (needs.nodes.insert(value.node).second) {
      const Node& node = graph.nodes[value.node];
      wanted.insert(wanted.end(), node.operands.begin(), node.operands.end());
      ForEachSize(node, need);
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
  std::vector<std::string> sizes = graph.sizes;
  sizes.insert(sizes.end(), needs.given.begin(), needs.given.end());
  for (const std::string& size : sizes) builder.Size(size);
  for (const int id : needs.nodes)
    std::ranges::move(DefinedSizes(graph.nodes[id]), std::back_inserter(sizes));
  for (const Requirement& requirement : graph.requirements) {
    if (IsWithin(requirement.expr, sizes)) builder.Require(requirement);
  }
  std::map<Value, Value> copies;
  std::set<std::string> names(sizes.begin(), sizes.end());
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
