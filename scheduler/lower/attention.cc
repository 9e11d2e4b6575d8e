#include "ferrite/scheduler/lower/attention.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/gemm/contraction.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/lower/element_lowering.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {
namespace {

using Coordinates = std::vector<Expr>;
using Op = PointwiseOp;

// Bounds the search between the two dots.
constexpr size_t kMaxVisits = 200;
// A back-to-back GEMM pays if its scores are many, and its rows fill the
// machine.
constexpr int64_t kMostBackToBackHead = 128;
constexpr int64_t kLeastBackToBackLength = 128;

class Matcher {
 public:
  Matcher(const Graph& graph, const std::vector<std::vector<int>>& users,
          const ScheduleContext& context, int dot)
      : graph_(graph), users_(users), context_(context), dot_(dot) {}

  // The weights are operand `side` of the dot.
  std::optional<Attention> Match(int side) && {
    if (!Start(side) || !MatchSoftmax(found_.scores)) return std::nullopt;
    found_.scores = graph_.nodes[found_.softmax].operands[0];
    if (!Trace(found_.scores, found_.score) || is_tangled_ || !IsClosed() ||
        !Fits())
      return std::nullopt;
    return std::move(found_);
  }

  // Others may still want its scores.
  std::optional<Attention> MatchBackToBack(int side) && {
    most_dots_ = 2;
    if (!Start(side)) return std::nullopt;
    found_.score = Settled(found_.scores, found_.output);
    if (!Trace(found_.scores, found_.score) || is_tangled_ || !Fits())
      return std::nullopt;
    std::ranges::sort(found_.inner);
    return std::move(found_);
  }

 private:
  bool Start(int side) {
    const Node& dot = graph_.nodes[dot_];
    const std::vector<int> axes = dot.GetAxes("axes");
    if (axes.size() != 1) return false;
    const Shape shape = ShapeOf(dot);
    Loops& loops = found_.loops;
    loops = {WithoutAxis(shape, axes[0]), static_cast<int>(shape.size()) - 1};
    loops.extents.push_back(shape[axes[0]]);
    found_.output = LoopVariables(loops.parallel);
    found_.output.insert(found_.output.begin() + axes[0],
                         Expr::Variable(loops.parallel));
    found_.values = dot.operands[1 - side];
    ranges_ = loops.ranges();
    found_.scores = dot.operands[side];
    return !IsEmpty(shape);
  }

  static Shape WithoutAxis(Shape shape, int axis) {
    shape.erase(shape.begin() + axis);
    return shape;
  }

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

  Coordinates Through(const Node& node, const Coordinates& at) const {
    const Value source = node.operands[0];
    return Settled(source,
                   IsView(node)
                       ? ViewedCoordinates(node, graph_.type(source).shape, at)
                       : at);
  }

  // The node of `value`, which joins the pattern, if it is the operation `op`.
  const Node* Take(Value value, Op op) {
    const Node& node = graph_.nodes[value.node];
    if (node.primitive != Primitive::kPointwise || node.pointwise != op)
      return nullptr;
    found_.inner.push_back(value.node);
    return &node;
  }

  Value Unstretched(Value value) {
    if (graph_.nodes[value.node].primitive != Primitive::kBroadcast)
      return value;
    found_.inner.push_back(value.node);
    return graph_.nodes[value.node].operands[0];
  }

  static bool KeepsWeights(const Node& node) {
    if (node.primitive == Primitive::kPointwise)
      return node.pointwise == Op::kCast && IsFloat(node.results[0].dtype) &&
             ByteSize(node.results[0].dtype) > 1;
    return node.primitive == Primitive::kReshape ||
           node.primitive == Primitive::kPermute ||
           node.primitive == Primitive::kBroadcast;
  }

  // exp(scores - greatest) * (1 / total), as the composite has it.
  bool MatchSoftmax(Value weights) {
    Coordinates at = Settled(weights, found_.output);
    while (KeepsWeights(graph_.nodes[weights.node])) {
      found_.inner.push_back(weights.node);
      const Node& node = graph_.nodes[weights.node];
      may_vanish_ |= node.primitive == Primitive::kBroadcast &&
                     !Product(node.results[0].shape).is_constant();
      at = Through(node, at);
      weights = graph_.nodes[weights.node].operands[0];
    }
    const Node* product = Take(weights, Op::kMul);
    const Node* power =
        product != nullptr ? Take(product->operands[0], Op::kExp) : nullptr;
    const Node* shifted =
        power != nullptr ? Take(power->operands[0], Op::kSub) : nullptr;
    const Node* share = shifted != nullptr
                            ? Take(Unstretched(product->operands[1]), Op::kDiv)
                            : nullptr;
    if (share == nullptr || !IsOne(graph_.nodes[share->operands[0].node]))
      return false;
    const Value greatest = Unstretched(shifted->operands[1]);
    const Node& softmax = graph_.nodes[greatest.node];
    if (softmax.primitive != Primitive::kReduce ||
        softmax.combiner != Combiner::kSoftmax || greatest.result != 0 ||
        share->operands[1] != Value{greatest.node, 1} ||
        softmax.operands[0] != shifted->operands[0] ||
        softmax.results[0].dtype != graph_.type({dot_}).dtype)
      return false;
    found_.softmax = greatest.node;
    found_.score = at;

    const std::vector<int> axes = softmax.GetAxes("axes");
    return axes.size() == 1 && at[axes[0]] == Expr::Variable(key_loop()) &&
           graph_.type(weights).shape[axes[0]] ==
               found_.loops.extents[key_loop()] &&
           std::ranges::count_if(at, [&](const Expr& coordinate) {
             return coordinate.HasVariable(key_loop());
           }) == 1;
  }

