// Reasoning about index expressions whose variables have known ranges.
//
//   Ranges ranges({rows, 8});        // 0 <= i0 < rows, 0 <= i1 < 8
//   ranges.Simplify(FloorDiv(i0 * 8 + i1, 8));   // i0
//   ranges.ProveLess(i0 * 8 + i1, rows * 8);     // true
//
// A default Ranges knows only that symbols are not negative, which is what
// shapes need. The answers hold wherever every variable is within its range; a
// failed proof proves nothing.

#ifndef FERRITE_IR_RANGES_H_
#define FERRITE_IR_RANGES_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"

namespace ferrite {

class Ranges {
 public:
  Ranges() = default;

  // Variable i lies in [0, extents[i]). An extent may use earlier variables.
  // Nothing is known about variables beyond the list.
  explicit Ranges(std::vector<Expr> extents) : extents_(std::move(extents)) {}

  // Adds a variable in [0, extent) and returns it.
  Expr AddVariable(Expr extent);

  // An equal expression, without the divisions, remainders, minima and maxima
  // that the ranges make redundant.
  Expr Simplify(const Expr& expr) const;

  bool ProveNonNegative(const Expr& expr) const;
  bool ProveLess(const Expr& a, const Expr& b) const {
    return ProveNonNegative(b - a - 1);
  }

  // Bounds that are free of variables, though perhaps not of symbols.
  std::optional<Expr> LowerBound(const Expr& expr) const;
  std::optional<Expr> UpperBound(const Expr& expr) const;

  // A bound, free of variables, on the magnitude of `expr` and of any partial
  // result on the way to it.
  std::optional<Expr> MaxMagnitude(const Expr& expr) const;

 private:
  std::vector<Expr> extents_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_RANGES_H_
