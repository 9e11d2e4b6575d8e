// Bounds and proofs. The simplifier that builds on them is in
// ranges_simplify.cc.

#include "ferrite/ir/ranges.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"

namespace ferrite {
namespace {

using Kind = Atom::Kind;

// How many minima, maxima and divisions one proof may open up.
constexpr int kProofDepth = 4;

enum class Side : uint8_t { kLower, kUpper };

Side Opposite(Side side) {
  return side == Side::kLower ? Side::kUpper : Side::kLower;
}

// The bounds of a sum of single atoms, where all sizes are constants. That is
// most questions, and needs none of the algebra below.
class StaticBounds {
 public:
  struct Interval {
    int64_t low, high;
  };

  explicit StaticBounds(std::span<const Expr> extents) : extents_(extents) {}

  std::optional<Interval> Of(const Expr& expr) const {
    if (expr.overflowed() || !IsSmall(expr.constant_term()))
      return std::nullopt;
    Interval sum = {expr.constant_term(), expr.constant_term()};
    for (const Term& term : expr.terms()) {
      const std::optional<Interval> atom =
          term.factors.size() == 1 ? Of(*term.factors[0]) : std::nullopt;
      int64_t a = 0, b = 0;
      if (!atom || __builtin_mul_overflow(term.coefficient, atom->low, &a) ||
          __builtin_mul_overflow(term.coefficient, atom->high, &b) ||
          !IsSmall(a) || !IsSmall(b))
        return std::nullopt;
      sum.low += std::min(a, b);
      sum.high += std::max(a, b);
    }
    return sum;
  }

 private:
  // Small enough that the terms of an expression cannot overflow together.
  static bool IsSmall(int64_t value) {
    return value > -(int64_t{1} << 52) && value < int64_t{1} << 52;
  }

  static std::optional<Interval> Below(const Expr& limit) {
    if (limit.AsConstant().value_or(0) <= 0) return std::nullopt;
    return Interval{0, limit.constant_term() - 1};
  }

  std::optional<Interval> Of(const Atom& atom) const {
    if (atom.kind == Kind::kVariable && atom.id < extents_.size())
      return Below(extents_[atom.id]);
    if (atom.kind == Kind::kMod) return Below(atom.rhs);
    if (atom.kind != Kind::kFloorDiv || !Below(atom.rhs)) return std::nullopt;
    const std::optional<Interval> dividend = Of(atom.lhs);
    if (!dividend || dividend->low < 0) return std::nullopt;
    const int64_t divisor = atom.rhs.constant_term();
    return Interval{dividend->low / divisor, dividend->high / divisor};
  }

  std::span<const Expr> extents_;
};

// Answers one question. That a variable is in range means that its extent is
// positive, which bounds symbols from below. Only the variables in the question
// may be used so: a loop that it does not mention may well be empty.
class Prover {
 public:
  Prover(std::span<const Expr> extents, const Expr& question)
      : extents_(extents) {
    question.ForEachLeaf([&](const Atom& leaf) {
      if (leaf.kind == Kind::kVariable && leaf.id < extents.size()) {
        AssumePositive(extents[leaf.id]);
      }
    });
  }

  bool IsNonNegative(const Expr& expr, int depth = kProofDepth) const {
    if (expr.is_constant()) return expr.constant_term() >= 0;
    if (expr.overflowed()) return false;
    if (expr.HasVariables()) {
      const std::optional<Expr> lower = Bound(expr, Side::kLower);
      return lower && IsNonNegative(*lower, depth);
    }
    return HasNoNegativeTerm(expr, depth) ||
           (depth > 0 && ByOpeningAnAtom(expr, depth - 1));
  }

  std::optional<Expr> Bound(const Expr& expr, Side side) const {
    if (expr.overflowed()) return std::nullopt;
    if (!expr.HasVariables()) return expr;
    // Collecting `n*i - i` as `(n - 1) * i` gives the tighter bound.
    std::vector<Factored> groups;
    for (const Term& term : expr.terms()) {
      Factored part = Factor(term);
      const auto like =
          std::ranges::find(groups, part.variables, &Factored::variables);
      if (like == groups.end()) {
        groups.push_back(std::move(part));
      } else {
        like->sizes += part.sizes;
      }
    }
    Expr total = expr.constant_term();
    for (const auto& [variables, sizes] : groups) {
      std::optional<Expr> bound;
      if (variables == 1) {
        bound = 1;
      } else if (IsNonNegative(sizes)) {
        bound = ProductBound(variables.terms()[0], side);
      } else if (IsNonNegative(-sizes)) {
        bound = ProductBound(variables.terms()[0], Opposite(side));
      }
      if (!bound) return std::nullopt;
      total += sizes * *bound;
    }
    return total.overflowed() ? std::nullopt : std::optional(total);
  }

