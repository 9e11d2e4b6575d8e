#include "ferrite/ir/operator.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using enum Parameter::Kind;

bool IsSymbol(const Expr& expr) {
  return expr.AsAtom() != nullptr && expr.AsAtom()->kind == Atom::Kind::kSymbol;
}

// Brings `value` into the form that `parameter` takes.
absl::Status Conform(const Parameter& parameter, Attribute& value) {
  const auto expect = [&](bool matches, std::string_view what) {
    return matches ? absl::OkStatus()
                   : Invalid("'", parameter.name, "' must be ", what);
  };
  if (const Expr* single = std::get_if<Expr>(&value)) {
    if (parameter.kind == kInts || parameter.kind == kSizes ||
        parameter.kind == kNewSizes) {
      value = std::vector<Expr>{*single};
    } else if (parameter.kind == kNumber && single->is_constant()) {
      value = static_cast<double>(single->constant_term());
    }
  }
  const auto* size = std::get_if<Expr>(&value);
  const auto* list = std::get_if<std::vector<Expr>>(&value);
  const bool is_float = std::holds_alternative<double>(value);
  const bool is_bool = std::holds_alternative<bool>(value);
  switch (parameter.kind) {
    case kInt:
      return expect(size && size->is_constant(), "a constant integer");
    case kSize:
      return expect(size != nullptr, "an integer or a size");
    case kNumber:
      return expect(is_float, "a constant number");
    case kBool:
      return expect(is_bool, "true or false");
    case kScalar:
      return expect(size || is_float || is_bool, "a number");
    case kType:
      return expect(std::holds_alternative<DType>(value), "an element type");
    case kInts:
      return expect(list && std::ranges::all_of(*list, &Expr::is_constant),
                    "a list of constant integers");
    case kSizes:
      return expect(list != nullptr, "a list of integers or sizes");
    case kFunction: {
      const auto* name = std::get_if<std::string>(&value);
      return expect(name && name->find('\0') == std::string::npos,
                    "the name of a function, such as @sort");
    }
    case kCombiner:
      return expect(std::holds_alternative<ScalarFunction>(value),
                    "a graph of scalars");
    case kGraph: {
      const auto* graph = std::get_if<GraphRef>(&value);
      return expect(graph && *graph, "a graph");
    }
    case kNewSizes:
      return expect(list && std::ranges::all_of(*list, IsSymbol),
                    "a list of names for sizes");
    case kTensorTypes: {
      const auto* types = std::get_if<std::vector<TensorType>>(&value);
      return expect(types && !types->empty(),
                    "a list of tensor types, such as [f32[n, 4]]");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOperandCount(const Operator& op, int count) {
  if (count >= op.min_operands && count <= op.max_operands) {
    return absl::OkStatus();
  }
  const bool too_few = count < op.min_operands;
  const int limit = too_few ? op.min_operands : op.max_operands;
  const std::string_view bound = too_few ? "at least " : "at most ";
  return Invalid("takes ", op.min_operands == op.max_operands ? "" : bound,
                 limit, limit == 1 ? " operand" : " operands", ", not ", count);
}

}  // namespace

absl::StatusOr<Attributes> BindArguments(const Operator& op, int operand_count,
                                         Attributes attributes) {
  FERRITE_RETURN_IF_ERROR(CheckOperandCount(op, operand_count));
  for (auto& [name, value] : attributes) {
    const auto parameter =
        std::ranges::find(op.parameters, name, &Parameter::name);
    if (parameter == op.parameters.end()) {
      return Invalid("there is no attribute '", name, "'");
    }
    FERRITE_RETURN_IF_ERROR(Conform(*parameter, value));
  }
  for (const Parameter& parameter : op.parameters) {
    if (parameter.may_be_absent || attributes.contains(parameter.name)) {
      continue;
    }
    if (!parameter.default_value) {
      return Invalid("the attribute '", parameter.name, "' is missing");
    }
    attributes.emplace(parameter.name, *parameter.default_value);
  }
  return attributes;
}

bool SameAttributes(const Attributes& a, const Attributes& b) {
  return std::ranges::equal(a, b, [](const auto& left, const auto& right) {
    const auto* x = std::get_if<double>(&left.second);
    const auto* y = std::get_if<double>(&right.second);
    if (x == nullptr || y == nullptr) return left == right;
    return left.first == right.first &&
           std::bit_cast<uint64_t>(*x) == std::bit_cast<uint64_t>(*y);
  });
}

void Registry::AddPrimitive(Operator op) {
  op.is_composite = false;
  Add(std::move(op));
}

void Registry::AddComposite(Operator op) {
  op.is_composite = true;
  Add(std::move(op));
}

void Registry::Add(Operator op) {
  const std::string_view name = op.name;
  if (!operators_.emplace(name, std::move(op)).second) {
    status_.Update(Invalid("the operator '", name, "' is registered twice"));
  }
}

const Operator* Registry::Find(std::string_view name) const {
  const auto found = operators_.find(name);
  return found == operators_.end() ? nullptr : &found->second;
}

void Registry::AllowComplex(std::string_view name) {
  for_complex_.emplace(name, operators_.at(name));
}

void Registry::DefineForComplex(std::string_view name,
                                Operator::Definition define) {
  AllowComplex(name);
  Operator& op = for_complex_.at(name);
  op.define = std::move(define);
  op.is_composite = true;
}

const Operator* Registry::FindForComplex(std::string_view name) const {
  const auto found = for_complex_.find(name);
  return found == for_complex_.end() ? nullptr : &found->second;
}

}  // namespace ferrite
