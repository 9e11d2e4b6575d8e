#include "ferrite/scheduler/lower/storage.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/dead_code.h"
#include "ferrite/ir/passes/simplify.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/lower/isolation.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {
namespace {

// About the arithmetic that hides behind moving one element through memory.
// Below it, recomputing is free.
constexpr int kFreeWork = 20;

// These keep one nest, and the recursion that lowers it, to a modest size.
constexpr int kMaxInlinedNodes = 128;
constexpr int kMaxInlinedReads = 24;
constexpr size_t kMaxMaskedPieces = 8;
constexpr int kMaxAddressGrowth = 64;

// About how many products a tile makes with each element of an operand.
constexpr double kTileReuse = 128;

// What it takes to compute one element of a value from stored ones.
struct Expense {
  void Include(const Expense& other) {
    work += other.work;
    nodes += other.nodes;
    reads += other.reads;
    bytes += other.bytes;
    growth = std::max(growth, other.growth);
    is_computed |= other.is_computed;
    follows_dot |= other.follows_dot;
    follows_rounded_dot |= other.follows_rounded_dot;
  }

  int work = 0;
  int nodes = 0;
  int reads = 0;
  double bytes = 0;  // read for the whole value, not for one element
  int growth = 1;    // of addresses, along the worst path; see GrowthThrough
  bool is_computed = false;          // it reads what some kernel has stored
  bool follows_dot = false;          // it reads the sums of a dot
  bool follows_rounded_dot = false;  // or what was stored of those
};

Shape WithoutUnitAxes(Shape shape) {
  std::erase(shape, Expr(1));
  return shape;
}

// The factor by which `node` may lengthen an address. Each axis of the source
// that a reshape regroups gets a coordinate that repeats the whole position.
int GrowthThrough(const Node& node, const Shape& source) {
  const Shape from = WithoutUnitAxes(source);
  const Shape to = WithoutUnitAxes(node.results[0].shape);
  auto regrouped = std::ssize(from);
  if (node.primitive == Primitive::kReshape && from != to) {
    const auto first = std::ranges::mismatch(from, to).in1;
    const auto last =
        std::mismatch(from.rbegin(), from.rend(), to.rbegin(), to.rend()).first;
    regrouped = last.base() - first;
  } else if (node.primitive != Primitive::kStrided &&
             node.primitive != Primitive::kSlide) {
    return 1;
  }
  return std::max(static_cast<int>(regrouped), 2);
}

bool IsRegrouping(const Node& node) {
  return node.primitive == Primitive::kReshape ||
         node.primitive == Primitive::kPermute;
}

// For each node, the axis that is contiguous in the inputs that it is computed
// from, where that is plain to see; otherwise kNone.
std::vector<int> FindInnerAxes(const Graph& graph) {
  std::vector<int> inner(graph.nodes.size(), kNone);
  for (const GraphInput& input : graph.inputs) {
    const Shape& shape = graph.type(input.value).shape;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (input.strides[axis] == 1 && shape[axis] != 1) {
        inner[input.value.node] = axis;
      }
    }
  }
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const auto known = std::ranges::find_if(
        node.operands, [&](Value value) { return inner[value.node] != kNone; });
    if (known == node.operands.end()) continue;
    if (node.primitive == Primitive::kPointwise) {
      inner[id] = inner[known->node];
    } else if (node.primitive == Primitive::kPermute) {
      const std::vector<int> axes = node.GetAxes("axes");
      inner[id] = static_cast<int>(std::ranges::find(axes, inner[known->node]) -
                                   axes.begin());
    }
  }
  return inner;
}

// Marks each concatenation that the epilogues of dots can write, piece by
// piece: nothing else uses what lies between those dots and it.
void StoreJoinedSums(const Graph& graph, std::vector<bool>& stored) {
  const std::vector<int> uses = CountUses(graph);
  std::vector<bool> follows_dot(graph.nodes.size()), is_joined = follows_dot;
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const auto is_own = [&](Value operand) {
      return follows_dot[operand.node] && uses[operand.node] == 1;
    };
    if (node.primitive != Primitive::kConcat) {
      follows_dot[id] =
          node.primitive == Primitive::kDot ||
          ((node.primitive == Primitive::kPointwise || IsRegrouping(node)) &&
           std::ranges::any_of(node.operands, [&](Value operand) {
             return is_own(operand) &&
                    graph.nodes[operand.node].primitive != Primitive::kConcat;
           }));
    } else if (std::ranges::all_of(node.operands, is_own)) {
      follows_dot[id] = is_joined[id] = true;
      for (const Value piece : node.operands) is_joined[piece.node] = false;
    }
  }
  for (size_t id = 0; id < graph.nodes.size(); ++id)
    stored[id] = stored[id] || is_joined[id];
}

