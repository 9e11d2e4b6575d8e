// The nests of a dot, and of a contraction with a score region.

#ifndef FERRITE_SCHEDULER_LOWER_GEMM_LOWERING_H_
#define FERRITE_SCHEDULER_LOWER_GEMM_LOWERING_H_

#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/lower/buffer_assignment.h"
#include "ferrite/scheduler/lower/score_region.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"

namespace ferrite {

// These two add a nest to `program`, and assign buffers to its results.
void LowerDot(int id, bool is_depthwise, BufferAssignment& assigned,
              const ScheduleContext& context, NestProgram& program);
void LowerAttention(int id, const ScoreRegion& region,
                    BufferAssignment& assigned, NestProgram& program);

// Amends `stored`, which says for each node whether it is in memory, for the
// nodes in and around `regions`.
void StoreAround(const ScoreRegions& regions, const Graph& graph,
                 const ScheduleContext& context, std::vector<bool>& stored,
                 BufferAssignment& assigned);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_GEMM_LOWERING_H_
