// A graph is valid if Builder would have built it. So the verifier builds it
// again and compares, and has no rules of its own that could drift.

#include "ferrite/ir/verifier.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/registry.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

absl::Status Compare(const Node& node, const Node& rebuilt) {
  if (node.op != rebuilt.op || node.primitive != rebuilt.primitive ||
      node.pointwise != rebuilt.pointwise ||
      node.combiner != rebuilt.combiner || node.data != rebuilt.data) {
    return Invalid("its kind does not match its operator");
  }
  if (node.operands != rebuilt.operands) return Invalid("it takes no operands");
  if (!SameAttributes(node.attributes, rebuilt.attributes)) {
    return Invalid("its attributes are not in canonical form");
  }
  if (node.results != rebuilt.results) {
    const auto append = [](std::string* text, const TensorType& type) {
      *text += ToString(type);
    };
    return Invalid("its results should be ",
                   absl::StrJoin(rebuilt.results, ", ", append));
  }
  if (node.names.size() > node.results.size()) {
    return Invalid("it has more names than results");
  }
  // It goes into the names of kernels, so it must not be a user's text.
  if (!node.origin.empty() && StandardRegistry().Find(node.origin) == nullptr) {
    return Invalid("its origin is no operator");
  }
  return absl::OkStatus();
}

absl::Status RebuildInput(const Graph& graph, int id, Builder& builder) {
  const size_t position = builder.graph().inputs.size();
  if (position >= graph.inputs.size() ||
      graph.inputs[position].value != Value{id, 0}) {
    return Invalid("it is not the next of the graph's inputs");
  }
  const GraphInput& input = graph.inputs[position];
  const std::vector<TensorType>& results = graph.nodes[id].results;
  if (results.size() != 1) return Invalid("it must have one result");
  if (input.strides.size() != results[0].shape.size()) {
    return Invalid("it must have one stride for each axis");
  }
  if (input.initial) FERRITE_RETURN_IF_ERROR(input.initial->CheckUnchanged());
  builder.Input(input.name, results[0], input.strides, input.initial);
  return absl::OkStatus();
}

// Precondition: `builder` holds the nodes before `id`.
absl::Status VerifyNode(const Graph& graph, int id, Builder& builder) {
  const Node& node = graph.nodes[id];
  const Graph& rebuilt = builder.graph();
  const size_t requirement_count = rebuilt.requirements.size();
  if (node.primitive == Primitive::kInput) {
    FERRITE_RETURN_IF_ERROR(RebuildInput(graph, id, builder));
  } else if (node.primitive == Primitive::kConstant) {
    if (node.data) FERRITE_RETURN_IF_ERROR(node.data->CheckUnchanged());
    builder.Constant(node.data);
  } else {
    for (const GraphRef& subgraph : SubgraphsOf(node)) {
      if (subgraph) FERRITE_RETURN_IF_ERROR(Verify(*subgraph));
    }
    builder.Apply(node.op, {node.operands.begin(), node.operands.end()},
                  node.attributes);
  }
  FERRITE_RETURN_IF_ERROR(builder.status());
  if (rebuilt.nodes.size() != id + 1) {
    return Invalid("its operands need a cast or a broadcast");
  }
  if (rebuilt.requirements.size() > requirement_count) {
    return Invalid("a requirement is missing: ",
                   rebuilt.requirements.back().reason);
  }
  return Compare(node, rebuilt.nodes.back());
}

}  // namespace

absl::Status Verify(const Graph& graph) {
  Builder builder(graph.name);
  for (const std::string& size : graph.sizes) builder.Size(size);
  for (const Requirement& requirement : graph.requirements) {
    builder.Require(requirement);
  }
  FERRITE_RETURN_IF_ERROR(builder.status());

  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    if (absl::Status status = VerifyNode(graph, id, builder); !status.ok()) {
      return Invalid("node ", id, " (", graph.nodes[id].op,
                     "): ", status.message());
    }
  }
  if (builder.graph().inputs.size() != graph.inputs.size()) {
    return Invalid("an input has no node");
  }
  if (builder.graph().sizes != graph.sizes) {
    return Invalid("the graph must list each of its sizes once");
  }
  for (const GraphOutput& output : graph.outputs) {
    builder.AddOutput(output);
    FERRITE_RETURN_IF_ERROR(builder.status());
    if (builder.graph().outputs.back().order != output.order) {
      return Invalid("output '", output.name, "' has no order");
    }
  }
  return std::move(builder).Build().status();
}

}  // namespace ferrite
