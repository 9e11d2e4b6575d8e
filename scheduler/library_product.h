// Products that cuBLASLt does in place of a template.
//
// Such a kernel takes the left operand, the right one, the result and a
// workspace. Its sizes are the extents of the four TemplateLoops, and then for
// each of the three matrices its origin, its stride along the batch and its
// pitch, in elements, and 1 if it is Slot::flipped.

#ifndef FERRITE_SCHEDULER_LIBRARY_PRODUCT_H_
#define FERRITE_SCHEDULER_LIBRARY_PRODUCT_H_

#include <cstdint>

#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

inline constexpr int64_t kLibraryWorkspaceBytes = int64_t{32} << 20;

// True if the slot does nothing but what the library can.
bool SuitsLibrary(const Kernel& kernel, SlotName name);

// True if the library is expected to beat the drafted template, even after
// other kernels have done the work of each slot that does not suit it.
bool PrefersLibrary(const Kernel& kernel, const ScheduleContext& context);

// Turns a drafted template, all of whose slots suit it, into the library's
// kernel. The step still lacks the workspace.
void UseLibrary(Kernel& kernel, Step& step);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LIBRARY_PRODUCT_H_
