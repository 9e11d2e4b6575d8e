#include "ferrite/ir/proto/expr_proto.h"

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/proto/container.h"
#include "ferrite/ir/proto/graph.pb.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

using Operator = proto::Expr::Operator;

constexpr auto kAtomOperators = std::to_array<std::pair<Atom::Kind, Operator>>({
    {Atom::Kind::kFloorDiv, proto::Expr::FLOOR_DIV},
    {Atom::Kind::kMod, proto::Expr::MOD},
    {Atom::Kind::kMin, proto::Expr::MIN},
    {Atom::Kind::kMax, proto::Expr::MAX},
});

void Append(const Expr& expr, proto::Expr& message);

void Append(const Atom& atom, proto::Expr& message) {
  if (atom.is_leaf()) return message.add_steps()->set_symbol(atom.name);
  Append(atom.lhs, message);
  Append(atom.rhs, message);
  for (const auto& [kind, op] : kAtomOperators) {
    if (kind == atom.kind) message.add_steps()->set_apply(op);
  }
}

void Append(const Expr& expr, proto::Expr& message) {
  message.add_steps()->set_constant(expr.constant_term());
  for (const Term& term : expr.terms()) {
    message.add_steps()->set_constant(term.coefficient);
    for (const auto& factor : term.factors) {
      Append(*factor, message);
      message.add_steps()->set_apply(proto::Expr::MULTIPLY);
    }
    message.add_steps()->set_apply(proto::Expr::ADD);
  }
}

// Empty for an unknown operator.
std::optional<Expr> Apply(Operator wanted, const Expr& a, const Expr& b) {
  if (wanted == proto::Expr::ADD) return a + b;
  if (wanted == proto::Expr::MULTIPLY) return a * b;
  for (const auto& [kind, op] : kAtomOperators) {
    if (op == wanted) return Combine(kind, a, b);
  }
  return std::nullopt;
}

}  // namespace

proto::Expr ToProto(const Expr& expr) {
  proto::Expr message;
  Append(expr, message);
  return message;
}

proto::ExprList ToProto(std::span<const Expr> list) {
  proto::ExprList message;
  for (const Expr& item : list) Append(item, *message.add_items());
  return message;
}

absl::StatusOr<Expr> FromProto(const proto::Expr& message) {
  constexpr std::string_view kMalformed = "a size expression is malformed";
  std::vector<Expr> stack;
  for (const proto::Expr::Step& step : message.steps()) {
    if (step.has_constant()) {
      stack.emplace_back(step.constant());
    } else if (step.has_symbol()) {
      stack.push_back(Expr::Symbol(std::string(step.symbol())));
    } else {
      if (stack.size() < 2) return proto::Corrupt(kMalformed);
      const Expr right = std::move(stack.back());
      stack.pop_back();
      const std::optional<Expr> result =
          Apply(step.apply(), stack.back(), right);
      if (!result.has_value()) return proto::Corrupt(kMalformed);
      stack.back() = *result;
    }
  }
  if (stack.size() != 1) return proto::Corrupt(kMalformed);
  return stack.back();
}

absl::StatusOr<std::vector<Expr>> FromProto(const proto::ExprList& message) {
  std::vector<Expr> list;
  for (const proto::Expr& item : message.items()) {
    FERRITE_ASSIGN_OR_RETURN(list.emplace_back(), FromProto(item));
  }
  return list;
}

}  // namespace ferrite
