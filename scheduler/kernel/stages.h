// Lays a nest's body out in stages.
//
// An instruction that does not depend on the reduced loops runs once for each
// row. The others run in sweeps, and one that needs a finished reduction waits
// for the next sweep. A later sweep computes again what it needs from an
// earlier one, unless that was kept.

#ifndef FERRITE_SCHEDULER_KERNEL_STAGES_H_
#define FERRITE_SCHEDULER_KERNEL_STAGES_H_

#include <span>
#include <vector>

#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/fused_kernel.h"

namespace ferrite {

// What is worth keeping from one sweep for the next.
struct KeepPolicy {
  bool enabled = false;
  int vector_loop = 0;
  // True where a load is much slower than on-chip memory even the second time.
  bool keep_loads = false;
  std::span<const Reach> reach;  // for each instruction
};

struct StagedNest {
  Nest nest;  // with its body in the order of the stages
  std::vector<Stage> stages;
  int kept_bytes = 0;  // the most that a point holds between two sweeps
};

StagedNest FormStages(const Nest& nest, const KeepPolicy& policy);

// For each instruction, how many sweeps it takes to have run it everywhere.
std::vector<int> SweepsNeeded(const Nest& nest);

int CountSweeps(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_STAGES_H_
