// Decides conditions on the sizes of a graph under construction. One that is
// proved is dropped, one that is disproved is an error, and any other becomes a
// Requirement, to be checked at each call.

#ifndef FERRITE_IR_SIZE_CHECKER_H_
#define FERRITE_IR_SIZE_CHECKER_H_

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"

namespace ferrite {

class SizeChecker {
 public:
  // Adds to the sizes and requirements of `graph`, which starts with none.
  explicit SizeChecker(Graph& graph) : graph_(graph) {}

  // Does nothing the second time.
  void Declare(const std::string& symbol);

  // Declares a data size, which must be new.
  absl::Status Define(const std::string& symbol);

  bool IsDeclared(const std::string& symbol) const {
    return declared_.contains(symbol);
  }

  // A symbol that no size or input has, and that no earlier call has given.
  Expr Fresh(std::string_view stem);

  // It may mention a data size that is yet to be defined.
  absl::Status Require(Requirement requirement);

  // `reason` states the condition in words, in pieces for absl::StrCat.
  template <typename... Parts>
  absl::Status RequireEqual(const Expr& a, const Expr& b,
                            const Parts&... reason) {
    if (a == b) return absl::OkStatus();
    return Require({a - b, true, absl::StrCat(reason...)});
  }
  template <typename... Parts>
  absl::Status RequireNonNegative(const Expr& expr, const Parts&... reason) {
    if (expr.AsConstant() >= 0) return absl::OkStatus();
    return Require({expr, false, absl::StrCat(reason...)});
  }

  // Checks that `expr` has a meaning: it did not overflow, it mentions only
  // declared sizes, and its divisors are positive.
  absl::Status CheckExpr(const Expr& expr);
  absl::Status CheckAttribute(const Attribute& attribute);

  // Checks that a tensor of this type can exist.
  absl::Status CheckType(const TensorType& type);

 private:
  struct ByForm {
    bool operator()(const Expr& a, const Expr& b) const {
      return Expr::Compare(a, b) < 0;
    }
  };

  absl::Status CheckForm(const Expr& expr);
  absl::Status CheckAtom(const Atom& atom);

  Graph& graph_;
  std::set<std::string> declared_;
  int fresh_count_ = 0;
  // What has been checked, proved or required already.
  std::set<Expr, ByForm> meaningful_, zero_, non_negative_;
};

}  // namespace ferrite

#endif  // FERRITE_IR_SIZE_CHECKER_H_
