// Makes the finished kernel for a nest, and the step that launches it.
//
// A kernel names neither the plan's buffers nor the graph's sizes, only its own
// arguments. So the same work on other data gives an equal kernel, and nothing
// that a user wrote reaches a code generator.

#ifndef FERRITE_SCHEDULER_KERNEL_BUILDER_H_
#define FERRITE_SCHEDULER_KERNEL_BUILDER_H_

#include <span>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

struct Launch {
  Kernel kernel;
  Step step;  // its buffers, sizes, bytes and operations
};

// The caller adds the buffer for Kernel::exchange_bytes.
Launch BuildKernel(const ArrangedNest& arranged,
                   std::span<const Buffer> buffers,
                   const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_BUILDER_H_
