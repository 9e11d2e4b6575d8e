#include "ferrite/frontends/onnx/operators/loop_builder.h"

#include <cstddef>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/frontends/onnx/model.h"
#include "ferrite/frontends/onnx/tracer.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite::onnx {
namespace {

bool IsTrue(std::optional<Var> condition) {
  return !condition || condition->tracer().Deduce(*condition) ==
                           std::vector<std::optional<Expr>>{1};
}

}  // namespace

Var SliceAt(Tracer& body, Var sequence, int axis, const Expr& index) {
  if (sequence.dim(axis) != 0) return body.Capture(sequence).At(axis, index);
  // The body never runs, but its types are needed.
  Shape shape = sequence.shape();
  shape.erase(shape.begin() + axis);
  return body.Full(0, sequence.dtype(), shape);
}

absl::StatusOr<std::vector<Var>> AddLoop(Tracer& tracer,
                                         const std::optional<Expr>& count,
                                         std::optional<Var> condition,
                                         const std::vector<Var>& carried,
                                         LoopBody trace) {
  std::set<std::pair<size_t, int>> varying;  // by position and axis
  while (true) {
    Tracer body("body", tracer);
    const Expr index = body.CountIterations();
    std::vector<Var> inputs = carried;
    for (size_t i = 0; i < inputs.size(); ++i) {
      TensorType type = carried[i].type();
      for (int axis = 0; axis < carried[i].rank(); ++axis) {
        if (varying.contains({i, axis}))
          type.shape[axis] = body.builder().NewSize("length");
      }
      inputs[i] = body.Parameter(type);
    }
    FERRITE_ASSIGN_OR_RETURN(const Iteration next, trace(body, index, inputs));
    FERRITE_RETURN_IF_ERROR(body.status());
    const size_t known = varying.size();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (next.carried[i].rank() != inputs[i].rank())
        return Unsupported(
            "a carried value whose rank changes is not supported");
      for (int axis = 0; axis < inputs[i].rank(); ++axis) {
        if (next.carried[i].dim(axis) != inputs[i].dim(axis))
          varying.emplace(i, axis);
      }
    }
    if (varying.size() > known) continue;

    const bool is_counted = count && IsTrue(condition) && IsTrue(next.goes_on);
    std::vector<Operand> operands;
    std::vector<Var> outputs;
    if (!is_counted) {
      operands.emplace_back(condition ? *condition
                                      : tracer.Full(true, DType::kBool));
      outputs.push_back(next.goes_on ? next.goes_on->Reshape({})
                                     : body.Full(true, DType::kBool));
    }
    for (const auto* list : {&carried, &body.captured()})
      operands.insert(operands.end(), list->begin(), list->end());
    for (const auto* list : {&next.carried, &next.stacked})
      outputs.insert(outputs.end(), list->begin(), list->end());
    Attributes attributes = {{"body", body.Finish(outputs)},
                             {"carried", std::ssize(carried)},
                             {"defines", index}};
    if (count) attributes["count"] = *count;
    std::vector<Var> results =
        tracer.Apply(is_counted ? "for" : "while", operands, attributes);
    FERRITE_RETURN_IF_ERROR(tracer.status());
    return results;
  }
}

}  // namespace ferrite::onnx