class StorageChooser {
 public:
  StorageChooser(const Graph& graph, const ScheduleContext& context)
      : graph_(graph),
        context_(context),
        inner_axes_(FindInnerAxes(graph)),
        stored_(graph.nodes.size()),
        demands_(graph.nodes.size()),
        shares_(graph.nodes.size()),
        recipes_(graph.nodes.size()) {}

  std::vector<bool> Choose() && {
    MarkRequired();
    FindDemands();
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      Visit(static_cast<int>(node));
    }
    return std::move(stored_);
  }

 private:
  // How the users of a value would evaluate it if it were not stored.
  struct Demand {
    // The nodes at which its coordinates are fixed: stored values and views.
    // Uses that are reached from one of them share one evaluation.
    std::vector<int> sites;
    // The evaluations beyond one for each element that broadcasts and gathers
    // ask for, other than those that move out of the innermost loop.
    double repeats = 0;
    // The axis that the innermost loop is likely to run along, if known.
    int inner_axis = kNone;
    // Through views, some user is a dot; and some user is not pointwise.
    bool feeds_dot = false;
    bool ends_chain = false;
    // The first, through pointwise work too.
    bool reaches_dot = false;
  };

  void MarkRequired() {
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Node& node = graph_.nodes[i];
      stored_[i] = node.primitive == Primitive::kInput ||
                   node.primitive == Primitive::kConstant ||
                   node.primitive == Primitive::kReduce ||
                   node.primitive == Primitive::kScan || IsContraction(node) ||
                   node.primitive == Primitive::kCall ||
                   node.primitive == Primitive::kScatter ||
                   node.primitive == Primitive::kSort ||
                   (node.primitive == Primitive::kConcat &&
                    node.operands.size() > kMaxMaskedPieces);
    }
    for (const GraphOutput& output : graph_.outputs) {
      stored_[output.value.node] = true;
    }
    StoreJoinedSums(graph_, stored_);
    StoreAroundUnfused(graph_, context_.options, stored_);
  }

  double Elements(Value value) const {
    return context_.Count(graph_.type(value).shape);
  }

  double Bytes(Value value) const {
    return Elements(value) * ByteSize(graph_.type(value).dtype);
  }

  bool Widens(const Node& node) const {
    return IsPointwise(node, PointwiseOp::kCast) &&
           ByteSize(node.results[0].dtype) >
               ByteSize(graph_.type(node.operands[0]).dtype);
  }

  // True if `node` becomes a part of an address.
  bool DividesPosition(const Node& node) const {
    if (node.pointwise != PointwiseOp::kFloorDiv &&
        node.pointwise != PointwiseOp::kMod)
      return false;
    const Node* dividend = &graph_.nodes[node.operands[0].node];
    while (IsView(*dividend))
      dividend = &graph_.nodes[dividend->operands[0].node];
    return dividend->primitive == Primitive::kIota &&
           graph_.nodes[node.operands[1].node].primitive == Primitive::kSplat;
  }

  bool Quantizes(const Node& node) const {
    const DType type = node.results[0].dtype;
    return IsPointwise(node, PointwiseOp::kCast) && type != DType::kBool &&
           ByteSize(type) == 1 && IsFloat(graph_.type(node.operands[0]).dtype);
  }

  // True for `where(seen, 0, -inf)`, in any type. Attention must find its
  // condition.
  bool IsAdditiveMask(const Node& node) const {
    if (IsPointwise(node, PointwiseOp::kCast))
      return IsAdditiveMask(graph_.nodes[node.operands[0].node]);
    const auto is = [&](int arm, double value) {
      return IsSplatOf(graph_.nodes[node.operands[arm].node], value);
    };
    return IsPointwise(node, PointwiseOp::kSelect) &&
           ((is(1, 0) && is(2, -HUGE_VAL)) || (is(1, -HUGE_VAL) && is(2, 0)));
  }

  // True if what `broadcast` stretches changes within the innermost loop.
  bool VariesInnermost(int broadcast) const {
    const Shape& shape = graph_.type(graph_.nodes[broadcast].operands[0]).shape;
    const int axis = demands_[broadcast].inner_axis;
    return !shape.empty() && (axis == kNone ? shape.back() : shape[axis]) != 1;
  }

  double RepeatsThrough(int user, Value operand) const {
    const Node& node = graph_.nodes[user];
    if (IsContraction(node)) {
      const double points =
          context_.Count(DotShape(graph_.type(node.operands[0]).shape,
                                  graph_.type(node.operands[1]).shape));
      return std::max(points / kTileReuse - Elements(operand), 0.0);
    }
    const bool spreads =
        node.primitive == Primitive::kGather ||
        (node.primitive == Primitive::kSlide && demands_[user].feeds_dot &&
         context_.gemm_rules->needs_direct_loads) ||
        (node.primitive == Primitive::kBroadcast && VariesInnermost(user));
    const double own =
        spreads ? std::max(Elements({user}) - Elements(operand), 0.0) : 0;
    const bool passes_on =
        !stored_[user] && node.primitive != Primitive::kPointwise;
    return own + (passes_on ? demands_[user].repeats : 0);
  }

  void FindDemands() {
    for (int user = static_cast<int>(graph_.nodes.size()); user-- > 0;) {
      const Node& node = graph_.nodes[user];
      std::vector<int> sites = {user};
      if (!stored_[user]) {
        // A view with several users passes all of them on to what it views, as
        // does a cast to a wider type; any other pointwise value with several
        // is judged on its own first.
        const std::vector<int>& own = demands_[user].sites;
        if (Widens(node) ||
            (node.primitive == Primitive::kPointwise) == (own.size() == 1)) {
          sites = own;
        }
      }
      for (Value operand : node.operands) {
        Demand& demand = demands_[operand.node];
        demand.repeats += RepeatsThrough(user, operand);
        const bool moves =
            !stored_[user] && node.primitive != Primitive::kPointwise;
        demand.feeds_dot |=
            IsContraction(node) || (moves && demands_[user].feeds_dot);
        demand.reaches_dot |= IsContraction(node) ||
                              (!stored_[user] && demands_[user].reaches_dot);
        demand.ends_chain |=
            moves ? demands_[user].ends_chain || !IsRegrouping(node)
                  : node.primitive != Primitive::kPointwise;
        if (node.primitive == Primitive::kPointwise) {
          demand.inner_axis = inner_axes_[user];
        }
        for (int site : sites) {
          if (demand.sites.size() < kMaxInlinedReads &&
              std::ranges::find(demand.sites, site) == demand.sites.end()) {
            demand.sites.push_back(site);
          }
        }
      }
    }
  }

  Expense Total(const std::vector<int>& recipe) const {
    Expense total;
    for (int part : recipe) total.Include(shares_[part]);
    return total;
  }

  // A recipe lists the nodes that are evaluated at the value's own coordinates,
  // so that diamonds count once. Any other node sums up its operands' recipes.
  void WriteRecipe(int id) {
    const Node& node = graph_.nodes[id];
    Expense& share = shares_[id];
    std::vector<int>& recipe = recipes_[id];
    for (Value operand : node.operands) {
      if (operand.result > 0 && IsContraction(graph_.nodes[operand.node])) {
        // A statistic of attention counts as free to read. What is stored from
        // it needs a kernel, which would keep its users out of the epilogue.
        share.Include({.reads = 1, .is_computed = true});
      } else if (node.primitive == Primitive::kPointwise) {
        std::vector<int> both;
        std::ranges::set_union(recipe, recipes_[operand.node],
                               std::back_inserter(both));
        recipe = std::move(both);
      } else {
        share.Include(Total(recipes_[operand.node]));
      }
    }
    recipe.push_back(id);
    ++share.nodes;
    if (node.primitive == Primitive::kPointwise) {
      share.work = DividesPosition(node) ? 0 : Info(node.pointwise).cost;
    } else if (!node.operands.empty()) {
      // A slice or a gather reads only its part.
      const Value source = node.operands[0];
      share.bytes *= std::min(Elements({id}) / Elements(source), 1.0);
      share.follows_dot &= IsRegrouping(node);
      share.follows_rounded_dot &= IsRegrouping(node);
      share.growth *= GrowthThrough(node, graph_.type(source).shape);
    }
  }

  // They wait for all but a plain copy, which matters once it is made again
  // for longer than a launch takes.
  bool StallsTensorCores(int id) const {
    return context_.gemm_rules->needs_direct_loads &&
           demands_[id].repeats * ByteSize(graph_.type({id}).dtype) >
               BytesPerLaunch(context_.target);
  }

  bool IsWorthStoring(int id, double own_bytes) const {
    const Expense expense = Total(recipes_[id]);
    if (expense.nodes > kMaxInlinedNodes || expense.reads > kMaxInlinedReads ||
        expense.growth > kMaxAddressGrowth) {
      return true;
    }
    const Demand& demand = demands_[id];
    const bool is_reread = demand.repeats > 2 * Elements({id});
    // Each tile would otherwise choose among the pieces again.
    if (graph_.nodes[id].primitive == Primitive::kConcat)
      return demand.feeds_dot && is_reread && own_bytes <= 1.1 * expense.bytes;
    if (graph_.nodes[id].primitive != Primitive::kPointwise ||
        IsAdditiveMask(graph_.nodes[id]))
      return false;
    // A tensor that has been quantised for a dot is at its smallest.
    if (demand.reaches_dot && Quantizes(graph_.nodes[id])) return true;
    // Work on the sums of a dot is all but free there, and may leave less to
    // store.
    if (expense.follows_dot && (demand.ends_chain || demand.sites.size() > 1 ||
                                ByteSize(graph_.type({id}).dtype) < 4))
      return true;
    // So it is further on, as for a residual sum, if that leaves no more to
    // store.
    if (expense.follows_rounded_dot && demand.sites.size() > 1 &&
        ByteSize(graph_.type({id}).dtype) < 4)
      return true;
    // A template reads an operand fastest as it lies, unless that is wider than
    // its sources or would need a kernel just to be stored.
    if (demand.feeds_dot && own_bytes <= 1.1 * expense.bytes &&
        (expense.is_computed || is_reread || StallsTensorCores(id)))
      return true;

    const double work_per_launch = BytesPerLaunch(context_.target) * kFreeWork;
    if (expense.work > kFreeWork / 2 &&
        expense.work * demand.repeats > work_per_launch) {
      return true;
    }
    // Recomputing reads the sources at each site. Storing reads them once, then
    // writes the value and reads it at each site.
    const auto sites = static_cast<double>(demand.sites.size());
    return sites > 1 && (expense.work > kFreeWork ||
                         (sites - 1) * expense.bytes > (sites + 1) * own_bytes);
  }

  void Visit(int id) {
    const double own_bytes = Bytes({id});
    if (!stored_[id]) {
      WriteRecipe(id);
      stored_[id] = IsWorthStoring(id, own_bytes);
    }
    if (stored_[id]) {
      const Node& node = graph_.nodes[id];
      const bool is_rounded_dot = Total(recipes_[id]).follows_dot;
      shares_[id] = {.reads = 1,
                     .bytes = own_bytes,
                     .is_computed = !node.operands.empty(),
                     .follows_dot = IsContraction(node),
                     .follows_rounded_dot = is_rounded_dot};
      recipes_[id] = {id};
    }
  }

  const Graph& graph_;
  const ScheduleContext& context_;
  const std::vector<int> inner_axes_;
  std::vector<bool> stored_;
  std::vector<Demand> demands_;
  std::vector<Expense> shares_;  // what each node adds to a recipe
  std::vector<std::vector<int>> recipes_;
};

}  // namespace

std::vector<bool> ChooseStoredNodes(const Graph& graph,
                                    const ScheduleContext& context) {
  return StorageChooser(graph, context).Choose();
}

}  // namespace ferrite
