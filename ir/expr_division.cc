// Division, remainder, minimum and maximum: the rules that need no ranges. Each
// rewrites towards one canonical form, so that equal addresses look equal.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"

namespace ferrite {
namespace {

using Kind = Atom::Kind;
using Factors = Term::Factors;

// Removes one factor equal to `atom`, if there is one.
bool Remove(Factors& factors, const Atom& atom) {
  const auto found = std::ranges::find_if(
      factors, [&](const auto& factor) { return *factor == atom; });
  if (found == factors.end()) return false;
  factors.erase(found);
  return true;
}

std::optional<Term> DivideTerm(Term a, const Term& b) {
  if (a.coefficient % b.coefficient != 0) return std::nullopt;
  a.coefficient /= b.coefficient;
  for (const auto& factor : b.factors) {
    if (!Remove(a.factors, *factor)) return std::nullopt;
  }
  return a;
}

Division DivideByConstant(const Expr& a, int64_t b) {
  if (b == 1 || b == -1) return {a * b, 0};
  const auto divides = [b](const Term& term) {
    return term.coefficient % b == 0;
  };
  if (a.constant_term() == 0 && std::ranges::none_of(a.terms(), divides))
    return {0, a};
  Terms quotient;
  Terms rest;
  for (const Term& term : a.terms()) {
    if (divides(term)) {
      quotient.push_back({term.coefficient / b, term.factors});
    } else {
      rest.push_back(term);
    }
  }
  int64_t whole = a.constant_term() / b;
  int64_t remainder = a.constant_term() % b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) {
    --whole;
    remainder += b;
  }
  return {Expr::FromTerms(std::move(quotient), whole),
          Expr::FromTerms(std::move(rest), remainder)};
}

bool IsNegativeConstant(const Expr& expr) {
  return expr.is_constant() && expr.constant_term() < 0;
}

// A reversed axis gives `c - x`. Reflecting it keeps dividends non-negative.
bool ShouldReflect(const Expr& a, const Expr& b) {
  return b.is_constant() && std::ranges::all_of(a.terms(), [](const Term& t) {
           return t.coefficient < 0;
         });
}

// The largest constant that divides `b` and all of `a` but its constant term.
int64_t SharedCoefficient(const Expr& a, const Expr& b) {
  int64_t shared = b.constant_term();
  for (const Expr* expr : {&a, &b}) {
    for (const Term& term : expr->terms()) {
      shared = std::gcd(shared, term.coefficient);
    }
  }
  return shared;
}

// `a` has no term that `b` divides.
Expr FloorDivRest(const Expr& a, const Expr& b) {
  if (a == 0 || a == -1) return a;
  if (a.is_constant() && b.is_constant()) return 0;
  if (ShouldReflect(a, b)) return -FloorDiv(b - 1 - a, b);
  // (g*x + c) // (g*y) = (x + c // g) // y
  if (const int64_t g = SharedCoefficient(a, b); g > 1) {
    return FloorDiv(DivideTerms(a, g).quotient, DivideTerms(b, g).quotient);
  }
  // (x // y + c) // b = (x + c*y) // (y*b)
  if (const Expr lead = a - a.constant_term();
      lead.AsAtom() != nullptr && lead.AsAtom()->kind == Kind::kFloorDiv) {
    const Atom& inner = *lead.AsAtom();
    return FloorDiv(inner.lhs + (a.constant_term() * inner.rhs), inner.rhs * b);
  }
  // (x % (b*y)) // b = (x // b) % y
  if (const Atom* inner = a.AsAtom();
      inner != nullptr && inner->kind == Kind::kMod) {
    if (const std::optional<Expr> y = ExactDiv(inner->rhs, b)) {
      return Mod(FloorDiv(inner->lhs, b), *y);
    }
  }
  return FromAtom({.kind = Kind::kFloorDiv, .lhs = a, .rhs = b});
}

// `a` has no term that `b` divides.
Expr ModRest(const Expr& a, const Expr& b) {
  if (a == 0 || (a.is_constant() && b.is_constant())) return a;
  if (a == -1) return b - 1;
  if (ShouldReflect(a, b)) return b - 1 - Mod(b - 1 - a, b);
  // (g*x + c) % (g*y) = g * ((x + c // g) % y) + c % g
  if (const int64_t g = SharedCoefficient(a, b); g > 1) {
    const auto [x, c] = DivideTerms(a, g);
    return (g * Mod(x, DivideTerms(b, g).quotient)) + c;
  }
  // (k * (x % y) + z) % b = (k*x + z) % b, if b divides k*y
  for (const Term& term : a.terms()) {
    const Atom& inner = *term.factors.front();
    if (term.factors.size() == 1 && inner.kind == Kind::kMod &&
        ExactDiv(term.coefficient * inner.rhs, b)) {
      return Mod(a - Expr::FromTerms({term}) + (term.coefficient * inner.lhs),
                 b);
    }
  }
  return FromAtom({.kind = Kind::kMod, .lhs = a, .rhs = b});
}

Expr Extremum(Kind kind, const Expr& a, const Expr& b) {
  // The difference of two constants might overflow.
  if ((a.is_constant() && b.is_constant()) || (a - b).is_constant()) {
    const bool less = a.constant_term() < b.constant_term();
    return less == (kind == Kind::kMin) ? a : b;
  }
  const bool swap = Expr::Compare(a, b) < 0;
  return FromAtom({.kind = kind, .lhs = swap ? b : a, .rhs = swap ? a : b});
}

// The most negative constant has no negation, which the rules rely on.
bool IsUnusable(const Expr& expr) {
  return expr.overflowed() || expr.constant_term() == INT64_MIN;
}

}  // namespace

