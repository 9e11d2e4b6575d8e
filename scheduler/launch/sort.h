// The launches of a sort: a SortKernel for each of its passes.

#ifndef FERRITE_SCHEDULER_LAUNCH_SORT_H_
#define FERRITE_SCHEDULER_LAUNCH_SORT_H_

#include <vector>

#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// `words` and `result` are buffers. Where the rows' length is symbolic, each
// merge runs only at the sizes that need it.
std::vector<Launch> SortLaunches(const SortRows& sort, int words, int result,
                                 const KernelRules& rules);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LAUNCH_SORT_H_
