// Makes the FusedKernel for an arranged nest, and the step that launches it:
//
//   narrow      integers get the least width that holds them (narrowing.h)
//   tile        the device's rules choose a strategy and a tiling (strategy.h)
//   stage       instructions are sorted into sweeps (stages.h)
//   vectorise   what varies across lanes (vectorization.h, coalescing.h)
//   bind        buffers and sizes become arguments (binding.h)

#ifndef FERRITE_SCHEDULER_KERNEL_KERNEL_BUILDER_H_
#define FERRITE_SCHEDULER_KERNEL_KERNEL_BUILDER_H_

#include <span>

#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// The caller adds the argument for any scratch memory.
Launch BuildFusedKernel(const ArrangedNest& arranged,
                        std::span<const Buffer> buffers,
                        const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_KERNEL_BUILDER_H_
