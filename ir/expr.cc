// The polynomial normal form. Division and its kin are in expr_division.cc.

#include "ferrite/ir/expr.h"

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"

namespace ferrite {

namespace {

using AtomPtr = std::shared_ptr<const Atom>;

// Far beyond any real shape or address. They bound the work and the recursion
// that a hostile graph can cause.
constexpr size_t kMaxTerms = 256;
constexpr int64_t kMaxComplexity = 20'000;
constexpr int kMaxDepth = 128;
constexpr int kLastBit = 63;

std::strong_ordering CompareAtoms(const AtomPtr& a, const AtomPtr& b) {
  if (a == b) return std::strong_ordering::equal;
  if (auto order = a->kind <=> b->kind; order != 0) return order;
  if (a->kind == Atom::Kind::kVariable) return a->id <=> b->id;
  if (a->kind == Atom::Kind::kSymbol) return a->name <=> b->name;
  if (auto order = Expr::Compare(a->lhs, b->lhs); order != 0) return order;
  return Expr::Compare(a->rhs, b->rhs);
}

bool AtomLess(const AtomPtr& a, const AtomPtr& b) {
  return CompareAtoms(a, b) < 0;
}

// A monomial order, which polynomial division needs in order to end.
std::strong_ordering CompareFactors(const Term& a, const Term& b) {
  if (auto order = b.factors.size() <=> a.factors.size(); order != 0) {
    return order;
  }
  return std::lexicographical_compare_three_way(
      a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(),
      CompareAtoms);
}

bool TermLess(const Term& a, const Term& b) { return CompareFactors(a, b) < 0; }

uint64_t Mix(uint64_t state, uint64_t value) {
  state = (state ^ value) * 0x9e3779b97f4a7c15;
  return state ^ (state >> 29);
}

// The most negative value counts as an overflow, so that negation is safe.
bool CheckedAdd(int64_t a, int64_t b, int64_t& sum) {
  return !__builtin_add_overflow(a, b, &sum) && sum != INT64_MIN;
}

bool CheckedMultiply(int64_t a, int64_t b, int64_t& product) {
  return !__builtin_mul_overflow(a, b, &product) && product != INT64_MIN;
}

// The terms of `expr`, with its constant as one of them.
Terms AllTerms(const Expr& expr) {
  Terms terms(expr.terms().begin(), expr.terms().end());
  if (expr.constant_term() != 0) terms.push_back({expr.constant_term(), {}});
  return terms;
}

// Appends the terms of `expr`, apart from its constant, times `factor`.
bool AppendScaled(const Expr& expr, int64_t factor, Terms& terms) {
  return std::ranges::all_of(expr.terms(), [&](const Term& term) {
    return CheckedMultiply(term.coefficient, factor,
                           terms.emplace_back(term).coefficient);
  });
}

std::string Parenthesize(const Expr& expr) {
  const Atom* atom = expr.AsAtom();
  const bool plain = atom != nullptr
                         ? atom->is_leaf()
                         : expr.is_constant() && expr.constant_term() >= 0;
  return plain ? expr.ToString() : absl::StrCat("(", expr, ")");
}

std::string AtomToString(const Atom& atom, bool is_factor) {
  switch (atom.kind) {
    case Atom::Kind::kVariable:
      return absl::StrCat("i", atom.id);
    case Atom::Kind::kSymbol:
      return atom.name;
    case Atom::Kind::kMin:
      return absl::StrCat("min(", atom.lhs, ", ", atom.rhs, ")");
    case Atom::Kind::kMax:
      return absl::StrCat("max(", atom.lhs, ", ", atom.rhs, ")");
    case Atom::Kind::kFloorDiv:
    case Atom::Kind::kMod:
      break;
  }
  const std::string text = absl::StrCat(
      Parenthesize(atom.lhs), atom.kind == Atom::Kind::kMod ? " % " : " // ",
      Parenthesize(atom.rhs));
  return is_factor ? absl::StrCat("(", text, ")") : text;
}

}  // namespace

Expr Expr::Symbol(std::string name) {
  return FromAtom({.kind = Atom::Kind::kSymbol, .name = std::move(name)});
}

Expr Expr::Variable(int id) {
  // The first are in nearly every index. They last for ever, so pointers to
  // them need not count references.
  static const auto* const kFirst = [] {
    auto* first = new std::array<Expr, 16>;
    for (int i = 0; i < std::ssize(*first); ++i)
      (*first)[i] = FromAtom(AtomPtr(AtomPtr(), new Atom{.id = i}));
    return first;
  }();
  return static_cast<size_t>(id) < kFirst->size() ? (*kFirst)[id]
                                                  : FromAtom(Atom{.id = id});
}

Expr FromAtom(Atom atom) {
  if (atom.lhs.overflowed() || atom.rhs.overflowed()) return Expr::Overflow();
  return FromAtom(std::make_shared<const Atom>(std::move(atom)));
}

Expr FromAtom(AtomPtr atom) {
  Terms terms(1);
  terms[0].factors.push_back(std::move(atom));
  return Expr::FromTerms(std::move(terms));
}

Expr Expr::Overflow() {
  Expr expr;
  expr.sum_ = std::make_shared<const Sum>(Sum{.overflowed = true});
  return expr;
}

Expr Expr::FromTerms(Terms terms, int64_t constant) {
  for (Term& term : terms) {
    if (term.factors.size() > 1) std::ranges::sort(term.factors, AtomLess);
  }
  if (!std::ranges::is_sorted(terms, TermLess))
    std::ranges::sort(terms, TermLess);
  size_t kept = 0;
  for (Term& term : terms) {
    int64_t* like = nullptr;
    if (term.factors.empty()) {
      like = &constant;
    } else if (kept > 0 && CompareFactors(terms[kept - 1], term) == 0) {
      like = &terms[kept - 1].coefficient;
    }
    if (like == nullptr) {
      if (&terms[kept] != &term) terms[kept] = std::move(term);
      ++kept;
    } else if (!CheckedAdd(*like, term.coefficient, *like)) {
      return Overflow();
    }
  }
  terms.erase(std::remove_if(terms.begin(), terms.begin() + kept,
                             [](const Term& t) { return t.coefficient == 0; }),
              terms.end());
  if (terms.empty()) return constant;
  auto shared = std::make_shared<Sum>(std::move(terms));
  Sum& sum = *shared;

  const auto depth_of = [](const Expr& part) {
    return part.is_constant() ? 0 : part.sum_->depth;
  };
  for (const Term& term : sum.terms) {
    sum.fingerprint = Mix(sum.fingerprint, term.coefficient);
    for (const AtomPtr& atom : term.factors) {
      ++sum.complexity;
      sum.depth = std::max(sum.depth, 1);
      if (atom->kind == Atom::Kind::kVariable) {
        sum.fingerprint = Mix(sum.fingerprint, atom->id);
        sum.variables |= uint64_t{1} << std::min(atom->id, kLastBit);
      } else if (atom->kind == Atom::Kind::kSymbol) {
        sum.fingerprint =
            Mix(sum.fingerprint, std::hash<std::string>()(atom->name));
        sum.has_symbols = true;
      } else {
        sum.fingerprint = Mix(sum.fingerprint, static_cast<int>(atom->kind));
        for (const Expr* part : {&atom->lhs, &atom->rhs}) {
          sum.fingerprint = Mix(sum.fingerprint, part->Fingerprint());
          sum.complexity += part->Complexity();
          sum.depth = std::max(sum.depth, depth_of(*part) + 1);
          sum.variables |= part->VariableSet();
          sum.has_symbols |= part->HasSymbols();
        }
      }
    }
  }
  if (sum.terms.size() > kMaxTerms || sum.complexity > kMaxComplexity ||
      sum.depth > kMaxDepth) {
    return Overflow();
  }
  Expr expr(constant);
  expr.sum_ = std::move(shared);
  return expr;
}

uint64_t Expr::Fingerprint() const {
  return Mix(sum_ != nullptr ? sum_->fingerprint : 0, constant_);
}

const Atom* Expr::AsAtom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  if (term.coefficient != 1 || term.factors.size() != 1) return nullptr;
  return term.factors.front().get();
}

