// Checks what nest.h, plan/instruction.h and nest_program.h promise, so that a
// test can tell which phase broke a program. An error shows the nest.

#ifndef FERRITE_SCHEDULER_NEST_VERIFIER_H_
#define FERRITE_SCHEDULER_NEST_VERIFIER_H_

#include <span>

#include "absl/status/status.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

absl::Status Verify(const Nest& nest, std::span<const Buffer> buffers);

// `nests` are in launch order. Beyond each on its own: a temporary is read only
// after some nest has written it.
absl::Status Verify(std::span<const Nest* const> nests,
                    std::span<const Buffer> buffers,
                    std::span<const Versions> states = {});

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_VERIFIER_H_
