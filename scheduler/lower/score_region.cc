#include "ferrite/scheduler/lower/score_region.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/lower/element_lowering.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Coordinates = std::vector<Expr>;

// Bounds the search between the two dots.
constexpr size_t kMaxVisits = 200;

std::vector<int> SummedAxes(const Node& node) {
  if (node.primitive == Primitive::kDot) return node.GetAxes("axes");
  return {static_cast<int>(node.GetInt("axis"))};
}

// What the region reads from outside: factors, masks, biases and the values.
std::vector<Value> OperandsOf(const ScoreRegion& region, const Graph& graph) {
  std::vector<Value> operands = {region.values};
  for (const int id : region.nodes) {
    const Node& node = graph.nodes[id];
    for (const Value operand : node.operands) {
      if (node.primitive == Primitive::kDot || !region.Contains(operand.node))
        operands.push_back(operand);
    }
  }
  return operands;
}

class Tracer {
 public:
  Tracer(const Graph& graph, int most_dots)
      : graph_(graph), most_dots_(most_dots) {}

  absl::StatusOr<ScoreRegion> Run(const Node& dot, int side) && {
    const std::vector<int> axes = SummedAxes(dot);
    const Shape shape = ShapeOf(dot);
    if (axes.size() != 1) return Invalid("its keys lie along several axes");
    if (IsEmpty(shape)) return Invalid("it is empty");
    Loops& loops = found_.loops;
    loops = {shape, static_cast<int>(shape.size()) - 1};
    std::rotate(loops.extents.begin() + axes[0],
                loops.extents.begin() + axes[0] + 1, loops.extents.end());
    ranges_ = loops.ranges();
    found_.output = LoopVariables(loops.parallel);
    found_.output.insert(found_.output.begin() + axes[0],
                         Expr::Variable(key_loop()));
    found_.scores = dot.operands[side];
    found_.values = dot.operands[1 - side];
    found_.score = Settled(found_.scores, found_.output);

    const bool reaches = Trace(found_.scores, found_.score);
    if (visits_.size() > kMaxVisits)
      return Invalid("its scores take over ", kMaxVisits, " operations");
    if (!reaches) return Invalid("its scores come from no dot with the keys");
    if (is_tangled_) return Invalid("it reads each score at two positions");
    std::ranges::sort(found_.nodes);
    if (FeedsItself())
      return Invalid("its values or its mask come from its scores");
    CountRowsAndColumns();
    return std::move(found_);
  }

 private:
  Shape ShapeOf(const Node& dot) const {
    return DotShape(graph_.type(dot.operands[0]).shape,
                    graph_.type(dot.operands[1]).shape);
  }

  int key_loop() const { return found_.loops.parallel; }

  Coordinates Settled(Value value, Coordinates at) const {
    const Shape& shape = graph_.type(value).shape;
    for (size_t axis = 0; axis < at.size(); ++axis)
      at[axis] = shape[axis] == 1 ? 0 : ranges_.Simplify(at[axis]);
    return at;
  }

  // True if `value` comes from a first dot, by pointwise operations and views.
  bool Trace(Value value, const Coordinates& at) {
    if (const auto known = visits_.find(value); known != visits_.end()) {
      is_tangled_ |= known->second.reaches && known->second.at != at;
      return known->second.reaches;
    }
    visits_[value] = {};
    if (visits_.size() > kMaxVisits) return false;
    const Node& node = graph_.nodes[value.node];
    bool reaches = false;
    if (node.primitive == Primitive::kDot) {
      reaches = dots_ < most_dots_ && TakeFirstDot(node, at);
    } else if (IsView(node) && node.primitive != Primitive::kBroadcast) {
      const Value source = node.operands[0];
      reaches = Trace(
          source, Settled(source, ViewedCoordinates(
                                      node, graph_.type(source).shape, at)));
    } else if (node.primitive == Primitive::kPointwise) {
      for (const Value operand : node.operands) reaches |= Trace(operand, at);
    }
    if (reaches) found_.nodes.push_back(value.node);
    visits_[value] = {at, reaches};
    return reaches;
  }

  bool TakeFirstDot(const Node& dot, const Coordinates& at) {
    const std::vector<int> axes = dot.GetAxes("axes");
    const auto has_keys = [&](int side) {
      return FollowsLoop(graph_.type(dot.operands[side]).shape, at, key_loop());
    };
    if (axes.size() != 1 || has_keys(0) == has_keys(1) ||
        graph_.type(dot.operands[0]).dtype != graph_.type(found_.values).dtype)
      return false;
    const Expr features = ShapeOf(dot)[axes[0]];
    if (dots_ == 0) found_.loops.extents.push_back(features);
    if (features != found_.features()) return false;
    ++dots_;
    return true;
  }

  // True if the nest would also need some of the region from memory.
  bool FeedsItself() const {
    std::vector<Value> pending = OperandsOf(found_, graph_);
    absl::flat_hash_set<int> seen;
    while (!pending.empty()) {
      const int id = pending.back().node;
      pending.pop_back();
      if (id < found_.nodes.front() || !seen.insert(id).second) continue;
      if (found_.Contains(id)) return true;
      // Attention has its own copy of the scores. So may a dot, and if it has
      // not, back-to-back GEMMs with those scores are given up.
      const Primitive primitive = graph_.nodes[id].primitive;
      if (primitive == Primitive::kSoftmaxDot ||
          (primitive == Primitive::kDot && most_dots_ > 1))
        continue;
      std::ranges::copy(graph_.nodes[id].operands, std::back_inserter(pending));
    }
    return false;
  }

  void CountRowsAndColumns() {
    for (int loop = 0; loop < key_loop(); ++loop) {
      const Expr& extent = found_.loops.extents[loop];
      if (!FollowsLoop(graph_.type(found_.scores).shape, found_.score, loop)) {
        found_.columns *= extent;
        continue;
      }
      found_.all_rows *= extent;
      if (!FollowsLoop(graph_.type(found_.values).shape, found_.output, loop))
        found_.rows *= extent;
    }
  }

  struct Visit {
    Coordinates at;
    bool reaches = false;
  };

  const Graph& graph_;
  const int most_dots_;
  Ranges ranges_;
  ScoreRegion found_;
  int dots_ = 0;
  absl::flat_hash_map<Value, Visit> visits_;
  bool is_tangled_ = false;
};

}  // namespace

bool ScoreRegion::Contains(int node) const {
  return std::ranges::binary_search(nodes, node);
}

absl::StatusOr<ScoreRegion> TraceScores(const Graph& graph, int id, int side,
                                        int most_dots) {
  return Tracer(graph, most_dots).Run(graph.nodes[id], side);
}

std::vector<bool> FindNeededOutside(const Graph& graph,
                                    const ScoreRegions& regions) {
  std::vector<bool> needed(graph.nodes.size());
  const auto need = [&](const std::vector<Value>& values) {
    for (const Value value : values) needed[value.node] = true;
  };
  for (const GraphOutput& output : graph.outputs) need({output.value});
  for (int id = static_cast<int>(graph.nodes.size()); id-- > 0;) {
    if (const auto region = regions.find(id); region != regions.end()) {
      need(OperandsOf(region->second, graph));
    } else if (needed[id]) {
      need(graph.nodes[id].operands);
    }
  }
  return needed;
}

}  // namespace ferrite
