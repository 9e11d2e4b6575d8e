#include "ferrite/scheduler/control/segment_builder.h"

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

SegmentBuilder::SegmentBuilder(const Plan& plan,
                               std::span<const Requirement> requirements)
    : plan_(plan), builder_(plan.name) {
  for (const auto& [size, hint] : plan.size_hints) builder_.Size(size);
  for (const Requirement& requirement : requirements)
    builder_.Require(requirement);
}

void SegmentBuilder::Compute(const GraphScope& scope, int id) {
  const Node& node = scope.graph.nodes[id];
  std::vector<Operand> operands;
  if (node.primitive != Primitive::kReadSize) {
    for (const Value operand : node.operands)
      operands.emplace_back(Import(scope, operand));
  }
  const int first = std::ssize(builder_.graph().nodes);
  std::vector<Value> results;
  if (node.primitive == Primitive::kConstant) {
    results = {builder_.Constant(node.data)};
  } else if (node.primitive == Primitive::kReadSize) {
    const Expr size =
        Substitute(node.Get<std::vector<Expr>>(kDefines)[0], scope.sizes);
    results =
        builder_.Apply("splat", {}, {{"value", size}, {"dtype", DType::kI64}});
  } else {
    results = builder_.Apply(node.op, operands,
                             Substitute(node.attributes, scope.sizes));
  }
  builder_.SetOrigin(first, node.origin, node.origin_name);
  results.resize(node.results.size());  // after a mistake
  for (int i = 0; i < std::ssize(results); ++i) {
    copies_[{&scope, {id, i}}] = results[i];
    if (i < std::ssize(node.names)) builder_.SetName(results[i], node.names[i]);
  }
}

Value SegmentBuilder::Import(const GraphScope& scope, Value value) {
  if (scope.captured.contains(value))
    return Import(*scope.outer, scope.captured.at(value));
  if (!copies_.contains({&scope, value})) {
    if (scope.buffers.contains(value)) return Read(scope.buffers.at(value));
    Compute(scope, value.node);
  }
  return copies_.at({&scope, value});
}

Value SegmentBuilder::Read(int buffer) {
  return Read(buffer, plan_.buffers[buffer].type);
}

Value SegmentBuilder::Read(int buffer, const TensorType& type) {
  const auto [input, is_new] = inputs_.try_emplace(buffer);
  if (is_new) {
    const Buffer& source = plan_.buffers[buffer];
    input->second = builder_.Input(
        builder_.NewSize("input").ToString(), type,
        type == source.type ? source.strides : DenseStrides(type.shape));
    if (!source.name.empty()) builder_.SetName(input->second, source.name);
    read_.push_back(buffer);
  }
  return input->second;
}

void SegmentBuilder::Write(Value value, int buffer, std::vector<int> order) {
  builder_.Output(plan_.buffers[buffer].name, value, std::move(order));
  written_.push_back(buffer);
}

void SegmentBuilder::Overwrite(Value value, int buffer) {
  builder_.Overwrite(plan_.buffers[buffer].name, value, Read(buffer));
  written_.push_back(buffer);
}

absl::StatusOr<SegmentGraph> SegmentBuilder::Finish() && {
  FERRITE_ASSIGN_OR_RETURN(Graph graph, std::move(builder_).Build());
  RemoveUnusedSizes(graph);
  read_.insert(read_.end(), written_.begin(), written_.end());
  return SegmentGraph{std::move(graph), std::move(read_)};
}

}  // namespace ferrite
