// The index algebra: integer expressions over sizes and loop variables.
//
// One type describes shapes, strides, addresses and bounds:
//
//   Expr rows = Expr::Symbol("rows");
//   Expr i = Expr::Variable(0);
//   Expr address = FloorDiv(i * rows + rows, rows);   // equals i + 1
//
// An Expr is always a polynomial in normal form over atoms, so expressions that
// are equal as polynomials compare equal. The rules here hold for any values of
// the atoms; those that depend on ranges are in ranges.h.

#ifndef FERRITE_IR_EXPR_H_
#define FERRITE_IR_EXPR_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

namespace ferrite {

struct Atom;

// A coefficient times a product of atoms.
struct Term {
  using Factors = absl::InlinedVector<std::shared_ptr<const Atom>, 2>;

  int64_t coefficient = 1;
  Factors factors;  // sorted; may repeat
};

using Terms = absl::InlinedVector<Term, 4>;

// Values for symbols, by name.
using SizeBindings = std::map<std::string, int64_t, std::less<>>;

// An immutable value that is cheap to copy.
class Expr {
 public:
  // Implicit, because a static size is just the simple case.
  Expr(int64_t constant = 0) : constant_(constant) {}  // NOLINT(*-explicit-*)

  // A size that is known only when the program is called. Never negative.
  static Expr Symbol(std::string name);

  // A loop counter, printed as i0, i1, ... Graphs hold none.
  static Expr Variable(int id);

  // The sum of `terms`, which need not be in any order, and `constant`.
  static Expr FromTerms(Terms terms, int64_t constant = 0);

  // An expression for which overflowed() is true.
  static Expr Overflow();

  // The value is constant_term() plus the sum of terms().
  int64_t constant_term() const { return constant_; }
  std::span<const Term> terms() const {
    return sum_ != nullptr ? sum_->terms : std::span<const Term>();
  }

  // True if a coefficient left the range of int64_t, or the expression grew
  // too large, on the way here. Every expression computed from such a one is
  // too; none has a meaning.
  bool overflowed() const { return sum_ != nullptr && sum_->overflowed; }

  bool is_constant() const { return sum_ == nullptr; }
  std::optional<int64_t> AsConstant() const {
    return is_constant() ? std::optional(constant_) : std::nullopt;
  }

  // The atom, if the expression is exactly one; otherwise null.
  const Atom* AsAtom() const;

  bool HasVariables() const { return VariableSet() != 0; }
  bool HasVariable(int id) const;
  // Bit i is set if variable i occurs. The last bit stands for all from there
  // on.
  uint64_t VariableSet() const { return sum_ != nullptr ? sum_->variables : 0; }
  bool HasSymbols() const { return sum_ != nullptr && sum_->has_symbols; }

  // Calls `visit` for each occurrence of a symbol or variable.
  void ForEachLeaf(absl::FunctionRef<void(const Atom&)> visit) const;

  // The polynomial with each of its own atoms replaced; does not look inside
  // them.
  Expr MapAtoms(absl::FunctionRef<Expr(const std::shared_ptr<const Atom>&)>
                    replace) const;

  // How many atoms it has, counting those inside others.
  int64_t Complexity() const { return sum_ != nullptr ? sum_->complexity : 0; }

  // Replaces each symbol or variable for which `replace` returns a value.
  Expr Substitute(
      absl::FunctionRef<std::optional<Expr>(const Atom&)> replace) const;

  // Replaces variable i by `values[i]`, for all i < values.size() at once.
  Expr Substitute(std::span<const Expr> values) const;

  // Empty if a symbol is unbound, a variable occurs or the value overflows.
  std::optional<int64_t> Evaluate(const SizeBindings& sizes) const;

  // In the syntax of the text form, such as "2*n + (m + 1) // 2".
  std::string ToString() const;

