// What all who read control nodes (see graph.h) need to know of them.

#ifndef FERRITE_IR_CONTROL_H_
#define FERRITE_IR_CONTROL_H_

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

// The attribute in which a node, even a composite, lists the sizes it defines.
inline constexpr std::string_view kDefines = "defines";

inline constexpr int kMaxNesting = 16;  // of subgraphs

bool IsControl(const Node& node);

// True if a node of `graph` is one, or is a composite that stands for some.
bool HasControl(const Graph& graph);

std::vector<std::string> DefinedSizes(const Node& node);

// For each data size of `graph`, the node that defines it.
std::map<std::string, int> FindDefinitions(const Graph& graph);

// Visits each size in the types and attributes of `node`, perhaps repeatedly.
using SizeVisitor = absl::FunctionRef<void(const std::string&)>;
void ForEachSize(const Node& node, SizeVisitor visit);

// Those that a call can check before it starts.
std::vector<Requirement> EarlyRequirements(const Graph& graph);

// True if each size in `expr` is one of `sizes`.
bool IsWithin(const Expr& expr, std::span<const std::string> sizes);

// True if an extent of `type` has a size that a node of `graph` defines.
bool DependsOnData(const TensorType& type, const Graph& graph);

// Drops the sizes of `graph` that it does not mention.
void RemoveUnusedSizes(Graph& graph);

// The graphs among the attributes of `node`.
std::vector<GraphRef> SubgraphsOf(const Node& node);

// An axis of one of a node's results.
struct ResultAxis {
  std::string size;
  int result = 0;
  int axis = 0;
};

// Where each size that a branch or a loop defines is first an extent of a
// result. A loop's index is left out.
std::vector<ResultAxis> DefinedExtents(const Node& node);

// The parts of a `for` or a `while`.
struct Loop {
  explicit Loop(const Node& node);

  const Graph& body;
  // 1 for a `while`, whose operands and body's outputs start with a condition.
  int first;
  int carried;
  std::optional<Expr> count;
  std::string index;
};

// Sizes, by name, and what is to stand for them.
using SizeMap = std::map<std::string, Expr, std::less<>>;

Expr Substitute(const Expr& expr, const SizeMap& sizes);
std::vector<Expr> Substitute(std::span<const Expr> list, const SizeMap& sizes);
TensorType Substitute(const TensorType& type, const SizeMap& sizes);

// Does not look into subgraphs.
Attributes Substitute(Attributes attributes, const SizeMap& sizes);

}  // namespace ferrite

#endif  // FERRITE_IR_CONTROL_H_
