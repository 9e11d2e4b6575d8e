#include "ferrite/ir/text/printer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/subgraph.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/text/lexer.h"
#include "ferrite/ir/text/literal.h"

namespace ferrite {
namespace {

using text::SpellName;

using ValueNames = absl::flat_hash_map<Value, std::string>;

// Gives every value a name that no other value and no size has. The first to
// ask for a name gets it: inputs, then named results, then outputs.
ValueNames NameValues(const Graph& graph) {
  ValueNames names;
  absl::flat_hash_set<std::string> taken(graph.sizes.begin(),
                                         graph.sizes.end());
  for (const auto& [size, node] : FindDefinitions(graph)) taken.insert(size);
  const auto offer = [&](Value value, const std::string& name) {
    if (name.empty() || names.contains(value)) return;
    if (taken.insert(name).second) names[value] = name;
  };
  std::vector<std::pair<Value, std::string>> wishes;
  for (int node = 0; node < graph.nodes.size(); ++node) {
    std::vector<std::string> given = graph.nodes[node].names;
    given.resize(graph.nodes[node].results.size());
    for (int result = 0; result < given.size(); ++result) {
      wishes.emplace_back(Value{node, result}, given[result]);
    }
  }

  for (const GraphInput& input : graph.inputs) {
    taken.insert(input.name);
    names[input.value] = input.name;
  }
  for (const auto& [value, name] : wishes) offer(value, name);
  for (const GraphOutput& out : graph.outputs) offer(out.value, out.name);
  absl::flat_hash_map<std::string, int> counts;
  for (const auto& [value, name] : wishes) {
    const std::string stem = name.empty() ? "v" : name + "_";
    while (!names.contains(value)) {
      offer(value, absl::StrCat(stem, counts[stem]++));
    }
  }
  return names;
}

std::string PrintSize(const Expr& size) {
  const auto spell = [](const Atom& symbol) -> std::optional<Expr> {
    return Expr::Symbol(SpellName(symbol.name));
  };
  return size.Substitute(spell).ToString();
}

std::string PrintList(std::span<const Expr> list) {
  const auto append = [](std::string* out, const Expr& size) {
    *out += PrintSize(size);
  };
  return absl::StrCat("[", absl::StrJoin(list, ", ", append), "]");
}

std::string PrintType(const TensorType& type) {
  return absl::StrCat(type.dtype, PrintList(type.shape));
}

std::string PrintTypes(std::span<const TensorType> types) {
  const auto append = [](std::string* out, const TensorType& type) {
    *out += PrintType(type);
  };
  return absl::StrCat("[", absl::StrJoin(types, ", ", append), "]");
}

std::string PrintNested(const Graph& graph) {
  std::string text = PrintGraph(graph);
  text.pop_back();
  return absl::StrReplaceAll(text, {{"\n", "\n  "}});
}

std::string PrintAttribute(const Attribute& attribute) {
  return std::visit(
      absl::Overload{
          [](const Expr& size) { return PrintSize(size); },
          [](double real) { return text::PrintFloat(real); },
          [](bool flag) { return ToString(Scalar(flag)); },
          [](DType dtype) { return std::string(Name(dtype)); },
          [](const std::vector<Expr>& list) { return PrintList(list); },
          [](const std::string& function) { return "@" + SpellName(function); },
          [](const std::vector<TensorType>& types) {
            return PrintTypes(types);
          },
          [](const ScalarFunction& function) {
            return PrintNested(ToGraph(function));
          },
          [](const GraphRef& graph) { return PrintNested(*graph); }},
      attribute);
}

// True if the parser, knowing the first `known` sizes, would meet the new sizes
// of `mentions` in the graph's own order. If so, counts them as known.
bool DeclareByMention(const Graph& graph, std::span<const Expr> mentions,
                      size_t& known) {
  size_t met = known;
  bool in_order = true;
  for (const Expr& mention : mentions) {
    mention.ForEachLeaf([&](const Atom& symbol) {
      const size_t index =
          std::ranges::find(graph.sizes, symbol.name) - graph.sizes.begin();
      if (index > met) in_order = false;
      if (index == met) ++met;
    });
  }
  if (in_order) known = met;
  return in_order;
}

std::string PrintElements(const Tensor& data) {
  std::string text = "{";
  for (int64_t i = 0; i < data.size(); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ",
                    text::PrintElement(data.GetBits(i), data.dtype()));
  }
  return text + "}";
}

std::string PrintParameters(const Graph& graph) {
  std::vector<std::string> parameters;
  size_t known = 0;
  const auto declare_next_size = [&] {
    parameters.push_back(SpellName(graph.sizes[known++]) + ": size");
  };
  for (const GraphInput& input : graph.inputs) {
    const TensorType& type = graph.type(input.value);
    std::vector<Expr> mentions = type.shape;
    mentions.insert(mentions.end(), input.strides.begin(), input.strides.end());
    while (!DeclareByMention(graph, mentions, known)) declare_next_size();

    parameters.push_back(SpellName(input.name) + ": " + PrintType(type));
    if (input.strides != DenseStrides(type.shape)) {
      parameters.back() += " strides " + PrintList(input.strides);
    }
    if (input.initial) parameters.back() += " " + PrintElements(*input.initial);
  }
  while (known < graph.sizes.size()) declare_next_size();
  return absl::StrJoin(parameters, ", ");
}

std::string PrintRequirement(const Requirement& requirement) {
  return absl::StrCat(
      "require ", PrintSize(requirement.expr),
      requirement.is_equality ? " == 0" : " >= 0",
      requirement.reason.empty() ? "" : ", " + text::Quote(requirement.reason));
}

std::string PrintNode(const Graph& graph, int index, const ValueNames& names) {
  const Node& node = graph.nodes[index];
  if (node.primitive == Primitive::kConstant) {
    return SpellName(names.at({index, 0})) + " = " +
           PrintType(node.results[0]) + " " + PrintElements(*node.data);
  }
  std::vector<std::string> results;
  for (int result = 0; result < node.results.size(); ++result) {
    results.push_back(SpellName(names.at({index, result})) + ": " +
                      PrintType(node.results[result]));
  }
  std::vector<std::string> arguments;
  for (const Value operand : node.operands) {
    arguments.push_back(SpellName(names.at(operand)));
  }
  for (const auto& [key, attribute] : node.attributes) {
    arguments.push_back(SpellName(key) + "=" + PrintAttribute(attribute));
  }
  return absl::StrCat(absl::StrJoin(results, ", "), " = ", SpellName(node.op),
                      "(", absl::StrJoin(arguments, ", "), ")");
}

std::string PrintReturn(const Graph& graph, const ValueNames& names) {
  std::string text = "return";
  std::string_view separator = " ";
  absl::flat_hash_set<std::string_view> seen;
  for (const GraphOutput& output : graph.outputs) {
    text += std::exchange(separator, ", ");
    const std::string& value = names.at(output.value);
    const bool is_repeat = !seen.insert(output.name).second;
    if (output.name != value || is_repeat)
      text += SpellName(output.name) + ": ";
    text += SpellName(value);
    if (output.overwrites) {
      text += " overwrites " + SpellName(graph.inputs[*output.overwrites].name);
    } else if (!std::ranges::is_sorted(output.order)) {
      absl::StrAppend(&text, " order [", absl::StrJoin(output.order, ", "),
                      "]");
    }
  }
  return text;
}

}  // namespace

std::string PrintGraph(const Graph& graph) {
  const ValueNames names = NameValues(graph);
  std::string text = absl::StrCat("graph ", SpellName(graph.name), "(",
                                  PrintParameters(graph), ") {\n");
  // Each requirement follows the last definition that it needs.
  const std::map<std::string, int> definitions = FindDefinitions(graph);
  std::map<int, std::string> requirements;
  for (const Requirement& requirement : graph.requirements) {
    int after = -1;
    requirement.expr.ForEachLeaf([&](const Atom& size) {
      if (definitions.contains(size.name))
        after = std::max(after, definitions.at(size.name));
    });
    absl::StrAppend(&requirements[after], "  ", PrintRequirement(requirement),
                    "\n");
  }
  text += requirements[-1];
  for (int index = 0; index < graph.nodes.size(); ++index) {
    if (graph.nodes[index].primitive == Primitive::kInput) continue;
    absl::StrAppend(&text, "  ", PrintNode(graph, index, names), "\n",
                    requirements[index]);
  }
  absl::StrAppend(&text, "  ", PrintReturn(graph, names), "\n}\n");
  return text;
}

}  // namespace ferrite
