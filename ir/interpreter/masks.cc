#include "ferrite/ir/interpreter/masks.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/value_ranges.h"
#include "ferrite/ir/ops.h"

namespace ferrite::interpreter {
namespace {

using enum PointwiseOp;

// The least that models subtract from a score to hide it.
constexpr double kLeastPenalty = 1e4;

bool IsCastToBool(const Node& node) {
  return IsPointwise(node, kCast) && node.results[0].dtype == DType::kBool;
}

bool Moves(const Node& node, Value operand) {
  return std::ranges::count(MovedOperands(node), operand) > 0;
}

bool TestsAFlag(const Node& node, const ValueRanges& ranges) {
  const auto is_flag = [&](Value side) {
    return ranges.Constant(side) == 0 || ranges.Constant(side) == 1;
  };
  return IsCastToBool(node) ||
         ((IsPointwise(node, kEq) || IsPointwise(node, kNe)) &&
          std::ranges::any_of(node.operands, is_flag));
}

// How the users of a node treat it, directly or once it has been moved.
struct Uses {
  bool as_mask = false;
  bool as_complement = false;  // as they would 1 - m or m - 1
  bool as_flag = false;
  bool otherwise = false;  // than as a flag
};

void NoteUse(const Node& node, Uses own, size_t position,
             const ValueRanges& ranges, Uses& uses) {
  if (Moves(node, node.operands[position])) {
    uses = {uses.as_mask || own.as_mask,
            uses.as_complement || own.as_complement,
            uses.as_flag || own.as_flag, uses.otherwise || own.otherwise};
    return;
  }
  (TestsAFlag(node, ranges) ? uses.as_flag : uses.otherwise) = true;
  if (IsCastToBool(node)) uses.as_complement = true;
  if (!IsPointwise(node, kMul) && !IsPointwise(node, kSub)) return;
  const double other = ranges.Constant(node.operands[1 - position]).value_or(0);
  if (IsPointwise(node, kSub)) {
    uses.as_mask |= own.as_complement && other == 1;
  } else {
    uses.as_mask |= other <= -kLeastPenalty;
    uses.as_complement |= std::abs(other) >= kLeastPenalty;
  }
}

}  // namespace

std::vector<bool> FindMasks(const Graph& graph, const ValueRanges& ranges) {
  std::vector<Uses> uses(graph.nodes.size());
  for (const GraphOutput& output : graph.outputs) {
    uses[output.value.node].otherwise = true;
  }
  std::vector<bool> masks(graph.nodes.size());
  for (size_t id = graph.nodes.size(); id-- > 0;) {
    const Node& node = graph.nodes[id];
    const Uses own = uses[id];
    masks[id] = own.as_mask || (own.as_flag && !own.otherwise &&
                                IsInteger(node.results[0].dtype));
    for (size_t i = 0; i < node.operands.size(); ++i) {
      NoteUse(node, own, i, ranges, uses[node.operands[i].node]);
    }
  }
  return masks;
}

}  // namespace ferrite::interpreter
