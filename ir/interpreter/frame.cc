#include "ferrite/ir/interpreter/frame.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/layout.h"
#include "ferrite/ir/requirement_text.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {
namespace {

bool IsBound(const Expr& expr, const SizeBindings& sizes) {
  bool is_bound = true;
  expr.ForEachLeaf(
      [&](const Atom& size) { is_bound &= sizes.contains(size.name); });
  return is_bound;
}

absl::Status Check(const Requirement& requirement, const SizeBindings& sizes,
                   absl::StatusCode code) {
  FERRITE_ASSIGN_OR_RETURN(const int64_t value,
                           EvaluateSize(requirement.expr, sizes));
  if (requirement.is_equality ? value == 0 : value >= 0)
    return absl::OkStatus();
  return {code, Describe(requirement)};
}

absl::Status CheckSizes(const Graph& graph, const SizeBindings& sizes) {
  SizeBindings own;
  for (const std::string& name : graph.sizes) {
    const auto bound = sizes.find(name);
    if (bound == sizes.end() || bound->second < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("size '", name, "' needs a value of 0 or more"));
    }
    own.insert(*bound);
  }
  for (const Requirement& requirement : graph.requirements) {
    if (IsBound(requirement.expr, own))
      FERRITE_RETURN_IF_ERROR(
          Check(requirement, own, absl::StatusCode::kInvalidArgument));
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

Frame::Frame(const Graph& graph, SizeBindings& sizes)
    : sizes_(sizes), last_uses_(graph.nodes.size()) {
  std::erase_if(sizes, [&](const auto& size) {
    return std::ranges::count(graph.sizes, size.first) == 0;
  });
  for (const Requirement& requirement : graph.requirements)
    unchecked_.push_back(&requirement);
  const int count = std::ssize(graph.nodes);
  for (int id = 0; id < count; ++id) {
    for (const Value read : graph.nodes[id].operands)
      last_uses_[read.node] = id;
  }
  for (const GraphOutput& output : graph.outputs)
    last_uses_[output.value.node] = count;
}

absl::Status Frame::CheckRequirements() {
  absl::Status status;
  std::erase_if(unchecked_, [&](const Requirement* requirement) {
    if (!IsBound(requirement->expr, sizes_)) return false;
    status.Update(Check(*requirement, sizes_, absl::StatusCode::kOutOfRange));
    return true;
  });
  return status;
}

absl::Status ReadSize(const Node& node, const Tensor& value,
                      SizeBindings& sizes) {
  const std::string name = DefinedSizes(node).front();
  const int64_t size = sizes[name] = static_cast<int64_t>(value.GetBits(0));
  if (size >= 0) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat("size '", name, "' is negative: ", size));
}

absl::Status CheckIterations(int64_t count) {
  constexpr int64_t kMostIterations = 1 << 18;
  if (count <= kMostIterations) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the interpreter gives up after ", kMostIterations, " iterations"));
}

absl::StatusOr<Tensor> EmptyStack(const TensorType& type,
                                  const SizeBindings& sizes) {
  Extents shape;
  for (const Expr& extent : type.shape)
    shape.push_back(shape.empty() ? 0 : extent.Evaluate(sizes).value_or(0));
  return Tensor::Zeros(type.dtype, shape);
}

absl::StatusOr<Tensor> Stack(std::span<const Tensor* const> rows) {
  Extents shape = rows[0]->shape();
  shape.insert(shape.begin(), std::ssize(rows));
  FERRITE_ASSIGN_OR_RETURN(Tensor stack,
                           Tensor::Zeros(rows[0]->dtype(), shape));
  auto place = stack.mutable_bytes().begin();
  for (const Tensor* row : rows) {
    if (row->shape() != rows[0]->shape())
      return absl::OutOfRangeError(
          "what a loop stacks must have one shape in all iterations");
    place = std::ranges::copy(row->bytes(), place).out;
  }
  return stack;
}

}  // namespace ferrite::interpreter
