// Chooses how a nest runs: persistent, looped or split, and with what tiling.

#ifndef FERRITE_SCHEDULER_KERNEL_STRATEGY_H_
#define FERRITE_SCHEDULER_KERNEL_STRATEGY_H_

#include <cstdint>
#include <vector>

#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/kernel/stages.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {

// Into how many parts each row should be cut to occupy the machine; 1 for none.
int64_t DesiredSplit(const ArrangedNest& arranged,
                     const ScheduleContext& context);

StripShape DesiredStrips(int64_t columns, const ScheduleContext& context);

// For a grouped or a mixed-order nest: true if what it must hold fits in
// on-chip memory.
bool FitsOnChip(const Nest& nest, const ScheduleContext& context);

struct Strategy {
  Nest nest;  // in two-sweep form, if persistent
  bool persistent = false;
  FusedTiling tiling;
};

// Persistent if the target can keep the rows, and otherwise looped.
Strategy ChooseStrategy(const ArrangedNest& arranged,
                        const ScheduleContext& context);

// For two strategies of one nest, chosen at different sizes: true if `have` is
// about as good as `want` at the sizes that `want` is for.
bool Serves(const Strategy& have, const Strategy& want,
            const ScheduleContext& context);

// The bound of each reduced loop. Empty unless all have one.
std::vector<int64_t> LongestRow(const Loops& loops,
                                const ScheduleContext& context);

// FormStages, keeping what `target` gains from keeping.
StagedNest FormStagesFor(const Nest& nest, const Arrangement& arrangement,
                         bool persistent, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_STRATEGY_H_
