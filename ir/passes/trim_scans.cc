#include "ferrite/ir/passes/trim_scans.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/scalar_function.h"

namespace ferrite {
namespace {

// Marks `value` and all that it depends on. A member of the tuple is needed
// whole: as both parameters, and as a result.
void MarkNeeded(const ScalarFunction& combine, int value,
                std::vector<bool>& needed) {
  if (needed[value]) return;
  needed[value] = true;
  const int members = combine.results.size();
  if (value < 2 * members) {
    MarkNeeded(combine, (value + members) % (2 * members), needed);
    MarkNeeded(combine, combine.results[value % members], needed);
  } else {
    for (const int operand : combine.steps[value - 2 * members].operands)
      MarkNeeded(combine, operand, needed);
  }
}

ScalarFunction Keep(const ScalarFunction& combine,
                    const std::vector<bool>& needed) {
  ScalarFunction kept;
  std::vector<int> renumbered(combine.value_count());
  const int parameters = combine.parameters.size();
  for (int value = 0; value < combine.value_count(); ++value) {
    if (!needed[value]) continue;
    renumbered[value] = kept.value_count();
    if (value < parameters) {
      kept.parameters.push_back(combine.parameters[value]);
    } else {
      kept.steps.push_back(combine.steps[value - parameters]);
      for (int& operand : kept.steps.back().operands)
        operand = renumbered[operand];
    }
  }
  for (int member = 0; member < std::ssize(combine.results); ++member) {
    if (needed[member])
      kept.results.push_back(renumbered[combine.results[member]]);
  }
  return kept;
}

bool IsScanOfTuples(const Node& node) {
  return node.primitive == Primitive::kScan && node.results.size() > 1;
}

}  // namespace

absl::StatusOr<Graph> TrimScans(Graph graph) {
  if (std::ranges::none_of(graph.nodes, IsScanOfTuples)) return graph;
  absl::flat_hash_set<Value> read;
  for (const Node& node : graph.nodes)
    read.insert(node.operands.begin(), node.operands.end());
  for (const GraphOutput& output : graph.outputs) read.insert(output.value);

  const auto trim = [&](Builder& builder, const Node& node,
                        int id) -> Replacement {
    if (!IsScanOfTuples(node)) return std::nullopt;
    const auto& combine = node.Get<ScalarFunction>("combine");
    const int members = node.results.size();
    std::vector<bool> needed(combine.value_count());
    for (int member = 0; member < members; ++member) {
      if (read.contains({id, member})) MarkNeeded(combine, member, needed);
    }
    Node trimmed = node;
    trimmed.attributes["combine"] = Keep(combine, needed);
    trimmed.operands.clear();
    trimmed.names.clear();
    for (int member = 0; member < members; ++member) {
      if (needed[member]) trimmed.operands.push_back(node.operands[member]);
    }
    const std::vector<Value> kept = CopyNode(builder, trimmed);
    // An operand has the type of its result, and stands in for an unread one.
    std::vector<Value> results = node.operands;
    auto next = kept.begin();
    for (int member = 0; member < members && next != kept.end(); ++member) {
      if (needed[member]) results[member] = *next++;
    }
    return results;
  };
  return Rewrite(std::move(graph), trim);
}

}  // namespace ferrite
