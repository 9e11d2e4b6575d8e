// The simplifier's rules that depend on ranges.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ranges.h"

namespace ferrite {
namespace {

using Kind = Atom::Kind;

// A rule may expose work for another; in practice two rounds settle it.
constexpr int kMaxRounds = 6;

// A size as short as `n - min(n, 1)` stays a sum, so that the lengths of the
// slices of a tensor still add up to its extent.
constexpr int64_t kMaxPlainSize = 4;
constexpr size_t kMaxRemembered = 1024;

bool IsPolynomialInLeaves(const Expr& expr) {
  for (const Term& term : expr.terms()) {
    for (const auto& factor : term.factors) {
      if (!factor->is_leaf()) return false;
    }
  }
  return true;
}

class Simplifier {
 public:
  Simplifier(const Ranges& ranges, std::span<const Expr> extents)
      : ranges_(ranges), extents_(extents) {}

  Expr Round(const Expr& expr) const {
    if (IsPolynomialInLeaves(expr)) return expr;
    return Absorb(Recombine(expr.MapAtoms(
        [&](const std::shared_ptr<const Atom>& a) { return OfAtom(a); })));
  }

 private:
  Expr OfAtom(const std::shared_ptr<const Atom>& atom) const {
    if (atom->kind == Kind::kVariable) return Expr::Variable(atom->id);
    if (atom->is_leaf()) return FromAtom(atom);
    const Expr a = Round(atom->lhs);
    const Expr b = Round(atom->rhs);
    if (atom->kind == Kind::kFloorDiv) return Divide(a, b).quotient;
    if (atom->kind == Kind::kMod) return Divide(a, b).rest;
    const bool is_min = atom->kind == Kind::kMin;
    if (IsAtMost(a, b)) return is_min ? a : b;
    if (IsAtMost(b, a)) return is_min ? b : a;
    return Combine(atom->kind, Unnest(atom->kind, a, b), b);
  }

  // Clamping two values to one bound keeps their order.
  bool IsAtMost(const Expr& a, const Expr& b) const {
    if (ranges_.ProveNonNegative(b - a)) return true;
    const Atom *x = a.AsAtom(), *y = b.AsAtom();
    return x != nullptr && y != nullptr && x->kind == y->kind &&
           (x->kind == Kind::kMin || x->kind == Kind::kMax) &&
           x->rhs == y->rhs && IsAtMost(x->lhs, y->lhs);
  }

  // `operand` without a bound of its own that `other` makes redundant:
  // `max(max(x, 0) - 2, 0)` is `max(x - 2, 0)`.
  Expr Unnest(Kind kind, const Expr& operand, const Expr& other) const {
    const int64_t shift = operand.constant_term();
    const Expr lead = operand - shift;
    const Atom* inner = lead.AsAtom();
    if (inner == nullptr || inner->kind != kind || !other.is_constant() ||
        !inner->rhs.is_constant())
      return operand;
    const Expr excess = other - (inner->rhs + shift);
    return ranges_.ProveNonNegative(kind == Kind::kMax ? excess : -excess)
               ? inner->lhs + shift
               : operand;
  }

  // `a // b` and `a % b`, if the terms that `b` does not divide stay between
  // two neighbouring multiples of it.
  std::optional<Division> DivideWithinRange(const Expr& a,
                                            const Expr& b) const {
    const auto [quotient, rest] = DivideTerms(a, b);
    const std::optional<Expr> lower = ranges_.LowerBound(rest);
    if (!lower) return std::nullopt;
    if (lower->is_constant() && b.AsConstant() > 0) {
      // Only one multiple can do, and the upper bound decides.
      const Expr k = FloorDiv(*lower, b);
      const std::optional<Expr> upper = ranges_.UpperBound(rest);
      if (upper && upper->is_constant()) {
        if (FloorDiv(*upper, b) != k) return std::nullopt;
        return Division{quotient + k, rest - (k * b)};
      }
    }
    for (const Expr& k : {Expr(0), Expr(-1), FloorDiv(*lower, b)}) {
      const Expr remainder = rest - (k * b);
      if (k.is_constant() && ranges_.ProveNonNegative(remainder) &&
          ranges_.ProveLess(remainder, b)) {
        return Division{quotient + k, remainder};
      }
    }
    return std::nullopt;
  }

  // The rules ask for the same few divisions again and again.
  Division Divide(const Expr& a, const Expr& b) const {
    for (const KnownDivision& known : divisions_) {
      if (known.b == b && known.a == a) return known.result;
    }
    const Division result = DivideAnew(a, b);
    divisions_.push_back({a, b, result});
    return result;
  }

  Division DivideAnew(const Expr& a, const Expr& b) const {
    if (std::optional<Division> division = DivideWithinRange(a, b)) {
      return *division;
    }
    // With a = g*x + y, 0 <= y < g and b = g*c:
    //   a // b = x // c   and   a % b = g * (x % c) + y
    for (const Expr& g : ProperFactors(a, b)) {
      if (std::optional<Division> by_g = DivideWithinRange(a, g)) {
        const Division by_c = Divide(by_g->quotient, *ExactDiv(b, g));
        return {by_c.quotient, (g * by_c.rest) + by_g->rest};
      }
    }
    return {FloorDiv(a, b), Mod(a, b)};
  }

