// Lets small independent kernels share a launch, as a *bundle*.
//
// A bundle's tiles are those of its members, end to end. Its buffers are theirs
// in the same order. Its sizes are first the tile at which each member ends,
// and then the members' own.

#ifndef FERRITE_SCHEDULER_BUNDLES_H_
#define FERRITE_SCHEDULER_BUNDLES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel_builder.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

// Builds the launch at a position again, with a kernel that serves any length
// and is tiled for the given one. Empty if its kernel is not a flat loop.
using Generalize =
    absl::FunctionRef<std::optional<Launch>(int position, int64_t points)>;

// Bundles and reorders `launches`. Returns the new position of each.
std::vector<int> ShareLaunches(std::vector<Launch>& launches,
                               std::span<const Buffer> buffers,
                               Generalize generalize,
                               const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_BUNDLES_H_
