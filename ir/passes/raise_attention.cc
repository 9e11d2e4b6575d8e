#include "ferrite/ir/passes/raise_attention.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/passes/rewrite.h"
#include "ferrite/ir/passes/simplify.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using Op = PointwiseOp;

struct Softmax {
  Value scores;
  int shift = 0;  // the node that subtracts their maximum from the scores
  std::vector<int> axes;
  std::vector<int> nodes;  // all from the scores to the weights
};

// Matches the softmax whose last node is given.
class SoftmaxMatcher {
 public:
  explicit SoftmaxMatcher(const Graph& graph) : graph_(graph) {}

  std::optional<Softmax> Match(Value weights) && {
    const Node* product = Take(weights, Op::kMul);
    const Node* last = product != nullptr ? product : Take(weights, Op::kDiv);
    if (last == nullptr) return std::nullopt;
    const Value exponential = last->operands[0];
    const Node* power = Take(exponential, Op::kExp);
    const Node* shift =
        power != nullptr ? Take(power->operands[0], Op::kSub) : nullptr;
    if (shift == nullptr) return std::nullopt;
    found_.shift = power->operands[0].node;
    found_.scores = shift->operands[0];
    Value sum = Unstretched(last->operands[1]);
    if (product != nullptr) {
      const Node* share = Take(sum, Op::kDiv);
      if (share == nullptr ||
          !IsSplatOf(graph_.nodes[share->operands[0].node], 1))
        return std::nullopt;
      sum = share->operands[1];
    }
    const Value max = Unstretched(shift->operands[1]);
    const bool normalizes = Reduces(max, Combiner::kSoftmax, found_.scores)
                                ? max.result == 0 && sum == Value{max.node, 1}
                                : Reduces(max, Combiner::kMax, found_.scores) &&
                                      Reduces(sum, Combiner::kSum, exponential);
    return normalizes ? std::optional(std::move(found_)) : std::nullopt;
  }

 private:
  // The node of `value`, which joins the match, if it is the operation `op`.
  const Node* Take(Value value, Op op) {
    const Node& node = graph_.nodes[value.node];
    if (!IsPointwise(node, op)) return nullptr;
    found_.nodes.push_back(value.node);
    return &node;
  }

  Value Unstretched(Value value) {
    const Node& node = graph_.nodes[value.node];
    if (node.primitive != Primitive::kBroadcast) return value;
    found_.nodes.push_back(value.node);
    return node.operands[0];
  }

  // All reductions of one match have the same axes.
  bool Reduces(Value value, Combiner combiner, Value operand) {
    const Node& node = graph_.nodes[value.node];
    if (node.primitive != Primitive::kReduce || node.combiner != combiner ||
        node.operands[0] != operand)
      return false;
    found_.nodes.push_back(value.node);
    const std::vector<int> axes = node.GetAxes("axes");
    if (found_.axes.empty()) found_.axes = axes;
    return !axes.empty() && axes == found_.axes;
  }

  const Graph& graph_;
  Softmax found_;
};

// The axis of the operand of a reshape or a permute that is all of `axis`.
std::optional<int> SourceAxis(const Node& view, const Shape& source, int axis) {
  if (view.primitive == Primitive::kPermute) return view.GetAxes("axes")[axis];
  const Shape& shape = view.results[0].shape;
  const Expr inner = Product(std::span(shape).subspan(axis + 1));
  for (int from = 0; from < std::ssize(source); ++from) {
    if (source[from] == shape[axis] &&
        Product(std::span(source).subspan(from + 1)) == inner)
      return from;
  }
  return std::nullopt;
}

// The way from a softmax to a dot.
struct Match {
  int shift = 0;            // as in Softmax
  int values = 0;           // which operand of the dot
  std::vector<Node> views;  // of the weights, from the last to the first
  bool zeroes_nan = false;
};

class Finder {
 public:
  explicit Finder(const Graph& graph)
      : graph_(graph), carries_(graph.nodes.size()) {}

