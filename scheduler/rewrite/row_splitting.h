// Decides when the rows of a reduction or a scan are cut into parts; see
// parts.h.

#ifndef FERRITE_SCHEDULER_REWRITE_ROW_SPLITTING_H_
#define FERRITE_SCHEDULER_REWRITE_ROW_SPLITTING_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// Where the rows are too few to occupy the machine. A nest with several sweeps
// is first cut between them.
Pieces SplitRows(const Nest& nest, NestProgram& program,
                 const ScheduleContext& context);

// A row of which one input is contiguous and another is not can be transposed
// in short parts, a part to each lane.
Pieces SplitToTranspose(const Nest& nest, NestProgram& program,
                        const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_ROW_SPLITTING_H_
