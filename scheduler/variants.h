// Where the best strategy for a nest depends on symbolic sizes, chooses a few
// variants of it, and the sizes at which each runs. For a softmax over [n, m]:
//
//   m <= 16384              one kernel
//   m > 16384 and n <= 7    split, to occupy the machine
//   m > 16384 and n > 7     the first kernel again
//
// It asks for the strategy at a few sizes around the hints: short to long rows,
// and few to many. Where an earlier answer is about as good, that one is used.

#ifndef FERRITE_SCHEDULER_VARIANTS_H_
#define FERRITE_SCHEDULER_VARIANTS_H_

#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

struct Variant {
  std::vector<SizeRange> when;
  SizeBindings hints;  // to schedule it for
};

// True if `nest` has symbolic extents.
bool MayHaveVariants(const Nest& nest);

// At any sizes, exactly one of the results applies. Several may have the same
// hints, and so share their kernels.
std::vector<Variant> ChooseVariants(const Nest& nest,
                                    const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_VARIANTS_H_
