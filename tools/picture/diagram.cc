#include "ferrite/tools/picture/diagram.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/runtime/dump/kernel_graph.h"
#include "ferrite/tools/text.h"

namespace ferrite::picture {
namespace {

using enum Box::Kind;

template <typename T>
void AddNew(std::vector<T>& list, const T& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

std::string GivenName(const Node& node) {
  std::vector<std::string> names = node.names;
  std::erase(names, "");
  return absl::StrJoin(names, ", ");
}

bool IsGiven(const Node& node) {
  return node.primitive == Primitive::kInput ||
         node.primitive == Primitive::kConstant;
}

bool IsClutter(const Node& node) {
  return node.primitive == Primitive::kSplat ||
         node.primitive == Primitive::kBroadcast ||
         node.primitive == Primitive::kReshape;
}

std::string OperatorOf(const Node& node) {
  if (node.primitive == Primitive::kCall) {
    return "@" + node.Get<std::string>("function");
  }
  return node.origin.empty() ? node.op : node.origin;
}

Box::Kind KindOf(const Node& node) {
  if (node.primitive == Primitive::kReduce ||
      node.primitive == Primitive::kScan || IsContraction(node) ||
      node.primitive == Primitive::kSort) {
    return kReduction;
  }
  return node.primitive == Primitive::kPointwise ? kPointwise : kMovement;
}

// Makes the boxes of one group of steps.
class BoxMaker {
 public:
  // `in_memory` has what the group reads rather than computes.
  BoxMaker(const Graph& graph, const std::set<Value>& in_memory)
      : graph_(graph), in_memory_(in_memory) {}

  std::vector<Box> Make(std::span<const Placement> results) && {
    std::set<int> stored;
    for (const Placement& result : results) stored.insert(result.value.node);
    for (const int id : NodesBehind(results)) {
      if (stored.contains(id) || !IsClutter(graph_.nodes[id])) Add(id);
    }
    for (const Placement& result : results) {
      const Value value = result.value;
      if (in_memory_.contains(value)) {
        boxes_.push_back({.kind = kMovement,
                          .title = "copy",
                          .caption = ToString(graph_.type(value)),
                          .loads = {value},
                          .stores = {value}});
      } else {
        AddNew(boxes_[box_of_.at(value.node)].stores, value);
      }
    }
    return std::move(boxes_);
  }

 private:
  std::set<int> NodesBehind(std::span<const Placement> results) const {
    std::set<int> nodes;
    std::vector<Value> wanted;
    for (const Placement& result : results) wanted.push_back(result.value);
    while (!wanted.empty()) {
      const Value value = wanted.back();
      wanted.pop_back();
      if (in_memory_.contains(value) || !nodes.insert(value.node).second) {
        continue;
      }
      const std::vector<Value>& operands = graph_.nodes[value.node].operands;
      wanted.insert(wanted.end(), operands.begin(), operands.end());
    }
    return nodes;
  }

  // The nodes of a composite are neighbours, and only its results have names.
  bool ContinuesLastBox(const Node& node) const {
    return last_ != nullptr && !node.origin.empty() &&
           node.origin == last_->origin && GivenName(*last_).empty();
  }

  void Add(int id) {
    const Node& node = graph_.nodes[id];
    if (!ContinuesLastBox(node)) boxes_.push_back({.kind = kMovement});
    last_ = &node;
    Box& box = boxes_.back();
    for (const Value operand : node.operands) Connect(operand, box);
    box_of_[id] = boxes_.size() - 1;
    if (box.kind != kReduction && KindOf(node) != kMovement) {
      box.kind = KindOf(node);
    }
    const std::string name = GivenName(node);
    box.title = absl::StrCat(name, name.empty() ? "" : " = ", OperatorOf(node));
    box.caption = ToString(node.results[0]);
  }

  // Follows an operand of the last box back through the nodes that have none.
  void Connect(Value value, Box& box) const {
    while (!in_memory_.contains(value) && !box_of_.contains(value.node)) {
      const std::vector<Value>& operands = graph_.nodes[value.node].operands;
      if (operands.empty()) return;
      value = operands[0];
    }
    if (in_memory_.contains(value)) {
      AddNew(box.loads, value);
    } else if (const int from = box_of_.at(value.node); &boxes_[from] != &box) {
      AddNew(box.boxes, from);
    }
  }

  const Graph& graph_;
  const std::set<Value>& in_memory_;
  std::vector<Box> boxes_;
  std::map<int, int> box_of_;  // by node
  const Node* last_ = nullptr;
};

// `stored` has all that is in memory before the last of `steps`.
Group KernelGroup(const Plan& plan, std::span<const int> steps,
                  std::set<Value> stored, const SizeBindings& sizes) {
  const Graph& graph = *plan.SegmentOf(steps.back()).graph;
  const std::vector<Placement>& results = plan.steps[steps.back()].results;
  Expr bytes;
  for (const int step : steps) {
    bytes += plan.steps[step].bytes;
    // A cheap value may be computed again, although it is in memory.
    for (const int id : plan.steps[step].nodes) {
      if (!IsGiven(graph.nodes[id])) stored.erase({id});
    }
  }
  const char* noun = plan.steps[steps.back()].call ? "call" : "kernel";
  const std::string numbers =
      steps.size() > 3
          ? absl::StrCat(steps[0], ", ", steps[1], " ... ", steps.back())
          : absl::StrJoin(steps, ", ");
  return {.title = absl::StrCat(noun, steps.size() == 1 ? " " : "s ", numbers),
          .caption = cli::FormatBytes(bytes.Evaluate(sizes).value_or(0)),
          .boxes = BoxMaker(graph, stored).Make(results)};
}

std::vector<Group> GroupsOf(const Plan& plan, const Segment& segment,
                            const SizeBindings& sizes) {
  const Graph& graph = *segment.graph;
  std::vector<Group> groups;
  std::set<Value> stored;
  const auto add_tensor = [&](Box::Kind kind, std::string name, Value value) {
    Box box = {kind, std::move(name), ToString(graph.type(value))};
    (kind == kOutput ? box.loads : box.stores).push_back(value);
    groups.push_back({.boxes = {std::move(box)}});
    stored.insert(value);
  };
  for (const GraphInput& input : graph.inputs) {
    add_tensor(kInput, GivenName(graph.nodes[input.value.node]), input.value);
  }
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    if (graph.nodes[id].primitive != Primitive::kConstant) continue;
    const std::string name = GivenName(graph.nodes[id]);
    add_tensor(kConstant, name.empty() ? "constant" : name, {id});
  }

  std::map<int, std::vector<int>> steps_by_last;
  for (int step = segment.first; step < segment.end; ++step) {
    if (!plan.steps[step].RunsAt(sizes)) continue;
    steps_by_last[FinishingStep(plan, step, sizes)].push_back(step);
  }
  for (const auto& [last, steps] : steps_by_last) {
    groups.push_back(KernelGroup(plan, steps, stored, sizes));
    for (const Placement& result : plan.steps[last].results) {
      stored.insert(result.value);
    }
  }
  for (const GraphOutput& output : graph.outputs) {
    add_tensor(kOutput, output.name, output.value);
  }
  return groups;
}

}  // namespace

std::vector<Group> MakeDiagram(const Plan& plan, const SizeBindings& sizes) {
  std::vector<Group> groups;
  int first_node = 0;
  for (const Segment& segment : plan.segments) {
    for (Group& group : GroupsOf(plan, segment, sizes)) {
      for (Box& box : group.boxes) {
        for (std::vector<Value>* values : {&box.loads, &box.stores}) {
          for (Value& value : *values) value.node += first_node;
        }
      }
      groups.push_back(std::move(group));
    }
    first_node += std::ssize(segment.graph->nodes);
  }
  return groups;
}

}  // namespace ferrite::picture
