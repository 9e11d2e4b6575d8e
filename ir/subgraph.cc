#include "ferrite/ir/subgraph.h"

#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/passes/pipeline.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {
namespace {

using Step = ScalarFunction::Step;

Scalar SplatValue(const Node& splat) {
  const Attribute& value = splat.attributes.at("value");
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  return std::get<Expr>(value).constant_term();
}

// `values` has the function's value for each earlier node.
absl::StatusOr<Step> ToStep(const Node& node, const std::vector<int>& values) {
  Step step{.type = node.results[0].dtype};
  if (node.primitive == Primitive::kSplat) {
    step.bits = Encode(SplatValue(node), step.type);
  } else if (node.primitive == Primitive::kConstant) {
    step.bits = node.data->GetBits(0);
  } else if (node.primitive == Primitive::kPointwise) {
    step.op = node.pointwise;
    for (const Value operand : node.operands)
      step.operands.push_back(values[operand.node]);
  } else {
    return Invalid("a combiner must be pointwise, and ",
                   node.origin.empty() ? node.op : node.origin, " is not");
  }
  return step;
}

}  // namespace

absl::StatusOr<ScalarFunction> ToScalarFunction(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const TensorType& type : node.results) {
      if (type.shape.empty()) continue;
      return Invalid("a combiner works on scalars, not on ", ToString(type));
    }
  }
  if (!graph.sizes.empty() || HasControl(graph))
    return Invalid("a combiner cannot have sizes or control flow");
  FERRITE_ASSIGN_OR_RETURN(const Graph defined, Define(graph));

  ScalarFunction function;
  std::vector<int> values(defined.nodes.size());
  for (const GraphInput& input : defined.inputs) {
    values[input.value.node] = function.value_count();
    function.parameters.push_back(defined.type(input.value).dtype);
  }
  absl::flat_hash_map<Step, int> known;
  for (size_t id = 0; id < defined.nodes.size(); ++id) {
    if (defined.nodes[id].primitive == Primitive::kInput) continue;
    FERRITE_ASSIGN_OR_RETURN(Step step, ToStep(defined.nodes[id], values));
    const auto [entry, is_new] =
        known.try_emplace(step, function.value_count());
    if (is_new) function.steps.push_back(std::move(step));
    values[id] = entry->second;
  }
  for (const GraphOutput& output : defined.outputs) {
    function.results.push_back(values[output.value.node]);
  }
  return function;
}

Graph ToGraph(const ScalarFunction& function) {
  Builder builder("combine");
  std::vector<Value> values;
  for (const DType type : function.parameters) {
    values.push_back(builder.Input(absl::StrCat("x", values.size()), {type}));
  }
  for (const Step& step : function.steps) {
    if (!step.op) {
      Tensor constant = *Tensor::Zeros(step.type, {});
      constant.SetBits(0, step.bits);
      values.push_back(builder.Constant(std::move(constant)));
      continue;
    }
    std::vector<Operand> operands;
    for (const int operand : step.operands)
      operands.emplace_back(values[operand]);
    Attributes attributes;
    if (step.op == PointwiseOp::kCast || step.op == PointwiseOp::kBitcast) {
      attributes["dtype"] = step.type;
    }
    values.push_back(
        builder.Call(Info(*step.op).name, operands, std::move(attributes)));
  }
  for (size_t i = 0; i < function.results.size(); ++i) {
    builder.Output(absl::StrCat("y", i), values[function.results[i]]);
  }
  return *std::move(builder).Build();
}

}  // namespace ferrite
