// Makes the finished kernel for a nest, and the step that launches it:
//
//   narrow      integers get the least width that holds them (narrowing.h)
//   tile        the target's rules choose a strategy and a tiling (strategy.h)
//   stage       instructions are sorted into sweeps (stages.h)
//   vectorise   what varies across lanes (vectorization.h, coalescing.h)
//   bind        buffers and sizes become arguments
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
