#include "ferrite/tools/cli/sizes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/ir/control.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/requirement_text.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/options.h"

namespace ferrite::cli {
namespace {

// What the interpreter can check in a few seconds.
constexpr int64_t kComfortableElements = int64_t{1} << 22;

std::set<std::string> Unbound(const Expr& expr, const SizeBindings& sizes) {
  std::set<std::string> names;
  expr.ForEachLeaf([&](const Atom& atom) {
    if (!sizes.contains(atom.name)) names.insert(atom.name);
  });
  return names;
}

enum class Root : uint8_t { kFound, kUndecided, kNone };

// If `zero` has one unbound size and grows with it, binds it to the least root.
Root Solve(const Expr& zero, SizeBindings& sizes) {
  const std::set<std::string> unbound = Unbound(zero, sizes);
  if (unbound.empty() && zero.Evaluate(sizes) != 0) return Root::kNone;
  if (unbound.size() != 1) return Root::kUndecided;
  SizeBindings trial = sizes;
  int64_t& guess = trial[*unbound.begin()];
  const auto at = [&](int64_t value) {
    guess = value;
    return zero.Evaluate(trial);
  };
  int64_t low = 0, high = int64_t{1} << 48;
  // A remainder, or a product with an extent of 0, has many roots.
  constexpr int64_t kLarge = int64_t{1} << 24;
  if (at(high) > -kLarge && at(high) < kLarge) return Root::kUndecided;
  // So has an upper bound, such as n == min(n, 512).
  if (at(0) == 0 && at(1) == 0) return Root::kUndecided;
  if (at(low) == 0) high = low;
  const bool starts_negative = at(low) < 0;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    const std::optional<int64_t> value = at(middle);
    if (value && *value != 0 && (*value < 0) == starts_negative) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (at(low) != 0) return Root::kNone;
  sizes = std::move(trial);
  return Root::kFound;
}

SizeBindings WithDefault(const Graph& graph, const std::vector<Expr>& zeros,
                         SizeBindings sizes, int64_t value) {
  const auto bind = [&](const Expr& expr) {
    for (const std::string& name : Unbound(expr, sizes)) {
      sizes.emplace(name, value);
      sizes = DeduceSizes(graph, zeros, std::move(sizes));
    }
  };
  for (const GraphInput& input : graph.inputs) {
    std::ranges::for_each(graph.type(input.value).shape, bind);
  }
  for (const GraphInput& input : graph.inputs) {
    const std::vector<Expr> dense = DenseStrides(graph.type(input.value).shape);
    for (size_t axis = 0; axis < dense.size(); ++axis) {
      Solve(input.strides[axis] - dense[axis], sizes);
    }
  }
  for (const std::string& name : graph.sizes) bind(Expr::Symbol(name));
  return sizes;
}

// The first of `conditions` that does not hold, or null.
const Requirement* FirstUnmet(const std::vector<Requirement>& conditions,
                              const SizeBindings& sizes) {
  for (const Requirement& condition : conditions) {
    const std::optional<int64_t> value = condition.expr.Evaluate(sizes);
    if (!(condition.is_equality ? value == 0 : value >= 0)) return &condition;
  }
  return nullptr;
}

// Tensors whose sizes were all given are the user's affair.
bool IsComfortable(const Graph& graph, const SizeBindings& given,
                   const SizeBindings& sizes) {
  for (const Node& node : graph.nodes) {
    const Expr count = Product(node.results[0].shape);
    if (Unbound(count, given).empty() || !IsWithin(count, graph.sizes))
      continue;
    const std::optional<int64_t> value = count.Evaluate(sizes);
    if (!value || *value > kComfortableElements) return false;
  }
  return true;
}

}  // namespace

SizeBindings DeduceSizes(const Graph& graph, std::vector<Expr> zeros,
                         SizeBindings sizes) {
  for (const Requirement& requirement : EarlyRequirements(graph)) {
    if (requirement.is_equality) zeros.push_back(requirement.expr);
  }
  const auto solve = [&](const Expr& zero) {
    return Solve(zero, sizes) == Root::kFound;
  };
  while (std::ranges::any_of(zeros, solve)) continue;
  return sizes;
}

bool MayBeZero(const Expr& expr, SizeBindings sizes) {
  return Solve(expr, sizes) != Root::kNone;
}

absl::StatusOr<SizeBindings> CompleteSizes(const Graph& graph,
                                           const std::vector<Expr>& zeros,
                                           const SizeBindings& sizes) {
  if (sizes.size() == graph.sizes.size()) return sizes;
  std::vector<Requirement> conditions = EarlyRequirements(graph);
  for (const Expr& zero : zeros)
    conditions.push_back({zero, /*is_equality=*/true});
  const Requirement* unmet = nullptr;
  std::optional<SizeBindings> found;
  const auto attempt = [&](int64_t value) {
    SizeBindings all = WithDefault(graph, zeros, sizes, value);
    unmet = FirstUnmet(conditions, all);
    if (unmet == nullptr) found = std::move(all);
  };
  for (int64_t value = kDefaultSizeHint; value >= 1; value /= 2) {
    attempt(value);
    if (found && IsComfortable(graph, sizes, *found)) break;
  }
  for (int64_t value = 1; !found && value <= 8 * kDefaultSizeHint; ++value) {
    attempt(value);
  }
  if (found) return *std::move(found);
  return absl::InvalidArgumentError(
      absl::StrCat("no default sizes will do: ", Describe(*unmet),
                   "; choose them with --size"));
}

}  // namespace ferrite::cli
