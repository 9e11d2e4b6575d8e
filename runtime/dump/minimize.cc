#include "ferrite/runtime/dump/minimize.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/dump/kernel_graph.h"
#include "ferrite/runtime/dump/subgraph.h"

namespace ferrite {
namespace {

// Splats and iotas cost a line at most, so they come and go with their users.
bool IsOperation(const Node& node) {
  return !node.operands.empty() || IsControl(node) ||
         node.primitive == Primitive::kConstant;
}

std::vector<int> Operations(const Graph& graph) {
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    if (IsOperation(graph.nodes[id])) ids.push_back(id);
  }
  return ids;
}

std::vector<int> OutputPositions(const Graph& graph) {
  std::vector<int> positions;
  for (int i = 0; i < std::ssize(graph.outputs); ++i) positions.push_back(i);
  return positions;
}

// Each of the changes below makes a candidate, or fails if it does not
// apply or would give no valid call.
absl::Status DoesNotApply() { return absl::FailedPreconditionError(""); }

absl::StatusOr<std::vector<Tensor>> Evaluate(const Dump& dump,
                                             std::span<const Value> values) {
  if (values.empty()) return std::vector<Tensor>();
  std::vector<GraphOutput> outputs;
  for (const Value value : values) outputs.push_back({"", value});
  FERRITE_ASSIGN_OR_RETURN(const Subgraph part,
                           ExtractSubgraph(dump.graph, outputs, {}));
  std::vector<Tensor> inputs;
  for (const Value source : part.sources) {
    const auto input =
        std::ranges::find(dump.graph.inputs, source, &GraphInput::value);
    inputs.push_back(dump.inputs[input - dump.graph.inputs.begin()]);
  }
  return Interpret(part.graph, inputs, dump.sizes);
}

// The value that each size of `part` has in the dump's call.
absl::StatusOr<SizeBindings> SizesOf(const Graph& part, const Dump& dump) {
  const std::map<std::string, int> definitions = FindDefinitions(dump.graph);
  SizeBindings all = dump.sizes, own;
  Graph probe = dump.graph;
  probe.outputs.clear();
  for (const std::string& size : part.sizes) {
    if (!definitions.contains(size)) continue;
    const Value value = {definitions.at(size)};
    probe.outputs.push_back(
        {"", value, AxisOrder(Extents(probe.type(value).shape.size()))});
  }
  if (!probe.outputs.empty())
    FERRITE_RETURN_IF_ERROR(InterpretAndBind(probe, dump.inputs, all).status());
  for (const std::string& size : part.sizes) own[size] = all[size];
  return own;
}

// The part of `graph` that gives `outputs`. `graph` has the nodes of the
// dump's, perhaps with other operands.
absl::StatusOr<Dump> Restrict(const Dump& dump, const Graph& graph,
                              std::span<const GraphOutput> outputs,
                              Boundary boundary = {}) {
  if (outputs.empty()) return DoesNotApply();
  FERRITE_ASSIGN_OR_RETURN(
      Subgraph part, ExtractSubgraph(graph, outputs, std::move(boundary)));
  FERRITE_ASSIGN_OR_RETURN(std::vector<Tensor> inputs,
                           Evaluate(dump, part.sources));
  FERRITE_ASSIGN_OR_RETURN(SizeBindings sizes, SizesOf(part.graph, dump));
  // A loop that no longer ends must not be run.
  if (HasControl(part.graph) &&
      absl::IsResourceExhausted(Interpret(part.graph, inputs, sizes).status()))
    return DoesNotApply();
  return Dump{.graph = std::move(part.graph),
              .options = dump.options,
              .sizes = std::move(sizes),
              .misaligned = dump.misaligned,
              .inputs = std::move(inputs)};
}

absl::StatusOr<Dump> DropOutputs(const Dump& dump,
                                 std::span<const int> positions) {
  std::vector<GraphOutput> outputs = dump.graph.outputs;
  outputs.erase(outputs.begin() + positions.front(),
                outputs.begin() + positions.back() + 1);
  return Restrict(dump, dump.graph, outputs);
}

// What the nodes gave becomes inputs, and what they read becomes outputs.
absl::StatusOr<Dump> CutOut(const Dump& dump, std::span<const int> nodes) {
  const Graph& graph = dump.graph;
  const auto stays = [&](Value value) {
    return IsOperation(graph.nodes[value.node]) &&
           !std::ranges::binary_search(nodes, value.node);
  };
  std::vector<GraphOutput> outputs;
  std::set<Value> returned;
  for (const GraphOutput& output : graph.outputs) {
    if (std::ranges::binary_search(nodes, output.value.node)) continue;
    outputs.push_back(output);
    returned.insert(output.value);
  }
  Boundary boundary;
  for (const int id : nodes) {
    const Node& node = graph.nodes[id];
    for (int i = 0; i < std::ssize(node.results); ++i) boundary[{id, i}] = {};
    for (const Value operand : node.operands) {
      if (stays(operand) && returned.insert(operand).second) {
        outputs.push_back({NameOf(graph, operand), operand});
      }
    }
  }
  return Restrict(dump, graph, outputs, std::move(boundary));
}

// Keeps a chain whole, for a fault that needs both of its ends in one kernel.
// The chain may run through the first operand that fits, or through the last.
template <bool kThroughLast>
absl::StatusOr<Dump> Bypass(const Dump& dump, std::span<const int> nodes) {
  Graph graph = dump.graph;
  std::map<Value, Value> shortcuts;
  const auto follow = [&](Value& value) {
    if (shortcuts.contains(value)) value = shortcuts.at(value);
  };
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    Node& node = graph.nodes[id];
    std::ranges::for_each(node.operands, follow);
    if (node.results.size() != 1 || !std::ranges::binary_search(nodes, id)) {
      continue;
    }
    for (const Value operand : node.operands) {
      if (graph.type(operand) != node.results[0]) continue;
      if (kThroughLast || !shortcuts.contains({id})) shortcuts[{id}] = operand;
    }
  }
  if (shortcuts.empty()) return DoesNotApply();
  for (GraphOutput& output : graph.outputs) follow(output.value);
  return Restrict(dump, graph, graph.outputs);
}

