#include "ferrite/ir/requirement_text.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"

namespace ferrite {
namespace {

// Says `expr >= 0` or `expr == 0` with no negative term on either side, and
// with a size as the subject.
std::string Compare(const Expr& expr, bool is_equality) {
  const Expr positive = SelectTerms(
      expr, [](const Expr& term) { return term.terms()[0].coefficient > 0; });
  const auto say = [&](const Expr& subject, std::string_view relation,
                       const Expr& bound) {
    return absl::StrCat(subject, " must be ", is_equality ? "" : relation,
                        bound);
  };
  if (positive.is_constant())
    return say(expr.constant_term() - expr, "at most ", expr.constant_term());
  const Expr subject =
      expr.constant_term() > 0 && !(expr - positive).is_constant()
          ? positive + expr.constant_term()
          : positive;
  return say(subject, "at least ", subject - expr);
}

// Says `expr == 0` without `atom`, if that only spells a simpler condition.
std::optional<std::string> Unfold(const Expr& expr, const Atom& atom) {
  const Expr whole = FromAtom(atom);
  const auto is = [&](const Expr& form) {
    return expr == form || expr == -form;
  };
  if ((atom.kind == Atom::Kind::kMod && is(whole)) ||
      (atom.kind == Atom::Kind::kFloorDiv && is(atom.lhs - atom.rhs * whole)))
    return absl::StrCat(atom.lhs, " must be a multiple of ", atom.rhs);
  if (atom.kind != Atom::Kind::kMin && atom.kind != Atom::Kind::kMax)
    return std::nullopt;
  for (const auto& [chosen, other] :
       {std::pair(atom.lhs, atom.rhs), std::pair(atom.rhs, atom.lhs)}) {
    if (!is(chosen - whole)) continue;
    return Compare(
        atom.kind == Atom::Kind::kMin ? other - chosen : chosen - other,
        /*is_equality=*/false);
  }
  return std::nullopt;
}

}  // namespace

std::string DescribeCondition(const Requirement& requirement) {
  const Expr& expr = requirement.expr;
  if (!requirement.is_equality) return Compare(expr, /*is_equality=*/false);
  for (const Term& term : expr.terms()) {
    for (const auto& atom : term.factors) {
      if (std::optional<std::string> text = Unfold(expr, *atom))
        return *std::move(text);
    }
  }
  return Compare(expr, /*is_equality=*/true);
}

std::string Describe(const Requirement& requirement) {
  return absl::StrCat(requirement.reason,
                      requirement.reason.empty() ? "" : ": ",
                      DescribeCondition(requirement));
}

}  // namespace ferrite
