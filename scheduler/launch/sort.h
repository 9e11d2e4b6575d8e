// The launches of a sort: a SortKernel for each of its passes.

#ifndef FERRITE_SCHEDULER_LAUNCH_SORT_H_
#define FERRITE_SCHEDULER_LAUNCH_SORT_H_

#include <vector>

#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"

namespace ferrite {

// `words` and `result` are buffers. Long rows get a radix sort, if the device
// has one. Where their length is symbolic, each pass runs only at the sizes
// that need it.
std::vector<Launch> SortLaunches(const SortRows& sort, int words, int result,
                                 NestProgram& program,
                                 const KernelRules& rules);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LAUNCH_SORT_H_
