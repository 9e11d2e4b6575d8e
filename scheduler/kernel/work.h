// Counts what a nest must move and compute, however it is scheduled.

#ifndef FERRITE_SCHEDULER_KERNEL_WORK_H_
#define FERRITE_SCHEDULER_KERNEL_WORK_H_

#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

struct Work {
  // A buffer is read at most once and written at most once, however many
  // accesses there are.
  Expr bytes;
  // Arithmetic counts where it can be hoisted to.
  Expr operations;
};

Work CountWork(const Nest& nest, std::span<const Buffer> buffers,
               const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_WORK_H_
