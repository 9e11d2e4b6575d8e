#include "ferrite/ir/passes/bind_inputs.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

absl::StatusOr<Graph> BindInputs(
    Graph graph, std::span<const std::shared_ptr<const Tensor>> values) {
  std::vector<GraphInput> inputs = std::exchange(graph.inputs, {});
  for (int i = 0; i < std::ssize(inputs); ++i) {
    Node& node = graph.nodes[inputs[i].value.node];
    if (values[i] && values[i]->type() != node.results[0]) {
      return Invalid("input '", absl::Utf8SafeCEscape(inputs[i].name), "' is ",
                     ToString(node.results[0]), ", but is given ",
                     ToString(values[i]->type()));
    }
    const auto heir =
        std::ranges::find(graph.outputs, i, &GraphOutput::overwrites);
    if (heir != graph.outputs.end()) {
      heir->overwrites = std::ssize(graph.inputs);
      if (values[i]) inputs[i].initial = values[i];
    } else if (values[i]) {
      node.primitive = Primitive::kConstant;
      node.op = "constant";
      node.data = values[i];
      continue;
    }
    graph.inputs.push_back(std::move(inputs[i]));
  }
  return graph;
}

}  // namespace ferrite
