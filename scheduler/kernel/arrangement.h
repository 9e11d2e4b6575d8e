// Chooses the loop that vectors run along, from a nest's access patterns. Both
// targets want the same thing: neighbouring lanes at neighbouring addresses.

#ifndef FERRITE_SCHEDULER_KERNEL_ARRANGEMENT_H_
#define FERRITE_SCHEDULER_KERNEL_ARRANGEMENT_H_

#include <cstdint>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {

ArrangedNest Arrange(const Nest& nest, const ScheduleContext& context);

// The time for the accesses of a fused nest in its best arrangement, as the
// bytes that could have been streamed meanwhile. It counts strides, transposes
// and idle lanes.
double StreamedBytes(const Nest& nest, const ScheduleContext& context);

// How the lanes of a vector reach memory.
enum class Reach : uint8_t {
  kUniform,     // one element serves them all
  kContiguous,  // neighbouring elements, forwards or backwards
  kTransposed,  // contiguous along another loop of the tile; see
                // Statement::transposed
  kStrided,     // anything else
};

// For each load and store of `nest`, by position; kUniform for the others.
std::vector<Reach> ReachOfAccesses(const Nest& nest,
                                   const Arrangement& arrangement,
                                   const ScheduleContext& context);

// The cross loop or else the depth loop, if the affine `index` is contiguous
// along it; otherwise kNone.
int LoopAcross(const Expr& index, const Arrangement& arrangement);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_ARRANGEMENT_H_