  // Factors of `b` at which `a` might come apart. All are positive if `b` is.
  std::vector<Expr> ProperFactors(const Expr& a, const Expr& b) const {
    std::vector<Expr> factors;
    const auto consider = [&](const Expr& g) {
      if (g != 1 && g != b && ranges_.ProveNonNegative(g) && ExactDiv(b, g)) {
        factors.push_back(g);
      }
    };
    for (const Term& term : a.terms()) {
      consider(CommonFactor(Factor(term).sizes, b));
    }
    if (!b.is_constant()) {
      for (const Expr& extent : extents_) {
        if (!extent.is_constant()) consider(extent);
      }
    }
    return factors;
  }

  // `x - y * (x // y) - x % y`, which is zero, for an atom of either kind.
  Expr Identity(const Atom& atom) const {
    const auto [quotient, rest] = Divide(atom.lhs, atom.rhs);
    return atom.lhs - (atom.rhs * quotient) - rest;
  }

  // Removes each factor of `kind` by way of Identity: all of them, or only
  // where that makes the whole simpler.
  Expr Eliminate(Expr expr, Kind kind, bool only_if_simpler) const {
    const Expr original = expr;
    for (const Term& term : original.terms()) {
      const Factored parts = Factor(term);
      const Atom* atom = parts.variables.AsAtom();
      if (atom == nullptr || atom->kind != kind) continue;
      const std::optional<Expr> multiple =
          kind == Kind::kMod ? parts.sizes : ExactDiv(parts.sizes, atom->rhs);
      if (!multiple) continue;
      const Expr candidate = expr + (*multiple * Identity(*atom));
      if (!only_if_simpler || IsSimpler(candidate, expr)) expr = candidate;
    }
    return expr;
  }

  // Undoes the splitting of a position into coordinates, as in
  // `8 * (x // 8 % 4) + x % 8`, which is `x % 32`.
  Expr Recombine(const Expr& expr) const {
    if (IsPolynomialInLeaves(expr)) return expr;
    Expr best = Eliminate(expr, Kind::kMod, /*only_if_simpler=*/true);
    const Expr refolded =
        Eliminate(Eliminate(best, Kind::kMod, /*only_if_simpler=*/false),
                  Kind::kFloorDiv, /*only_if_simpler=*/true);
    return IsSimpler(refolded, best) ? refolded : best;
  }

  // Moves a sum of sizes into its minimum or maximum, where that cancels terms:
  // `x - min(x, 1)` is `max(x - 1, 0)`. Otherwise each slice of a slice would
  // mention the last one's extent twice.
  static Expr Absorb(const Expr& expr) {
    if (expr.HasVariables() || expr.Complexity() <= kMaxPlainSize) return expr;
    for (const Term& term : expr.terms()) {
      const Atom& atom = *term.factors[0];
      if (term.factors.size() > 1 ||
          (atom.kind != Kind::kMin && atom.kind != Kind::kMax)) {
        continue;
      }
      const int64_t k = term.coefficient;
      const Expr others = expr - Expr::FromTerms({term});
      const Expr a = others + (k * atom.lhs);
      const Expr b = others + (k * atom.rhs);
      const Expr absorbed =
          (atom.kind == Kind::kMin) == (k > 0) ? Min(a, b) : Max(a, b);
      if (IsSimpler(absorbed, expr)) return absorbed;
    }
    return expr;
  }

  static bool IsSimpler(const Expr& a, const Expr& b) {
    return !a.overflowed() && a.Complexity() < b.Complexity();
  }

  struct KnownDivision {
    Expr a, b;
    Division result;
  };

  const Ranges& ranges_;
  std::span<const Expr> extents_;
  mutable std::vector<KnownDivision> divisions_;
};

Expr SimplifyAnew(const Simplifier& simplifier, Expr expr) {
  for (int round = 0; round < kMaxRounds && !IsPolynomialInLeaves(expr);
       ++round) {
    const Expr next = simplifier.Round(expr);
    if (next == expr || next.overflowed()) break;
    expr = next;
  }
  return expr;
}

}  // namespace

Expr Ranges::Simplify(const Expr& expr) const {
  if (IsPolynomialInLeaves(expr)) return expr;
  // Each attempt at fusion, and each layer of a model, brings the same indices.
  thread_local absl::flat_hash_map<std::pair<Expr, std::vector<Expr>>, Expr>
      known;
  std::pair question(expr, extents_);
  if (const auto found = known.find(question); found != known.end())
    return found->second;
  const Expr simple = SimplifyAnew(Simplifier(*this, extents_), expr);
  if (known.size() == kMaxRemembered) known.clear();
  known.emplace(std::move(question), simple);
  return simple;
}

}  // namespace ferrite