  static bool IsOne(const Node& node) {
    if (node.primitive != Primitive::kSplat) return false;
    const Attribute& value = node.attributes.find("value")->second;
    return value == Attribute(1.0) || value == Attribute(Expr(1));
  }

  // True if `value` comes from the first dot, by pointwise operations and
  // views.
  bool Trace(Value value, const Coordinates& at) {
    if (const auto known = visits_.find(value); known != visits_.end()) {
      is_tangled_ |= known->second.reaches && known->second.at != at;
      return known->second.reaches;
    }
    const Node& node = graph_.nodes[value.node];
    bool reaches = false;
    if (visits_.size() > kMaxVisits) {
      is_tangled_ = true;
    } else if (node.primitive == Primitive::kDot) {
      reaches = dots_ < most_dots_ && TakeFirstDot(value.node, at);
    } else if (IsView(node)) {
      reaches = node.primitive != Primitive::kBroadcast &&
                Trace(node.operands[0], Through(node, at));
    } else if (node.primitive == Primitive::kPointwise) {
      for (const Value operand : node.operands) reaches |= Trace(operand, at);
    }
    if (reaches) found_.inner.push_back(value.node);
    visits_[value] = {at, reaches};
    return reaches;
  }

  bool TakeFirstDot(int id, const Coordinates& at) {
    const Node& dot = graph_.nodes[id];
    const std::vector<int> axes = dot.GetAxes("axes");
    const auto has_keys = [&](int side) {
      return FollowsLoop(graph_.type(dot.operands[side]).shape, at, key_loop());
    };
    if (axes.size() != 1 || has_keys(0) == has_keys(1) ||
        graph_.type(dot.operands[0]).dtype != graph_.type(found_.values).dtype)
      return false;
    const Expr features = ShapeOf(dot)[axes[0]];
    if (dots_ == 0) found_.loops.extents.push_back(features);
    if (features != found_.loops.extents.back()) return false;
    ++dots_;
    return true;
  }

  // Nothing else may want the scores, nor the softmax's results before the nest
  // has run.
  bool IsClosed() {
    std::vector<int>& inner = found_.inner;
    inner.push_back(found_.softmax);
    std::ranges::sort(inner);
    return !std::ranges::binary_search(inner, found_.values.node) &&
           std::ranges::all_of(inner, [&](int id) {
             return std::ranges::all_of(users_[id], [&](int user) {
               return user == dot_ || std::ranges::binary_search(inner, user) ||
                      (id == found_.softmax && user > dot_ && !may_vanish_);
             });
           });
  }

  // How often a view repeats each element, as for heads that share their keys.
  Expr Repeats(Value value) const {
    const Node& node = graph_.nodes[value.node];
    if (!IsView(node)) return 1;
    const Value source = node.operands[0];
    const Expr own = node.primitive != Primitive::kBroadcast
                         ? 1
                         : ExactDiv(Product(graph_.type(value).shape),
                                    Product(graph_.type(source).shape))
                               .value_or(1);
    return own * Repeats(source);
  }

  bool Fits() const {
    Expr columns = 1, rows = 1, all_rows = 1;
    const Shape& values = graph_.type(found_.values).shape;
    for (int loop = 0; loop < key_loop(); ++loop) {
      if (!FollowsLoop(graph_.type(found_.scores).shape, found_.score, loop)) {
        columns *= found_.loops.extents[loop];
        continue;
      }
      all_rows *= found_.loops.extents[loop];
      if (!FollowsLoop(values, found_.output, loop))
        rows *= found_.loops.extents[loop];
    }
    const bool is_back_to_back = found_.softmax == kNone;
    const int64_t most = is_back_to_back ? kMostBackToBackHead
                                         : context_.gemm_rules->most_head_size(
                                               graph_.type(found_.values).dtype,
                                               context_.target);
    const auto fits = [&](const Expr& extent) {
      return extent.AsConstant() > 0 && extent.constant_term() <= most;
    };
    if (!fits(columns) || !fits(found_.loops.extents.back())) return false;
    if (ForcesTemplate(context_.options.gemm)) return true;
    if (!is_back_to_back) {
      rows *= Repeats(found_.values);
      return !rows.is_constant() || rows.constant_term() > kFewRows;
    }
    return std::min(context_.Hint(rows),
                    context_.Hint(found_.loops.extents[key_loop()])) >=
               kLeastBackToBackLength &&
           context_.Hint(all_rows) >=
               kLeastBackToBackLength * context_.target.cores / 2;
  }