 private:
  // Learns from extents of the forms `k*n*m` and `k*a + c`, where a is any
  // atom.
  void AssumePositive(const Expr& extent) {
    if (extent.terms().size() != 1) return;
    const Term& term = extent.terms()[0];
    if (term.coefficient < 0 || extent.constant_term() > 0) return;
    const int64_t least = term.factors.size() == 1
                              ? (-extent.constant_term() / term.coefficient) + 1
                              : 1;
    for (const auto& factor : term.factors) {
      const bool is_alone = term.factors.size() == 1 && !factor->HasVariables();
      if (factor->kind == Kind::kSymbol || is_alone)
        least_.emplace_back(FromAtom(factor), least);
    }
  }

  std::optional<Expr> ProductBound(const Term& term, Side side) const {
    Expr product = 1;
    for (const auto& factor : term.factors) {
      if (term.factors.size() > 1 && !IsNonNegative(FromAtom(factor))) {
        return std::nullopt;
      }
      const std::optional<Expr> bound = AtomBound(*factor, side);
      if (!bound) return std::nullopt;
      product *= *bound;
    }
    return product;
  }

  std::optional<Expr> AtomBound(const Atom& atom, Side side) const {
    if (atom.kind == Kind::kVariable || atom.kind == Kind::kMod) {
      const bool is_mod = atom.kind == Kind::kMod;
      if (!is_mod && atom.id >= extents_.size()) return std::nullopt;
      if (side == Side::kLower) return 0;
      return Bound((is_mod ? atom.rhs : extents_[atom.id]) - 1, side);
    }
    std::optional<Expr> lhs = Bound(atom.lhs, side);
    if (atom.kind == Kind::kFloorDiv) {
      if (!lhs || atom.rhs.HasVariables()) return std::nullopt;
      return FloorDiv(*lhs, atom.rhs);
    }
    std::optional<Expr> rhs = Bound(atom.rhs, side);
    if (lhs && rhs) return Combine(atom.kind, *lhs, *rhs);
    if ((atom.kind == Kind::kMin) == (side == Side::kUpper)) {
      return lhs ? lhs : rhs;
    }
    return std::nullopt;
  }

  bool IsNonNegativeAtom(const Atom& atom, int depth) const {
    switch (atom.kind) {
      case Kind::kFloorDiv:
        return IsNonNegative(atom.lhs, depth);
      case Kind::kMin:
        return IsNonNegative(atom.lhs, depth) && IsNonNegative(atom.rhs, depth);
      case Kind::kMax:
        return IsNonNegative(atom.rhs, depth) || IsNonNegative(atom.lhs, depth);
      default:
        return true;
    }
  }

  // 0 if nothing is known.
  int64_t LeastOf(const Expr& atom) const {
    int64_t greatest = 0;
    for (const auto& [known, least] : least_) {
      if (known == atom) greatest = std::max(greatest, least);
    }
    return greatest;
  }

  // Writes each atom as its least value plus a non-negative excess.
  bool HasNoNegativeTerm(const Expr& expr, int depth) const {
    const Expr shifted = expr.MapAtoms([&](const auto& atom) {
      const Expr whole = FromAtom(atom);
      return whole + LeastOf(whole);
    });
    if (shifted.overflowed() || shifted.constant_term() < 0) return false;
    return std::ranges::all_of(shifted.terms(), [&](const Term& term) {
      return term.coefficient > 0 &&
             std::ranges::all_of(term.factors, [&](const auto& factor) {
               return IsNonNegativeAtom(*factor, depth) ||
                      LeastOf(FromAtom(factor)) > 0;
             });
    });
  }

