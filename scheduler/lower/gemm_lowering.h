// The nests of a dot, and of a whole run of attention.

#ifndef FERRITE_SCHEDULER_LOWER_GEMM_LOWERING_H_
#define FERRITE_SCHEDULER_LOWER_GEMM_LOWERING_H_

#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/lower/attention.h"
#include "ferrite/scheduler/lower/buffer_assignment.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"

namespace ferrite {

// These two add a nest to `program`, and assign buffers to its results.
void LowerDot(int id, BufferAssignment& assigned,
              const ScheduleContext& context, NestProgram& program);
void LowerAttention(int id, const Attention& attention,
                    BufferAssignment& assigned, NestProgram& program);

// Amends `stored`, which says for each node whether it is in memory, for the
// nodes in and around `attention`.
void StoreAround(const Attention& attention, const Graph& graph,
                 const ScheduleContext& context, std::vector<bool>& stored);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_GEMM_LOWERING_H_