bool Expr::HasVariable(int id) const {
  if (id < kLastBit) return id >= 0 && (VariableSet() >> id & 1) != 0;
  bool found = false;
  ForEachLeaf([&](const Atom& leaf) {
    found |= leaf.kind == Atom::Kind::kVariable && leaf.id == id;
  });
  return found;
}

void Expr::ForEachLeaf(absl::FunctionRef<void(const Atom&)> visit) const {
  for (const Term& term : terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->is_leaf()) visit(*atom);
      atom->lhs.ForEachLeaf(visit);
      atom->rhs.ForEachLeaf(visit);
    }
  }
}

Expr Expr::MapAtoms(absl::FunctionRef<Expr(const AtomPtr&)> replace) const {
  if (terms().empty()) return *this;
  if (AsAtom() != nullptr) return replace(terms()[0].factors[0]);
  // One sum at the end is much cheaper than one for each term.
  Terms parts;
  int64_t constant = constant_;
  for (const Term& term : terms()) {
    Expr product = replace(term.factors[0]);
    for (size_t i = 1; i < term.factors.size(); ++i)
      product *= replace(term.factors[i]);
    int64_t scaled = 0;
    if (product.overflowed() ||
        !AppendScaled(product, term.coefficient, parts) ||
        !CheckedMultiply(product.constant_, term.coefficient, scaled) ||
        !CheckedAdd(constant, scaled, constant)) {
      return Overflow();
    }
  }
  return FromTerms(std::move(parts), constant);
}