  // Replaces a term of the form `k * atom` by a bound on it. The most complex
  // atom goes first, since the others may cancel against what is inside it.
  bool ByOpeningAnAtom(const Expr& expr, int depth) const {
    const Term* term = nullptr;
    int64_t most = 0;
    for (const Term& t : expr.terms()) {
      const Atom& first = *t.factors[0];
      const int64_t inside = first.lhs.Complexity() + first.rhs.Complexity();
      if (t.factors.size() == 1 && !first.is_leaf() && inside >= most) {
        term = &t;
        most = inside;
      }
    }
    if (term == nullptr) return false;
    const int64_t k = term->coefficient;
    const Atom& atom = *term->factors[0];
    const Expr others = expr - Expr::FromTerms({*term});
    const auto holds_with = [&](const Expr& value) {
      return IsNonNegative(others + (k * value), depth);
    };
    if (atom.kind == Kind::kMin || atom.kind == Kind::kMax) {
      return (atom.kind == Kind::kMax) == (k > 0)
                 ? holds_with(atom.lhs) || holds_with(atom.rhs)
                 : holds_with(atom.lhs) && holds_with(atom.rhs);
    }
    if (k > 0 && IsNonNegativeAtom(atom, depth) && holds_with(0)) return true;
    if (!atom.rhs.is_constant()) return false;
    if (atom.kind == Kind::kMod) return k < 0 && holds_with(atom.rhs - 1);
    // x - (d - 1) <= d * (x // d) <= x. The scaled expression is a multiple of
    // d, so it is enough for it to exceed -d.
    const Expr& d = atom.rhs;
    return IsNonNegative(
        (others * d) + (k * (k > 0 ? atom.lhs - d + 1 : atom.lhs)) + d - 1,
        depth);
  }

  std::span<const Expr> extents_;
  std::vector<std::pair<Expr, int64_t>> least_;  // of atoms
};

}  // namespace

Expr Ranges::AddVariable(Expr extent) {
  extents_.push_back(std::move(extent));
  return Expr::Variable(static_cast<int>(extents_.size()) - 1);
}

bool Ranges::ProveNonNegative(const Expr& expr) const {
  if (const auto bounds = StaticBounds(extents_).Of(expr))
    return bounds->low >= 0;
  return Prover(extents_, expr).IsNonNegative(expr);
}

std::optional<Expr> Ranges::LowerBound(const Expr& expr) const {
  if (const auto bounds = StaticBounds(extents_).Of(expr)) return bounds->low;
  return Prover(extents_, expr).Bound(expr, Side::kLower);
}

std::optional<Expr> Ranges::UpperBound(const Expr& expr) const {
  if (const auto bounds = StaticBounds(extents_).Of(expr)) return bounds->high;
  return Prover(extents_, expr).Bound(expr, Side::kUpper);
}

std::optional<Expr> Ranges::MaxMagnitude(const Expr& expr) const {
  const auto of_atom = [&](const Atom& atom) -> std::optional<Expr> {
    if (atom.kind == Kind::kSymbol) return Expr::Symbol(atom.name);
    if (atom.kind == Kind::kVariable) {
      if (atom.id >= extents_.size()) return std::nullopt;
      return MaxMagnitude(extents_[atom.id]);
    }
    const std::optional<Expr> lhs = MaxMagnitude(atom.lhs);
    const std::optional<Expr> rhs = MaxMagnitude(atom.rhs);
    if (!lhs || !rhs) return std::nullopt;
    return Max(*lhs, *rhs);
  };
  if (expr.overflowed() || expr.constant_term() == INT64_MIN) {
    return std::nullopt;
  }
  // Expr's own arithmetic notices an overflow.
  Expr total = std::abs(expr.constant_term());
  Expr inner;
  for (const Term& term : expr.terms()) {
    Expr product = std::abs(term.coefficient);
    for (const auto& factor : term.factors) {
      const std::optional<Expr> within = of_atom(*factor);
      if (!within) return std::nullopt;
      inner = Max(inner, *within);
      const std::optional<Expr> lower = LowerBound(FromAtom(factor));
      const std::optional<Expr> upper = UpperBound(FromAtom(factor));
      if (!lower || !upper) return std::nullopt;
      product *= Max(1, Max(-*lower, *upper));
    }
    total += product;
  }
  const Expr bound = Max(total, inner);
  return bound.overflowed() ? std::nullopt : std::optional(bound);
}

}  // namespace ferrite