  friend Expr operator+(const Expr& a, const Expr& b);
  friend Expr operator*(const Expr& a, const Expr& b);
  friend Expr operator-(const Expr& a) { return a * -1; }
  friend Expr operator-(const Expr& a, const Expr& b) { return a + -b; }
  Expr& operator+=(const Expr& other) { return *this = *this + other; }
  Expr& operator*=(const Expr& other) { return *this = *this * other; }

  // Compares forms, not values: `a != b` does not prove that they differ.
  friend bool operator==(const Expr& a, const Expr& b) {
    if (a.constant_ != b.constant_) return false;
    if (a.sum_ == b.sum_) return true;
    return a.sum_ != nullptr && b.sum_ != nullptr &&
           a.sum_->fingerprint == b.sum_->fingerprint && Compare(a, b) == 0;
  }

  // An arbitrary total order on forms that is the same in every run.
  static std::strong_ordering Compare(const Expr& a, const Expr& b);

  template <typename H>
  friend H AbslHashValue(H state, const Expr& expr) {
    return H::combine(std::move(state), expr.Fingerprint());
  }

  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Expr& expr) {
    sink.Append(expr.ToString());
  }

 private:
  struct Sum {
    Terms terms;  // by descending degree, then by their factors
    uint64_t fingerprint = 0;
    int64_t complexity = 0;
    int depth = 0;  // of atoms within atoms
    uint64_t variables = 0;
    bool has_symbols = false;
    bool overflowed = false;
  };

  uint64_t Fingerprint() const;

  int64_t constant_;
  std::shared_ptr<const Sum> sum_;
};

// What a polynomial cannot express.
struct Atom {
  enum class Kind : uint8_t { kVariable, kSymbol, kFloorDiv, kMod, kMin, kMax };

  bool is_leaf() const {
    return kind == Kind::kVariable || kind == Kind::kSymbol;
  }
  bool HasVariables() const {
    return kind == Kind::kVariable || lhs.HasVariables() || rhs.HasVariables();
  }

  friend bool operator==(const Atom&, const Atom&) = default;

  Kind kind = Kind::kVariable;
  int id = 0;        // of a variable
  std::string name;  // of a symbol
  Expr lhs, rhs;     // of the others
};

// The expression that is exactly `atom`, with no rule applied.
Expr FromAtom(Atom atom);
Expr FromAtom(std::shared_ptr<const Atom> atom);

// Division rounds down, and a remainder has the divisor's sign. Only a constant
// divisor may be negative. A zero divisor, which an empty tensor can bring
// about, gives some value and no error; so `FloorDiv(n * m, n)` is `m`.
Expr FloorDiv(const Expr& a, const Expr& b);
Expr CeilDiv(const Expr& a, const Expr& b);
Expr Mod(const Expr& a, const Expr& b);
Expr Min(const Expr& a, const Expr& b);
Expr Max(const Expr& a, const Expr& b);

// Whichever of FloorDiv, Mod, Min and Max `kind` names.
Expr Combine(Atom::Kind kind, const Expr& a, const Expr& b);

// `a / b`, if `b` divides `a` whatever the values of their atoms.
std::optional<Expr> ExactDiv(const Expr& a, const Expr& b);

// Splits `a` into `quotient * b + rest`, where `quotient` takes every term that
// `b` divides. For a constant `b`, the constant term of `rest` is in [0, b).
struct Division {
  Expr quotient, rest;
};
Division DivideTerms(const Expr& a, const Expr& b);

// The largest monomial that divides every term of `a` and of `b`.
Expr CommonFactor(const Expr& a, const Expr& b);

// The terms of `expr` for which `select` is true, without the constant term.
Expr SelectTerms(const Expr& expr, absl::FunctionRef<bool(const Expr&)> select);

// Splits a term into the factors that hold variables, and all the rest.
struct Factored {
  Expr variables, sizes;
};
Factored Factor(const Term& term);

Expr Product(std::span<const Expr> factors);

// The sum of `a[i] * b[i]`: an address, from coordinates and strides.
Expr Dot(std::span<const Expr> a, std::span<const Expr> b);

}  // namespace ferrite

#endif  // FERRITE_IR_EXPR_H_