Expr Expr::Substitute(
    absl::FunctionRef<std::optional<Expr>(const Atom&)> replace) const {
  return MapAtoms([&](const AtomPtr& atom) {
    if (!atom->is_leaf()) {
      return Combine(atom->kind, atom->lhs.Substitute(replace),
                     atom->rhs.Substitute(replace));
    }
    std::optional<Expr> value = replace(*atom);
    if (value) return *std::move(value);
    return atom->kind == Atom::Kind::kVariable ? Variable(atom->id)
                                               : FromAtom(atom);
  });
}

Expr Expr::Substitute(std::span<const Expr> values) const {
  bool changes = false;
  for (size_t id = 0; id < values.size() && !changes; ++id)
    changes = HasVariable(id) && values[id] != Variable(id);
  if (!changes) return *this;
  return Substitute([&](const Atom& leaf) -> std::optional<Expr> {
    if (leaf.kind != Atom::Kind::kVariable || leaf.id >= values.size()) {
      return std::nullopt;
    }
    return values[leaf.id];
  });
}

std::optional<int64_t> Expr::Evaluate(const SizeBindings& sizes) const {
  return Substitute([&](const Atom& leaf) -> std::optional<Expr> {
           const auto found = sizes.find(leaf.name);
           if (leaf.kind != Atom::Kind::kSymbol || found == sizes.end()) {
             return Overflow();
           }
           return found->second;
         })
      .AsConstant();
}

std::string Expr::ToString() const {
  if (overflowed()) return "<overflow>";
  if (is_constant()) return absl::StrCat(constant_);
  std::string text;
  for (const Term& term : AllTerms(*this)) {
    const bool negative = term.coefficient < 0;
    const bool leading_minus = negative && text.empty();
    if (text.empty()) {
      text = negative ? "-" : "";
    } else {
      text += negative ? " - " : " + ";
    }
    const uint64_t magnitude =
        negative ? -static_cast<uint64_t>(term.coefficient) : term.coefficient;
    const char* separator = "";
    if (magnitude != 1 || term.factors.empty()) {
      absl::StrAppend(&text, magnitude);
      separator = "*";
    }
    const bool is_factor =
        leading_minus || magnitude != 1 || term.factors.size() > 1;
    for (const AtomPtr& atom : term.factors) {
      absl::StrAppend(&text, separator, AtomToString(*atom, is_factor));
      separator = "*";
    }
  }
  return text;
}

