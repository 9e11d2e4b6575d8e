#include "ferrite/ir/call.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

Value ResultOrPlaceholder(const std::vector<Value>& results, int i) {
  return results.empty() ? Value() : results[i];
}

absl::StatusOr<int> WrapAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    return Invalid("axis ", axis, " is out of range for rank ", rank);
  }
  return axis < 0 ? axis + rank : axis;
}

}  // namespace

Var Var::Emit(std::string_view op, std::vector<Operand> operands,
              Attributes attributes) const {
  const std::vector<Value> results =
      emitter_->Emit(op, std::move(operands), std::move(attributes));
  return {*emitter_, ResultOrPlaceholder(results, 0)};
}

Var Var::Op(std::string_view op, std::vector<Operand> others,
            Attributes attributes) const {
  others.insert(others.begin(), value_);
  return Emit(op, std::move(others), std::move(attributes));
}

Var Var::Cast(DType dtype) const {
  return dtype == this->dtype() ? *this : Op("cast", {}, {{"dtype", dtype}});
}

Var Var::Reshape(const Shape& shape) const {
  return HasShape(shape) ? *this : Op("reshape", {}, {{"shape", shape}});
}

Var Var::Broadcast(const Shape& shape) const {
  const Var aligned = WithRank(shape.size());
  if (aligned.HasShape(shape)) return aligned;
  return aligned.Op("broadcast", {}, {{"shape", shape}});
}

Var Var::WithRank(int rank) const {
  if (this->rank() >= rank) return *this;
  Shape padded = shape();
  padded.insert(padded.begin(), rank - padded.size(), Expr(1));
  return Reshape(padded);
}

absl::StatusOr<int> Call::GetAxis(std::string_view key, int rank) const {
  return WrapAxis(GetInt(key), rank);
}

absl::StatusOr<std::vector<int>> Call::GetAxes(std::string_view key,
                                               int rank) const {
  std::vector<int> axes;
  for (const Expr& written : Get<std::vector<Expr>>(key)) {
    FERRITE_ASSIGN_OR_RETURN(const int axis,
                             WrapAxis(written.constant_term(), rank));
    if (std::ranges::count(axes, axis) > 0) {
      return Invalid("axis ", axis, " is given twice");
    }
    axes.push_back(axis);
  }
  return axes;
}

Var Call::Op(std::string_view op, std::vector<Operand> operands,
             Attributes attributes) {
  const std::vector<Value> results =
      emitter_.Emit(op, std::move(operands), std::move(attributes));
  return {emitter_, ResultOrPlaceholder(results, 0)};
}

std::pair<Var, Var> Call::PairOp(std::string_view op,
                                 std::vector<Operand> operands,
                                 Attributes attributes) {
  const std::vector<Value> results =
      emitter_.Emit(op, std::move(operands), std::move(attributes));
  return {Var(emitter_, ResultOrPlaceholder(results, 0)),
          Var(emitter_, ResultOrPlaceholder(results, 1))};
}

Results Call::TupleOp(std::string_view op, std::vector<Operand> operands,
                      Attributes attributes) {
  const size_t least = operands.size();
  const std::vector<Value> values =
      emitter_.Emit(op, std::move(operands), std::move(attributes));
  Results results = {};
  for (size_t i = 0; i < (values.empty() ? least : values.size()); ++i)
    results.vars.emplace_back(emitter_, ResultOrPlaceholder(values, i));
  return results;
}

Expr Call::NewSize(size_t position, std::string_view stem) {
  auto& names = std::get<std::vector<Expr>>(
      attributes_.emplace(kDefines, std::vector<Expr>()).first->second);
  while (names.size() <= position) names.push_back(sizes().Fresh(stem));
  return names[position];
}

Node Call::AsNode(Primitive primitive) const {
  Node node;
  node.primitive = primitive;
  node.op = op_;
  for (int i = 0; i < operand_count(); ++i) node.operands.push_back((*this)[i]);
  node.attributes = attributes_;
  return node;
}

absl::StatusOr<Results> Call::Add(Node node) {
  Results results = {};
  for (const Value value : emitter_.Add(std::move(node))) {
    results.vars.emplace_back(emitter_, value);
  }
  FERRITE_RETURN_IF_ERROR(status());
  return results;
}

absl::StatusOr<Results> Call::Add(Primitive primitive, TensorType result) {
  Node node = AsNode(primitive);
  node.results.push_back(std::move(result));
  return Add(std::move(node));
}

}  // namespace ferrite
