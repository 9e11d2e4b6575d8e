// Describes this machine's CPU to the scheduler.

#ifndef FERRITE_RUNTIME_JIT_HOST_TARGET_H_
#define FERRITE_RUNTIME_JIT_HOST_TARGET_H_

#include "ferrite/scheduler/target.h"

namespace ferrite::jit {

// The result does not depend on the process's CPU affinity, so neither do
// plans.
Target HostTarget(int vector_bytes);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_HOST_TARGET_H_