  // By the dot.
  std::map<int, Match> Find(std::vector<std::string>& missed) && {
    FindWeights();
    if (softmaxes_.empty()) return {};
    users_ = UsersOf(graph_);
    std::map<int, Match> matches;
    for (int id = 0; id < std::ssize(graph_.nodes); ++id) {
      const Node& node = graph_.nodes[id];
      if (node.primitive != Primitive::kDot) continue;
      const auto weights = std::ranges::find_if(
          node.operands, [&](Value value) { return carries_[value.node]; });
      if (weights == node.operands.end()) continue;
      absl::StatusOr<Match> match = Follow(id, weights - node.operands.begin());
      if (match.ok()) {
        matches.emplace(id, *std::move(match));
      } else {
        missed.push_back(DescribeUnfused(node, match.status()));
      }
    }
    return matches;
  }

 private:
  // Finds each softmax of a dot, and the values that carry its weights. Weights
  // that are broadcast into other work, as a router's are, do not count.
  void FindWeights() {
    std::vector<bool> follows_dot(graph_.nodes.size());
    for (int id = 0; id < std::ssize(graph_.nodes); ++id) {
      const Node& node = graph_.nodes[id];
      follows_dot[id] = node.primitive == Primitive::kDot;
      if (!IsView(node) && node.primitive != Primitive::kPointwise) continue;
      for (const Value operand : node.operands) {
        const bool is_stretched =
            graph_.nodes[operand.node].primitive == Primitive::kBroadcast;
        if (follows_dot[operand.node]) follows_dot[id] = true;
        if (carries_[operand.node] && (IsView(node) || !is_stretched))
          carries_[id] = true;
      }
      if (!follows_dot[id]) continue;
      if (std::optional<Softmax> softmax = SoftmaxMatcher(graph_).Match({id})) {
        softmaxes_.emplace(id, *std::move(softmax));
        carries_[id] = true;
      }
    }
  }

  // Walks back from operand `side` of the dot to the softmax.
  absl::StatusOr<Match> Follow(int dot, int side) const {
    const std::vector<int> axes = graph_.nodes[dot].GetAxes("axes");
    Value weights = graph_.nodes[dot].operands[side];
    const TensorType& values =
        graph_.type(graph_.nodes[dot].operands[1 - side]);
    std::optional<int> keys;
    if (axes.size() == 1 && values.shape[axes[0]] != 1 &&
        graph_.type(weights).shape[axes[0]] != 1)
      keys = axes[0];
    Match match = {.values = 1 - side};
    std::vector<int> nodes;
    while (!softmaxes_.contains(weights.node)) {
      const Node& node = graph_.nodes[weights.node];
      nodes.push_back(weights.node);
      weights = node.operands[0];
      if (node.primitive == Primitive::kReshape ||
          node.primitive == Primitive::kPermute) {
        match.views.push_back(node);
        if (keys) keys = SourceAxis(node, graph_.type(weights).shape, *keys);
      } else if (TakeNanGuard(node, nodes)) {
        match.zeroes_nan = true;
        weights = node.operands[2];
      } else if (!IsPointwise(node, Op::kCast)) {
        return Invalid("its weights pass through ",
                       node.origin.empty() ? node.op : node.origin);
      }
    }
    const Softmax& softmax = softmaxes_.at(weights.node);
    if (!keys || softmax.axes != std::vector{*keys})
      return Invalid("its dot and its softmax run along different axes");
    match.shift = softmax.shift;
    nodes.insert(nodes.end(), softmax.nodes.begin(), softmax.nodes.end());
    FERRITE_RETURN_IF_ERROR(CheckTypes(nodes, softmax, values.dtype));
    FERRITE_RETURN_IF_ERROR(CheckUsers(std::move(nodes), dot, side));
    return match;
  }

  // where(isnan(x), 0, x), which PyTorch's ONNX exporters write for the queries
  // that see no key. Widening may have cast either x.
  bool TakeNanGuard(const Node& node, std::vector<int>& nodes) const {
    if (!IsPointwise(node, Op::kSelect) ||
        !IsSplatOf(graph_.nodes[node.operands[1].node], 0))
      return false;
    const Node& test = graph_.nodes[node.operands[0].node];
    if (!IsPointwise(test, Op::kNe) || test.operands[0] != test.operands[1])
      return false;
    nodes.push_back(node.operands[0].node);
    const auto uncast = [&](Value value) {
      while (IsPointwise(graph_.nodes[value.node], Op::kCast)) {
        nodes.push_back(value.node);
        value = graph_.nodes[value.node].operands[0];
      }
      return value;
    };
    return uncast(test.operands[0]) == uncast(node.operands[2]);
  }

