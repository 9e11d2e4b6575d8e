#include "ferrite/ir/interpreter/walk.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {
namespace {

absl::Status CheckSizes(const Graph& graph, const SizeBindings& sizes) {
  for (const std::string& name : graph.sizes) {
    const auto bound = sizes.find(name);
    if (bound == sizes.end() || bound->second < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("size '", name, "' needs a value of 0 or more"));
    }
  }
  for (const Requirement& requirement : graph.requirements) {
    FERRITE_ASSIGN_OR_RETURN(const int64_t value,
                             EvaluateSize(requirement.expr, sizes));
    if (requirement.is_equality ? value != 0 : value < 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the sizes do not satisfy ", requirement.expr,
          requirement.is_equality ? " == 0" : " >= 0",
          requirement.reason.empty() ? "" : ": ", requirement.reason));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCall(const Graph& graph, std::span<const Tensor> inputs,
                       const SizeBindings& sizes) {
  FERRITE_RETURN_IF_ERROR(CheckSizes(graph, sizes));
  if (inputs.size() != graph.inputs.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "expected ", graph.inputs.size(), " inputs, got ", inputs.size()));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorType& declared = graph.type(graph.inputs[i].value);
    FERRITE_ASSIGN_OR_RETURN(const Extents shape,
                             EvaluateSizes(declared.shape, sizes));
    const TensorType expected{declared.dtype, {shape.begin(), shape.end()}};
    if (inputs[i].type() != expected) {
      return absl::InvalidArgumentError(absl::StrCat(
          "input '", graph.inputs[i].name, "' must be ", ToString(expected),
          ", not ", ToString(inputs[i].type())));
    }
  }
  return absl::OkStatus();
}

std::vector<int> LastUses(const Graph& graph) {
  const int count = std::ssize(graph.nodes);
  std::vector<int> last_uses(count);
  for (int id = 0; id < count; ++id) {
    for (const Value read : graph.nodes[id].operands) last_uses[read.node] = id;
  }
  for (const GraphOutput& output : graph.outputs) {
    last_uses[output.value.node] = count;
  }
  return last_uses;
}

}  // namespace ferrite::interpreter
