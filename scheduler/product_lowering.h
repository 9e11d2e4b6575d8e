// The nests of a dot, and of a whole run of attention.

#ifndef FERRITE_SCHEDULER_PRODUCT_LOWERING_H_
#define FERRITE_SCHEDULER_PRODUCT_LOWERING_H_

#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/attention.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/homes.h"
#include "ferrite/scheduler/nest_program.h"

namespace ferrite {

// These two add a nest to `program`, and settle its results in `homes`.
void LowerDot(int id, Homes& homes, const ScheduleContext& context,
              NestProgram& program);
void LowerAttention(int id, const Attention& attention, Homes& homes,
                    NestProgram& program);

// Amends `stored`, which says for each node whether it is in memory, for the
// nodes in and around `attention`.
void StoreAround(const Attention& attention, const Graph& graph,
                 const ScheduleContext& context, std::vector<bool>& stored);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PRODUCT_LOWERING_H_
