// What each device decides about its fused kernels and its sorts, once the
// scheduler has settled all that does not depend on the device.

#ifndef FERRITE_SCHEDULER_KERNEL_KERNEL_RULES_H_
#define FERRITE_SCHEDULER_KERNEL_KERNEL_RULES_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"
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
  // For each loop, its extent at the size hints; at least 1. A persistent
  // kernel must have room for its longest row, so that is what it gets.
  std::vector<int64_t> hints;
  // That of the vector loop, even then.
  int64_t typical_extent = 1;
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

// How the rows of a mixed-order nest are best cut.
struct StripShape {
  int64_t width = 0;  // for rows that can be cut
  int64_t most_strips = 0;
  // In lower strips, the partial results would be much of the traffic.
  int64_t least_height = 32;
};

// Lengths of rows, over which one strategy does well.
struct RowBand {
  int64_t most;
  int64_t typical;
};

struct KernelRules {
  // True if the rows of the persistent kernel that is requested fit in on-chip
  // memory, and keeping them there beats reading them again.
  bool (*can_persist)(const TilingRequest&, const Target&);
  // Into how many parts to cut each row of a looped kernel so that it fills the
  // machine; 1 if it does already, or is too small to gain.
  int64_t (*split_count)(const TilingRequest&, const Target&);
  // The result has no cross loop where its tiles would be too small to pay.
  FusedTiling (*tile)(const TilingRequest&, const Target&);
  // True if `have` is about as good as `want` at the sizes that `want` is for.
  bool (*serves)(const FusedTiling& have, const FusedTiling& want);
  StripShape (*strips)(int64_t columns, const Target&);
  // How much of a horizontal fusion's room for code the kernel takes: 1 for
  // most. Empty if it needs a launch of its own.
  std::optional<int> (*weight_in_company)(const FusedKernel&);

  // True if a load is much slower than on-chip memory even the second time.
  bool keeps_loads;
  // The size of element by which idle lanes are counted.
  int usual_element_bytes;
  // The longest reduced loop that a thread may go through unrolled, or 0.
  int64_t longest_unrolled_row;
  // Two parallel loops with fewer points cannot be transposed.
  int64_t least_transposed_points;
  // Rows of a symbolic length get a strategy for each of these bands, and one
  // beyond them.
  std::span<const RowBand> row_bands;
  // As in SortKernel.
  int64_t sort_tile_words;
  int64_t sort_thread_words;
  int64_t radix_thread_words = 0;  // 0 if it has no radix sort
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_KERNEL_RULES_H_
