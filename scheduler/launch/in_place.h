// Lets a pointwise piece overwrite a temporary that dies with it, if each point
// writes the very element that it read. The result then goes by the name of the
// dead buffer in all later pieces.

#ifndef FERRITE_SCHEDULER_LAUNCH_IN_PLACE_H_
#define FERRITE_SCHEDULER_LAUNCH_IN_PLACE_H_

#include <span>

#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// It comes before kernels are built, so that they see one argument and not two
// that alias.
void UpdateInPlace(std::span<Variant> variants,
                   std::span<const Buffer> buffers);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LAUNCH_IN_PLACE_H_
