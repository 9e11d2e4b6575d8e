// Numbers a kernel's checks, and words the error for each.
//
// A kernel reports only a number, so that it holds no name from the graph, and
// equal work stays one kernel. Its step says what each number means.

#ifndef FERRITE_SCHEDULER_LAUNCH_CHECKS_H_
#define FERRITE_SCHEDULER_LAUNCH_CHECKS_H_

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Sets Statement::check, KernelSignature::check_count and Step::checks.
void BindChecks(const Graph& graph, Kernel& kernel, Step& step);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LAUNCH_CHECKS_H_
