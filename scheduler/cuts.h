// The ways in which a nest with reduced loops is cut into several.

#ifndef FERRITE_SCHEDULER_CUTS_H_
#define FERRITE_SCHEDULER_CUTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/parts.h"

namespace ferrite {

// How to cut each row of `whole` into about `count` parts; see parts.h.
RowCut ChooseCut(const ArrangedNest& whole, int64_t count,
                 const ScheduleContext& context);

// A row of which one input is contiguous and another is not can be transposed
// in short parts, a part to each lane. Empty unless that pays.
std::optional<std::vector<ArrangedNest>> CutToTranspose(
    const ArrangedNest& whole, NestProgram& program,
    const ScheduleContext& context);

// Returns a nest that ends after the first sweep of `nest`, and one that does
// the rest, reading that sweep's results from temporaries.
std::vector<Nest> SeparateFirstSweep(const Nest& nest, NestProgram& program);

// Returns a nest in which the last reduced loop is parallel, and one that
// reduces its results. That loop ends up just outside or inside the last
// parallel one.
std::vector<Nest> SeparateLastLoop(const Nest& nest, bool as_outer,
                                   NestProgram& program,
                                   const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CUTS_H_
