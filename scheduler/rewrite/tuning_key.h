// The name of a nest's work in a tuning file.

#ifndef FERRITE_SCHEDULER_REWRITE_TUNING_KEY_H_
#define FERRITE_SCHEDULER_REWRITE_TUNING_KEY_H_

#include <string>

#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

// Equal for nests that differ only in their buffers.
std::string TuningKey(const Nest& nest, Device device);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_TUNING_KEY_H_
