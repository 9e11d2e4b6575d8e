// What every scheduling decision may consult.

#ifndef FERRITE_SCHEDULER_NEST_CONTEXT_H_
#define FERRITE_SCHEDULER_NEST_CONTEXT_H_

#include <cstdint>
#include <optional>
#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

struct GemmRules;
struct KernelRules;

struct ScheduleContext {
  // `expr` with each symbol replaced by its hint.
  Expr AtHints(const Expr& expr) const;

  // The typical value of an extent or a count: at least 1, and at its largest
  // if it uses variables.
  int64_t Hint(const Expr& size) const;

  // The typical product of `extents`.
  double Count(std::span<const Expr> extents) const;

  // The most that `extent` can be, if that is known.
  std::optional<int64_t> Bound(const Expr& extent) const;

  Target target;
  // Those of its device.
  const KernelRules* kernel_rules = nullptr;
  const GemmRules* gemm_rules = nullptr;
  ScheduleOptions options;
  Choice choice;  // for the nest at hand
  // A symbolic extent that is at most `longest` wherever that nest runs.
  struct BoundedExtent {
    Expr extent;
    int64_t longest;
  };
  std::optional<BoundedExtent> bounded;
  // Unless this is set, a kernel's vectors of indices have 32 bits, and it may
  // run only at the sizes where those will do.
  bool has_wide_indices = false;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_CONTEXT_H_
