#include "ferrite/ir/size_checker.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/invalid.h"
#include "ferrite/ir/ranges.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/status_macros.h"

namespace ferrite {
namespace {

absl::Status CheckDType(DType dtype) {
  if (std::ranges::count(kAllDTypes, dtype) > 0) return absl::OkStatus();
  return Invalid("there is no element type ", static_cast<int>(dtype));
}

}  // namespace

void SizeChecker::Declare(const std::string& symbol) {
  if (declared_.insert(symbol).second) graph_.sizes.push_back(symbol);
}

absl::Status SizeChecker::Define(const std::string& symbol) {
  if (declared_.insert(symbol).second) return absl::OkStatus();
  return Invalid("the size '", symbol, "' is already defined");
}

Expr SizeChecker::Fresh(std::string_view stem) {
  while (true) {
    std::string name = absl::StrCat(stem, "_", ++fresh_count_);
    if (!IsDeclared(name) &&
        std::ranges::count(graph_.inputs, name, &GraphInput::name) == 0)
      return Expr::Symbol(std::move(name));
  }
}

absl::Status SizeChecker::Require(Requirement requirement) {
  const Expr& expr = requirement.expr;
  const bool equality = requirement.is_equality;
  FERRITE_RETURN_IF_ERROR(CheckForm(expr));
  if (!(equality ? zero_ : non_negative_).insert(expr).second) {
    return absl::OkStatus();
  }
  if (equality) zero_.insert(-expr);

  const Ranges ranges;
  if (ranges.ProveLess(expr, 0) || (equality && ranges.ProveLess(0, expr))) {
    return Invalid(requirement.reason.empty() ? "a requirement cannot hold"
                                              : requirement.reason);
  }
  if (!ranges.ProveNonNegative(expr) ||
      (equality && !ranges.ProveNonNegative(-expr))) {
    graph_.requirements.push_back(std::move(requirement));
  }
  return absl::OkStatus();
}

absl::Status SizeChecker::CheckExpr(const Expr& expr) {
  absl::Status status;
  expr.ForEachLeaf([&](const Atom& leaf) {
    if (leaf.kind == Atom::Kind::kSymbol && !IsDeclared(leaf.name))
      status.Update(Invalid("the size '", leaf.name, "' is not declared"));
  });
  return status.ok() ? CheckForm(expr) : status;
}

absl::Status SizeChecker::CheckForm(const Expr& expr) {
  if (expr.overflowed()) return Invalid("a size expression overflows");
  if (expr.is_constant() || !meaningful_.insert(expr).second) {
    return absl::OkStatus();
  }
  for (const Term& term : expr.terms()) {
    for (const auto& atom : term.factors) {
      FERRITE_RETURN_IF_ERROR(CheckAtom(*atom));
    }
  }
  return absl::OkStatus();
}

absl::Status SizeChecker::CheckAtom(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::kVariable:
      return Invalid("a size cannot depend on a loop variable");
    case Atom::Kind::kSymbol:
      return absl::OkStatus();
    case Atom::Kind::kFloorDiv:
    case Atom::Kind::kMod:
      FERRITE_RETURN_IF_ERROR(RequireNonNegative(
          atom.rhs - 1, "the divisor ", atom.rhs, " must be positive"));
      [[fallthrough]];
    case Atom::Kind::kMin:
    case Atom::Kind::kMax:
      FERRITE_RETURN_IF_ERROR(CheckForm(atom.lhs));
      return CheckForm(atom.rhs);
  }
  return Invalid("a size expression is malformed");
}

absl::Status SizeChecker::CheckAttribute(const Attribute& attribute) {
  if (const auto* dtype = std::get_if<DType>(&attribute)) {
    return CheckDType(*dtype);
  }
  if (const auto* expr = std::get_if<Expr>(&attribute)) return CheckExpr(*expr);
  if (const auto* list = std::get_if<std::vector<Expr>>(&attribute)) {
    for (const Expr& expr : *list) FERRITE_RETURN_IF_ERROR(CheckExpr(expr));
  }
  return absl::OkStatus();
}

absl::Status SizeChecker::CheckType(const TensorType& type) {
  FERRITE_RETURN_IF_ERROR(CheckDType(type.dtype));
  if (type.shape.size() > kMaxRank) {
    return Invalid("rank ", type.shape.size(), " is above the limit of ",
                   kMaxRank);
  }
  Expr bytes = ByteSize(type.dtype);
  for (const Expr& extent : type.shape) {
    FERRITE_RETURN_IF_ERROR(CheckExpr(extent));
    FERRITE_RETURN_IF_ERROR(RequireNonNegative(extent, "the extent ", extent,
                                               " must not be negative"));
    // Even an empty tensor needs strides that fit.
    if (extent != 0) bytes *= extent;
  }
  if (bytes.overflowed()) return Invalid(ToString(type), " is too large");
  return absl::OkStatus();
}

}  // namespace ferrite
