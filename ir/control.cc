#include "ferrite/ir/control.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/overload.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"

namespace ferrite {
namespace {

void ForEachSize(std::span<const Expr> list, SizeVisitor visit) {
  for (const Expr& expr : list)
    expr.ForEachLeaf([&](const Atom& leaf) { visit(leaf.name); });
}

}  // namespace

bool IsControl(const Node& node) {
  using enum Primitive;
  const Primitive kind = node.primitive;
  return kind == kReadSize || kind == kIf || kind == kFor || kind == kWhile;
}

bool HasControl(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.attributes.contains(kDefines);
  });
}

std::vector<std::string> DefinedSizes(const Node& node) {
  std::vector<std::string> names;
  if (node.attributes.contains(kDefines)) {
    ForEachSize(node.Get<std::vector<Expr>>(kDefines),
                [&](const std::string& name) { names.push_back(name); });
  }
  return names;
}

std::map<std::string, int> FindDefinitions(const Graph& graph) {
  std::map<std::string, int> definitions;
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    for (const std::string& size : DefinedSizes(graph.nodes[id]))
      definitions[size] = id;
  }
  return definitions;
}

void ForEachSize(const Node& node, SizeVisitor visit) {
  for (const TensorType& type : node.results) ForEachSize(type.shape, visit);
  for (const auto& [key, attribute] : node.attributes) {
    std::visit(
        absl::Overload{
            [&](const Expr& size) { ForEachSize({&size, 1}, visit); },
            [&](const std::vector<Expr>& list) { ForEachSize(list, visit); },
            [&](const GraphRef& graph) {
              std::ranges::for_each(graph->sizes, visit);
            },
            [](const auto&) {}},
        attribute);
  }
}

std::vector<Requirement> EarlyRequirements(const Graph& graph) {
  std::vector<Requirement> early = graph.requirements;
  std::erase_if(early, [&](const Requirement& requirement) {
    return !IsWithin(requirement.expr, graph.sizes);
  });
  return early;
}

bool IsWithin(const Expr& expr, std::span<const std::string> sizes) {
  bool is_within = true;
  expr.ForEachLeaf([&](const Atom& size) {
    is_within &= std::ranges::count(sizes, size.name) > 0;
  });
  return is_within;
}

bool DependsOnData(const TensorType& type, const Graph& graph) {
  return std::ranges::any_of(type.shape, [&](const Expr& extent) {
    return !IsWithin(extent, graph.sizes);
  });
}

void RemoveUnusedSizes(Graph& graph) {
  std::set<std::string> used;
  const auto use = [&](const std::string& size) { used.insert(size); };
  for (const Node& node : graph.nodes) ForEachSize(node, use);
  for (const GraphInput& input : graph.inputs) ForEachSize(input.strides, use);
  for (const Requirement& requirement : graph.requirements)
    ForEachSize({&requirement.expr, 1}, use);
  std::erase_if(graph.sizes,
                [&](const std::string& size) { return !used.contains(size); });
}

std::vector<GraphRef> SubgraphsOf(const Node& node) {
  std::vector<GraphRef> graphs;
  for (const auto& [key, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<GraphRef>(&attribute))
      graphs.push_back(*graph);
  }
  return graphs;
}

std::vector<ResultAxis> DefinedExtents(const Node& node) {
  const std::vector<std::string> names = DefinedSizes(node);
  std::set<std::string> sought(
      names.begin() + (node.primitive == Primitive::kIf ? 0 : 1), names.end());
  std::vector<ResultAxis> found;
  for (int result = 0; result < std::ssize(node.results); ++result) {
    const Shape& shape = node.results[result].shape;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const Atom* symbol = shape[axis].AsAtom();
      if (symbol != nullptr && symbol->is_leaf() &&
          sought.erase(symbol->name) > 0)
        found.push_back({symbol->name, result, axis});
    }
  }
  return found;
}

Loop::Loop(const Node& node)
    : body(*node.Get<GraphRef>("body")),
      first(node.primitive == Primitive::kWhile ? 1 : 0),
      carried(static_cast<int>(node.GetInt("carried"))),
      index(DefinedSizes(node).front()) {
  if (node.attributes.contains("count")) count = node.Get<Expr>("count");
}

Expr Substitute(const Expr& expr, const SizeMap& sizes) {
  return expr.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
    const auto found = sizes.find(leaf.name);
    if (found == sizes.end()) return std::nullopt;
    return found->second;
  });
}

std::vector<Expr> Substitute(std::span<const Expr> list, const SizeMap& sizes) {
  std::vector<Expr> result;
  for (const Expr& expr : list) result.push_back(Substitute(expr, sizes));
  return result;
}

TensorType Substitute(const TensorType& type, const SizeMap& sizes) {
  return {type.dtype, Substitute(type.shape, sizes)};
}

Attributes Substitute(Attributes attributes, const SizeMap& sizes) {
  for (auto& [key, attribute] : attributes) {
    std::visit(
        absl::Overload{
            [&](Expr& size) { size = Substitute(size, sizes); },
            [&](std::vector<Expr>& list) { list = Substitute(list, sizes); },
            [&](std::vector<TensorType>& types) {
              for (TensorType& type : types) type = Substitute(type, sizes);
            },
            [](auto&) {}},
        attribute);
  }
  return attributes;
}

}  // namespace ferrite