  absl::Status CheckTypes(std::span<const int> nodes, const Softmax& softmax,
                          DType values) const {
    const DType scores = graph_.type(softmax.scores).dtype;
    if (scores != AccumulatorType(values))
      return Invalid("its softmax is in ", scores, ", and its dot in ", values);
    for (const int id : nodes) {
      const DType dtype = graph_.type({id}).dtype;
      if (IsPointwise(graph_.nodes[id], Op::kCast) && dtype != scores &&
          dtype != values)
        return Invalid("its weights are cast to ", dtype, " on their way");
    }
    return absl::OkStatus();
  }

  absl::Status CheckUsers(std::vector<int> nodes, int dot, int side) const {
    std::ranges::sort(nodes);
    const auto is_inside = [&](int id) {
      return std::ranges::binary_search(nodes, id);
    };
    if (is_inside(graph_.nodes[dot].operands[1 - side].node))
      return Invalid("its weights are also its values");
    for (const int id : nodes) {
      for (const int user : users_[id]) {
        if (user == dot || is_inside(user)) continue;
        if (user == std::ssize(graph_.nodes))
          return Invalid("its softmax is also an output");
        const Node& node = graph_.nodes[user];
        return Invalid("its softmax is also used by ",
                       node.origin.empty() ? node.op : node.origin);
      }
    }
    return absl::OkStatus();
  }

  const Graph& graph_;
  std::map<int, Softmax> softmaxes_;  // by the node that gives the weights
  std::vector<bool> carries_;
  std::vector<std::vector<int>> users_;
};

// What stands for `dot`.
Value Raise(Builder& b, const Node& dot, const Match& match, Value scores) {
  for (const Node& view : std::views::reverse(match.views))
    scores = b.Call(view.op, {scores}, view.attributes);
  const Value values = dot.operands[match.values];
  const std::vector<Value> results = b.Apply(
      "softmax_dot", {scores, values}, {{"axis", dot.GetAxes("axes")[0]}});
  if (results.empty()) return {};
  const Value mean = results[0], max = results[1], sum = results[2];
  if (!match.zeroes_nan) return mean;
  // If one weight of a row is NaN then all are. The zeros that replace them
  // still meet the values, which need not be finite: x - x is 0 * x.
  const Value is_sound =
      b.Call("and", {b.Call("lt", {-HUGE_VAL, max}), b.Call("lt", {0.0, sum})});
  const Value wide = b.Call("cast", {values}, {{"dtype", b.type(mean).dtype}});
  const Value unweighted = b.Call("reduce_sum", {b.Call("sub", {wide, wide})},
                                  {{"axes", dot.Get<Shape>("axes")}});
  return b.Call("select", {is_sound, mean, unweighted});
}

}  // namespace

std::string DescribeUnfused(const Node& dot, const absl::Status& reason) {
  const std::string name = absl::Utf8SafeCEscape(dot.origin_name);
  return absl::StrCat("attention",
                      name.empty() ? "" : absl::StrCat(" \"", name, "\""),
                      " stores its scores: ", reason.message());
}

absl::StatusOr<Graph> RaiseAttention(Graph graph,
                                     std::vector<std::string>& missed) {
  const std::map<int, Match> matches = Finder(graph).Find(missed);
  if (matches.empty()) return graph;
  std::map<int, Value> scores;  // in the new graph, by Softmax::shift
  for (const auto& [dot, match] : matches) {
    scores[match.shift] = {};
    graph.nodes[dot].origin = "attention";
  }
  const auto raise = [&](Builder& builder, const Node& node,
                         int id) -> Replacement {
    if (scores.contains(id)) scores[id] = node.operands[0];
    const auto match = matches.find(id);
    if (match == matches.end()) return std::nullopt;
    return std::vector{
        Raise(builder, node, match->second, scores[match->second.shift])};
  };
  FERRITE_ASSIGN_OR_RETURN(graph, Rewrite(std::move(graph), raise));
  return Tidy(std::move(graph));
}

}  // namespace ferrite