// A call of one subgraph of a node: a branch, or a loop's first iteration.
absl::StatusOr<Dump> Enter(const Dump& dump, const Node& node,
                           const Graph& subgraph) {
  Dump inner = {.graph = subgraph,
                .options = dump.options,
                .misaligned = dump.misaligned};
  FERRITE_ASSIGN_OR_RETURN(
      inner.inputs,
      Evaluate(dump, std::span(node.operands).last(subgraph.inputs.size())));
  FERRITE_ASSIGN_OR_RETURN(inner.sizes, SizesOf(subgraph, dump));
  if (node.primitive != Primitive::kIf) {
    const Loop loop(node);
    if (inner.sizes.contains(loop.index)) inner.sizes[loop.index] = 0;
    for (const auto& [size, result, axis] : DefinedExtents(node)) {
      if (result < loop.carried)
        inner.sizes[size] = inner.inputs[result].shape()[axis];
    }
  }
  FERRITE_RETURN_IF_ERROR(
      Interpret(subgraph, inner.inputs, inner.sizes).status());
  return inner;
}

// The hints stay, so the program need not be compiled again.
absl::StatusOr<Dump> HalveSize(Dump dump, const std::string& size) {
  int64_t& value = dump.sizes.at(size);
  if (value <= 1) return DoesNotApply();
  value /= 2;
  for (size_t i = 0; i < dump.inputs.size(); ++i) {
    const GraphInput& declared = dump.graph.inputs[i];
    StridedLayout corner = StridedLayout::RowMajor(dump.inputs[i].shape());
    FERRITE_ASSIGN_OR_RETURN(
        corner.shape,
        EvaluateSizes(dump.graph.type(declared.value).shape, dump.sizes));
    FERRITE_ASSIGN_OR_RETURN(dump.inputs[i],
                             ReadStrided(dump.inputs[i], corner));
  }
  // A requirement may no longer hold, or an index may now be out of range.
  FERRITE_RETURN_IF_ERROR(
      Interpret(dump.graph, dump.inputs, dump.sizes).status());
  return dump;
}

class Minimizer {
 public:
  Minimizer(Dump dump, absl::FunctionRef<bool(const Dump&)> fails)
      : dump_(std::move(dump)), fails_(fails) {}

  Dump Run() && {
    do {
      has_shrunk_ = false;
      // Sizes go first, since they make every later trial cheaper.
      for (const std::string& size : std::vector(dump_.graph.sizes)) {
        while (Try(HalveSize(dump_, size))) continue;
      }
      RemoveInChunks(OutputPositions, DropOutputs);
      RemoveInChunks(Operations, CutOut);
      RemoveInChunks(Operations, Bypass<false>);
      RemoveInChunks(Operations, Bypass<true>);
      EnterSubgraph();
    } while (has_shrunk_);
    return std::move(dump_);
  }

 private:
  bool Try(absl::StatusOr<Dump> candidate) {
    if (!candidate.ok() || !fails_(*candidate)) return false;
    dump_ = *std::move(candidate);
    has_shrunk_ = true;
    return true;
  }

  void EnterSubgraph() {
    for (const Node& node : dump_.graph.nodes) {
      for (const GraphRef& subgraph : SubgraphsOf(node)) {
        if (Try(Enter(dump_, node, *subgraph))) return;
      }
    }
  }

  // Tries to remove each half of what `list` gives, then each quarter, and so
  // on. Going from the end leaves the positions that are still to try in place.
  void RemoveInChunks(std::vector<int> (&list)(const Graph&),
                      absl::StatusOr<Dump> (&remove)(const Dump&,
                                                     std::span<const int>)) {
    std::vector<int> items = list(dump_.graph);
    size_t chunk = items.size();
    do {
      chunk = (std::min(chunk, items.size()) + 1) / 2;
      for (size_t end = items.size(); end > 0;) {
        const size_t begin = end - std::min(chunk, end);
        if (Try(remove(dump_, std::span(items).subspan(begin, end - begin)))) {
          items = list(dump_.graph);
        }
        end = std::min(begin, items.size());
      }
    } while (chunk > 1);
  }

  Dump dump_;
  absl::FunctionRef<bool(const Dump&)> fails_;
  bool has_shrunk_ = false;
};

}  // namespace

Dump Minimize(Dump dump, absl::FunctionRef<bool(const Dump&)> fails) {
  dump.outputs.reset();
  dump.fault.clear();
  return Minimizer(std::move(dump), fails).Run();
}

int CountOperations(const Graph& graph) {
  return std::ranges::count_if(graph.nodes, IsOperation);
}

}  // namespace ferrite
