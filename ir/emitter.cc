#include "ferrite/ir/emitter.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/call.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/operand.h"
#include "ferrite/ir/operator.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/promotion.h"
#include "ferrite/ir/scalar.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {

namespace {

size_t CountNested(const Node& node) {
  size_t count = 0;
  for (const GraphRef& graph : SubgraphsOf(node)) {
    for (const Node& inner : graph->nodes) count += 1 + CountNested(inner);
  }
  return count;
}

}  // namespace

std::vector<Value> Emitter::Apply(std::string_view op,
                                  std::span<const Operand> operands,
                                  Attributes attributes,
                                  Composites composites) {
  if (!status_.ok()) return {};
  composites_ = composites;
  const size_t known = graph_.requirements.size();
  std::vector<Value> results =
      Emit(op, {operands.begin(), operands.end()}, std::move(attributes));
  if (!status_.ok()) {
    status_ = Invalid(Describe(op, operands), ": ", status_.message());
  }
  for (Requirement& added : std::span(graph_.requirements).subspan(known)) {
    added.reason = absl::StrCat(Describe(op, operands), ": ", added.reason);
  }
  return results;
}

std::vector<Value> Emitter::Emit(std::string_view op,
                                 std::vector<Operand> operands,
                                 Attributes attributes) {
  if (!status_.ok()) return {};
  auto results = TryEmit(op, std::move(operands), std::move(attributes));
  if (!Check(results.status())) return {};
  return *std::move(results);
}

absl::StatusOr<std::vector<Value>> Emitter::TryEmit(
    std::string_view name, std::vector<Operand> operands,
    Attributes attributes) {
  const Operator* op = registry_.Find(name);
  if (op == nullptr) return Invalid("there is no such operator");
  for (const Operand& operand : operands) {
    FERRITE_RETURN_IF_ERROR(CheckOperand(operand));
  }
  for (const auto& [key, attribute] : attributes) {
    if (key != kDefines)
      FERRITE_RETURN_IF_ERROR(sizes_.CheckAttribute(attribute));
  }
  FERRITE_ASSIGN_OR_RETURN(
      attributes, BindArguments(*op, operands.size(), std::move(attributes)));

  if (InvolvesComplex(operands, attributes)) {
    op = registry_.FindForComplex(name);
    if (op == nullptr) return Invalid("not defined on complex numbers");
  }
  Call call(*this, op->name, std::move(operands), std::move(attributes));
  FERRITE_RETURN_IF_ERROR(PromoteOperands(call, op->promotion));
  // A node's operands are values, so a call with a weak scalar is expanded.
  const auto is_value = [](const Operand& operand) {
    return std::holds_alternative<Value>(operand);
  };
  if (op->is_composite && composites_ == Composites::kKeep &&
      std::ranges::all_of(call.operands(), is_value))
    return DefineAsOneNode(*op, call);
  return Define(*op, call);
}

bool Emitter::InvolvesComplex(std::span<const Operand> operands,
                              const Attributes& attributes) const {
  for (const Operand& operand : operands) {
    const auto* value = std::get_if<Value>(&operand);
    if (value != nullptr && IsComplex(graph_.type(*value).dtype)) return true;
  }
  return std::ranges::any_of(attributes, [](const auto& entry) {
    const auto* dtype = std::get_if<DType>(&entry.second);
    return dtype != nullptr && IsComplex(*dtype);
  });
}

absl::Status Emitter::CheckOperand(const Operand& operand) {
  if (const auto* size = std::get_if<Expr>(&operand)) {
    return sizes_.CheckExpr(*size);
  }
  const auto* value = std::get_if<Value>(&operand);
  if (value != nullptr && !Contains(*value)) {
    return Invalid("an operand is not the result of an earlier node");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Value>> Emitter::Define(const Operator& op,
                                                   Call& call) {
  FERRITE_ASSIGN_OR_RETURN(const Results results, op.define(call));
  FERRITE_RETURN_IF_ERROR(status_);
  return std::vector<Value>(results.vars.begin(), results.vars.end());
}

// A composite has no rule for its types apart from its definition. So it is
// expanded, and then only the types and requirements are kept.
absl::StatusOr<std::vector<Value>> Emitter::DefineAsOneNode(const Operator& op,
                                                            Call& call) {
  Node node = call.AsNode(Primitive::kComposite);
  const size_t node_count = graph_.nodes.size();
  composites_ = Composites::kExpand;
  FERRITE_ASSIGN_OR_RETURN(const std::vector<Value> results, Define(op, call));
  composites_ = Composites::kKeep;
  for (const Value result : results) node.results.push_back(type(result));
  if (call.Has(kDefines))
    node.attributes[std::string(kDefines)] = call.attribute(kDefines);
  graph_.nodes.resize(node_count);
  return Add(std::move(node));
}

std::vector<Value> Emitter::Add(Node node) {
  for (const TensorType& type : node.results) {
    if (!status_.ok() || !Check(sizes_.CheckType(type))) return {};
  }
  return Append(std::move(node));
}

std::vector<Value> Emitter::Append(Node node) {
  // Far beyond any real model. It bounds the memory that a file can ask for.
  constexpr size_t kMostNodes = 1 << 19;
  nested_nodes_ += CountNested(node);
  if (graph_.nodes.size() + nested_nodes_ >= kMostNodes) {
    Check(Invalid("a graph may have at most ", kMostNodes, " operations"));
    return {};
  }
  std::vector<Value> results;
  for (int result = 0; result < std::ssize(node.results); ++result)
    results.push_back({static_cast<int>(graph_.nodes.size()), result});
  graph_.nodes.push_back(std::move(node));
  return results;
}

bool Emitter::Check(const absl::Status& status) {
  status_.Update(status);
  return status_.ok();
}

bool Emitter::Contains(Value value) const {
  return value.node >= 0 && value.node < std::ssize(graph_.nodes) &&
         value.result >= 0 &&
         value.result < std::ssize(graph_.nodes[value.node].results);
}

const TensorType& Emitter::type(Value value) const {
  return Contains(value) ? graph_.type(value) : placeholder_;
}

std::string Emitter::Describe(std::string_view op,
                              std::span<const Operand> operands) const {
  const auto append = [&](std::string* text, const Operand& operand) {
    if (const auto* value = std::get_if<Value>(&operand)) {
      *text += Contains(*value) ? ToString(type(*value)) : "?";
    } else if (const auto* size = std::get_if<Expr>(&operand)) {
      *text += size->ToString();
    } else if (const auto* number = std::get_if<double>(&operand)) {
      *text += ToString(Scalar(*number));
    } else {
      *text += ToString(Scalar(std::get<bool>(operand)));
    }
  };
  return absl::StrCat(op, "(", absl::StrJoin(operands, ", ", append), ")");
}

}  // namespace ferrite
