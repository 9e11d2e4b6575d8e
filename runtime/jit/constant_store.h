// Puts constants on a device. Programs of one process share those that are
// large and equal, so a model's weights are held once however many programs use
// them.
//
// Nothing on the device refers to a file, which may change while programs run.

#ifndef FERRITE_RUNTIME_JIT_CONSTANT_STORE_H_
#define FERRITE_RUNTIME_JIT_CONSTANT_STORE_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {

// Returns the memory of each constant of `plan`, in order, and takes the data
// out of its buffers.
absl::StatusOr<std::vector<Memory>> PlaceConstants(
    Plan& plan, const std::shared_ptr<const Backend>& backend);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_CONSTANT_STORE_H_
