// Puts all versions of some state in one buffer.
//
// Until fusion is over, each has a buffer of its own, so the nests would be
// right in any order. What reads a version is kept ahead of what overwrites it,
// unless it depends on that. Then it gets a copy.

#ifndef FERRITE_SCHEDULER_FUSE_OVERWRITES_H_
#define FERRITE_SCHEDULER_FUSE_OVERWRITES_H_

#include <span>
#include <vector>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// Two nests, by their positions, that should run in this order.
struct Hazard {
  int first;
  int second;
  bool is_binding;  // both write; otherwise a copy can lift it
};

std::vector<Hazard> FindHazards(const NestProgram& program);

// Before fusion: delays each nest until its hazards are over, where it can.
void OrderOverwrites(NestProgram& program);

// After fusion: adds the copies, and renames each version to its output.
// `refusals` go on naming the same nests.
void MergeVersions(NestProgram& program, std::span<Refusal> refusals,
                   const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_FUSE_OVERWRITES_H_