Expr operator+(const Expr& a, const Expr& b) {
  int64_t constant = 0;
  if (a.overflowed() || b.overflowed() ||
      !CheckedAdd(a.constant_, b.constant_, constant)) {
    return Expr::Overflow();
  }
  if (a.is_constant() || b.is_constant()) {
    Expr sum = a.is_constant() ? b : a;
    sum.constant_ = constant;
    return sum;
  }
  Terms terms;
  std::ranges::merge(a.terms(), b.terms(), std::back_inserter(terms), TermLess);
  return Expr::FromTerms(std::move(terms), constant);
}

Expr operator*(const Expr& a, const Expr& b) {
  if (a.overflowed() || b.overflowed()) return Expr::Overflow();
  if (a == 1) return b;
  if (b == 1) return a;
  if (a == 0 || b == 0) return 0;
  int64_t coefficient = 0;
  if (a.is_constant() && b.is_constant()) {
    return CheckedMultiply(a.constant_, b.constant_, coefficient)
               ? coefficient
               : Expr::Overflow();
  }
  Terms terms;
  if (a.is_constant() || b.is_constant()) {
    const Expr& sum = a.is_constant() ? b : a;
    const bool fits =
        CheckedMultiply(a.constant_, b.constant_, coefficient) &&
        AppendScaled(sum, (a.is_constant() ? a : b).constant_, terms);
    return fits ? Expr::FromTerms(std::move(terms), coefficient)
                : Expr::Overflow();
  }
  const Terms b_terms = AllTerms(b);
  for (const Term& left : AllTerms(a)) {
    for (const Term& right : b_terms) {
      if (!CheckedMultiply(left.coefficient, right.coefficient, coefficient)) {
        return Expr::Overflow();
      }
      Term& term = terms.emplace_back(Term{coefficient, left.factors});
      std::ranges::copy(right.factors, std::back_inserter(term.factors));
    }
  }
  return Expr::FromTerms(std::move(terms));
}

std::strong_ordering Expr::Compare(const Expr& a, const Expr& b) {
  if (auto order = a.overflowed() <=> b.overflowed(); order != 0) return order;
  if (a.sum_ != b.sum_) {
    const auto order = std::lexicographical_compare_three_way(
        a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(),
        [](const Term& x, const Term& y) {
          const auto by_factors = CompareFactors(x, y);
          return by_factors != 0 ? by_factors : x.coefficient <=> y.coefficient;
        });
    if (order != 0) return order;
  }
  return a.constant_ <=> b.constant_;
}

Expr SelectTerms(const Expr& expr,
                 absl::FunctionRef<bool(const Expr&)> select) {
  Expr selected;
  for (const Term& term : expr.terms()) {
    const Expr part = Expr::FromTerms({term});
    if (select(part)) selected += part;
  }
  return selected;
}

Factored Factor(const Term& term) {
  if (term.factors.size() == 1 &&
      term.factors[0]->kind == Atom::Kind::kVariable)
    return {Expr::Variable(term.factors[0]->id), term.coefficient};
  Term variables;
  Term sizes{term.coefficient, {}};
  for (const AtomPtr& atom : term.factors) {
    (atom->HasVariables() ? variables : sizes).factors.push_back(atom);
  }
  return {Expr::FromTerms({std::move(variables)}),
          Expr::FromTerms({std::move(sizes)})};
}

Expr Product(std::span<const Expr> factors) {
  Expr product = 1;
  for (const Expr& factor : factors) product *= factor;
  return product;
}

Expr Dot(std::span<const Expr> a, std::span<const Expr> b) {
  // One sum at the end is much cheaper than one for each product.
  Terms terms;
  Expr constant;
  for (size_t i = 0; i < a.size(); ++i) {
    const Expr part = b[i].is_constant() ? a[i] : a[i] * b[i];
    const int64_t factor = b[i].AsConstant().value_or(1);
    if (part.overflowed() || !AppendScaled(part, factor, terms))
      return Expr::Overflow();
    constant += Expr(part.constant_term()) * factor;
  }
  return Expr::FromTerms(std::move(terms)) + constant;
}

}  // namespace ferrite