  struct Visit {
    Coordinates at;
    bool reaches = false;
  };

  const Graph& graph_;
  const std::vector<std::vector<int>>& users_;
  const ScheduleContext& context_;
  const int dot_;
  Ranges ranges_;
  Attention found_;
  int most_dots_ = 1;
  int dots_ = 0;  // that the scores come from
  absl::flat_hash_map<Value, Visit> visits_;
  bool is_tangled_ = false;
  // The second dot may be empty, and so not run, though the softmax is not.
  bool may_vanish_ = false;
};

// A graph's output counts as a user after all nodes.
std::vector<std::vector<int>> UsersOf(const Graph& graph) {
  std::vector<std::vector<int>> users(graph.nodes.size());
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    for (const Value operand : graph.nodes[id].operands)
      users[operand.node].push_back(id);
  }
  for (const GraphOutput& output : graph.outputs)
    users[output.value.node].push_back(graph.nodes.size());
  return users;
}

// Back-to-back GEMMs may share their scores, as those of attention's gradients
// do, if each computes them again. True if nothing else wants this one's.
bool IsClosedAmong(const Attention& pair, const std::map<int, Attention>& pairs,
                   const Graph& graph,
                   const std::vector<std::vector<int>>& users) {
  const auto has = [](const Attention& other, int id) {
    return std::ranges::binary_search(other.inner, id);
  };
  for (const int id : pair.inner) {
    if (pairs.contains(id)) return false;
    for (const int user : users[id]) {
      bool is_known = false;
      for (const auto& [dot, other] : pairs) {
        if (user != dot && !has(other, user)) continue;
        const bool is_factor =
            user == dot ? other.values.node == id
                        : graph.nodes[user].primitive == Primitive::kDot;
        if (is_factor || !has(other, id)) return false;
        is_known = true;
      }
      if (!is_known) return false;
    }
  }
  return true;
}

// Only a pipeline has a template for them. Elsewhere, computing scores again
// would take about as long as storing them.
void AddBackToBackGemms(const Graph& graph,
                        const std::vector<std::vector<int>>& users,
                        const ScheduleContext& context,
                        std::map<int, Attention>& found) {
  const ForcedGemm forced = context.options.gemm;
  if (!CanPipeline(context.target) ||
      (forced != ForcedGemm::kAuto && forced != ForcedGemm::kPipelined))
    return;
  std::vector<bool> taken(graph.nodes.size());
  for (const auto& [dot, attention] : found) {
    taken[dot] = true;
    for (const int id : attention.inner) taken[id] = true;
  }
  std::map<int, Attention> pairs;
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    if (node.primitive != Primitive::kDot || taken[id]) continue;
    const DType type = graph.type(node.operands[0]).dtype;
    if (type != DType::kF16 && type != DType::kBF16) continue;
    for (const int side : {0, 1}) {
      std::optional<Attention> match =
          Matcher(graph, users, context, id).MatchBackToBack(side);
      if (match && std::ranges::none_of(
                       match->inner, [&](int inner) { return taken[inner]; }))
        pairs.try_emplace(id, *std::move(match));
    }
  }
  for (auto pair = pairs.begin(); pair != pairs.end();) {
    if (IsClosedAmong(pair->second, pairs, graph, users)) {
      ++pair;
    } else {
      pairs.erase(pair);
      pair = pairs.begin();
    }
  }
  found.merge(pairs);
}

}  // namespace

std::map<int, Attention> FindAttention(const Graph& graph,
                                       const ScheduleContext& context) {
  std::map<int, Attention> found;
  const ScheduleOptions& options = context.options;
  if (!options.fuse || !options.unfused_operators.empty() ||
      options.gemm == ForcedGemm::kReduction ||
      std::ranges::count(graph.nodes, Primitive::kDot, &Node::primitive) < 2)
    return found;
  const std::vector<std::vector<int>> users = UsersOf(graph);
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    if (graph.nodes[id].primitive != Primitive::kDot) continue;
    for (const int side : {0, 1}) {
      std::optional<Attention> match =
          Matcher(graph, users, context, id).Match(side);
      // The end of one run cannot also be the start of another.
      if (match && std::ranges::none_of(match->inner, [&](int node) {
            return found.contains(node);
          }))
        found.try_emplace(id, *std::move(match));
    }
  }
  AddBackToBackGemms(graph, users, context, found);
  return found;
}

}  // namespace ferrite
