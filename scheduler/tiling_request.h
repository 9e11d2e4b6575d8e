// The question that the scheduler puts to a target's tiling rules, once it has
// settled everything about a kernel that does not depend on the target.

#ifndef FERRITE_SCHEDULER_TILING_REQUEST_H_
#define FERRITE_SCHEDULER_TILING_REQUEST_H_

#include <cstdint>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

// A load or a store.
struct AccessSummary {
  DType dtype = DType::kF32;
  bool is_store = false;
  // The bytes that it touches in the whole kernel, at the size hints.
  double bytes = 0;
  Expr index;
  // It has a unit stride along the vector loop, and no offset that varies.
  bool contiguous = false;
  bool transposed = false;
  // Its stride along that loop, if it can be coalesced; otherwise 0.
  int stride = 0;
  // True if it keeps its speed wherever its vectors start.
  bool shifts = false;
};

struct TilingRequest {
  Loops loops;
  // For each loop, its extent at the size hints; at least 1.
  std::vector<int64_t> hints;
  int vector_loop = 0;
  int cross_loop = kNone;
  int depth_loop = kNone;
  std::vector<AccessSummary> accesses;

  bool persistent = false;
  int sweeps = 0;
  bool scans = false;
  bool looks_back = false;
  bool has_groups = false;
  // The bytes that each point keeps between sweeps, or along a strip.
  int kept_bytes = 0;
  // Roughly how many machine instructions each point takes.
  int cost = 0;
  // True if no index divides the vector variable or takes its remainder, so
  // that vectors may start anywhere.
  bool can_peel = false;
  ForcedReduction forced = ForcedReduction::kAuto;
  Choice choice;
};

// How the rows of a mixed nest are best cut.
struct StripShape {
  int64_t width = 0;  // for rows that can be cut
  int64_t most_strips = 0;
  // In lower strips, the partial results would be much of the traffic.
  int64_t least_height = 32;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_TILING_REQUEST_H_
