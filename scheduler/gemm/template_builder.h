// Makes the kernel for a flattened contraction, and the step that launches it.

#ifndef FERRITE_SCHEDULER_GEMM_TEMPLATE_BUILDER_H_
#define FERRITE_SCHEDULER_GEMM_TEMPLATE_BUILDER_H_

#include <span>

#include "ferrite/scheduler/kernel/binding.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// The caller adds the argument for any scratch memory.
Launch BuildTemplate(const Piece& piece, std::span<const Buffer> buffers,
                     const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_TEMPLATE_BUILDER_H_
