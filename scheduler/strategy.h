// Chooses how a nest runs: persistent, looped or split, and with what tiling.

#ifndef FERRITE_SCHEDULER_STRATEGY_H_
#define FERRITE_SCHEDULER_STRATEGY_H_

#include <cstdint>

#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/stages.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tiling_request.h"

namespace ferrite {

// Into how many parts each row should be cut to occupy the machine; 1 for none.
int64_t DesiredSplit(const ArrangedNest& arranged,
                     const ScheduleContext& context);

StripShape DesiredStrips(int64_t columns, const ScheduleContext& context);

// For a grouped or a mixed nest: true if what it must hold fits in near memory.
bool FitsNearMemory(const Nest& nest, const ScheduleContext& context);

struct Strategy {
  Nest nest;  // in two-sweep form, if persistent
  bool persistent = false;
  Tiling tiling;
};

// Persistent if the target can keep the rows, and otherwise looped.
Strategy ChooseStrategy(const ArrangedNest& arranged,
                        const ScheduleContext& context);

// For two strategies of one nest, chosen at different sizes: true if `have` is
// about as good as `want` at the sizes that `want` is for.
bool Serves(const Strategy& have, const Strategy& want, const Target& target);

// FormStages, keeping what `target` gains from keeping.
StagedNest FormStagesFor(const Nest& nest, const Arrangement& arrangement,
                         bool persistent, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_STRATEGY_H_