Division DivideTerms(const Expr& a, const Expr& b) {
  if (IsUnusable(a) || IsUnusable(b)) {
    return {Expr::Overflow(), Expr::Overflow()};
  }
  if (b == 0) return {0, a};
  if (b.is_constant()) return DivideByConstant(a, b.constant_term());
  // Long division by the leading term of `b`.
  Division division{0, a};
  for (bool progress = true; progress && !division.quotient.overflowed();) {
    progress = false;
    for (const Term& term : division.rest.terms()) {
      if (const std::optional<Term> part = DivideTerm(term, b.terms()[0])) {
        const Expr step = Expr::FromTerms({*part});
        division = {division.quotient + step, division.rest - (step * b)};
        progress = true;
        break;
      }
    }
  }
  return division;
}

std::optional<Expr> ExactDiv(const Expr& a, const Expr& b) {
  auto [quotient, rest] = DivideTerms(a, b);
  if (b == 0 || rest != 0) return std::nullopt;
  return quotient;
}

Expr CommonFactor(const Expr& a, const Expr& b) {
  const int64_t coefficient =
      std::gcd(SharedCoefficient(a, b), a.constant_term());
  if (a.is_constant() || a.constant_term() != 0 || b.constant_term() != 0) {
    return coefficient;
  }
  Factors common = a.terms().empty() ? Factors() : a.terms()[0].factors;
  for (const Expr* expr : {&a, &b}) {
    for (const Term& term : expr->terms()) {
      Factors unmatched = term.factors;
      Factors shared;
      for (const auto& factor : common) {
        if (Remove(unmatched, *factor)) shared.push_back(factor);
      }
      common = std::move(shared);
    }
  }
  return Expr::FromTerms({{coefficient, std::move(common)}});
}

Expr FloorDiv(const Expr& a, const Expr& b) {
  if (IsUnusable(a) || IsUnusable(b)) return Expr::Overflow();
  if (b == 0) return 0;
  if (IsNegativeConstant(b)) return FloorDiv(-a, -b);
  const auto [quotient, rest] = DivideTerms(a, b);
  return rest.overflowed() ? rest : quotient + FloorDivRest(rest, b);
}

Expr CeilDiv(const Expr& a, const Expr& b) { return FloorDiv(a + b - 1, b); }

Expr Mod(const Expr& a, const Expr& b) {
  if (IsUnusable(a) || IsUnusable(b)) return Expr::Overflow();
  if (b == 0) return 0;
  if (IsNegativeConstant(b)) return -Mod(-a, -b);
  const Expr rest = DivideTerms(a, b).rest;
  return rest.overflowed() ? rest : ModRest(rest, b);
}

Expr Min(const Expr& a, const Expr& b) { return Extremum(Kind::kMin, a, b); }

Expr Max(const Expr& a, const Expr& b) { return Extremum(Kind::kMax, a, b); }

Expr Combine(Kind kind, const Expr& a, const Expr& b) {
  if (kind == Kind::kFloorDiv) return FloorDiv(a, b);
  if (kind == Kind::kMod) return Mod(a, b);
  return Extremum(kind, a, b);
}

}  // namespace ferrite
