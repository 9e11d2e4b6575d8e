#include "ferrite/scheduler/nest/context.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/options.h"

namespace ferrite {
namespace {

// Stands in for a size whose hints overflow, with room to compute on it.
constexpr int64_t kHuge = int64_t{1} << 40;

}  // namespace

Expr ScheduleContext::AtHints(const Expr& expr) const {
  if (!expr.HasSymbols()) return expr;
  return expr.Substitute([&](const Atom& leaf) -> std::optional<Expr> {
    if (leaf.kind != Atom::Kind::kSymbol) return std::nullopt;
    const auto hint = options.size_hints.find(leaf.name);
    // With sizes below 2, strides coincide and say nothing about the layout.
    return hint == options.size_hints.end()
               ? kDefaultSizeHint
               : std::max<int64_t>(hint->second, 2);
  });
}

int64_t ScheduleContext::Hint(const Expr& size) const {
  if (size.is_constant())
    return std::clamp<int64_t>(size.constant_term(), 1, kHuge);
  // Only the last part of a split loop is short, so the first is typical.
  const Expr typical = AtHints(size).Substitute(
      [](const Atom&) -> std::optional<Expr> { return 0; });
  return std::clamp<int64_t>(typical.AsConstant().value_or(kHuge), 1, kHuge);
}

double ScheduleContext::Count(std::span<const Expr> extents) const {
  double count = 1;
  for (const Expr& extent : extents) count *= Hint(extent);
  return count;
}

std::optional<int64_t> ScheduleContext::Bound(const Expr& extent) const {
  if (bounded && extent == bounded->extent) return bounded->longest;
  return extent.AsConstant();
}

}  // namespace ferrite
