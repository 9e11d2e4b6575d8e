// A kernel of pointwise work, reductions and scans, as data.
//
// Its iteration space is a list of parallel loops and then a list of reduced
// loops, which may be empty. A *row* is one point of the parallel loops. The
// parallel loops are cut into tiles, which run in any order, and each row goes
// through a list of stages: code that runs once for the row, or a *sweep* over
// all points of the reduced loops.
//
// The choice of the vector loop gives three arrangements:
//
//   pointwise   no reduced loops
//   row-wise    the vector loop is the last reduced loop; a reduction ends by
//               combining lanes (and threads)
//   column-wise the vector loop is the last parallel loop; each lane has its
//               own row, and reductions never combine lanes
//
// A split reduction needs nothing more: it is two such kernels, and in the
// first, a reduced loop's extent may depend on a parallel loop. Nor does a
// scan, which carries its state along a sweep. A row-wise kernel may also
// reduce groups within its rows, or the columns of a strip of rows; see Scope.

#ifndef FERRITE_SCHEDULER_PLAN_FUSED_KERNEL_H_
#define FERRITE_SCHEDULER_PLAN_FUSED_KERNEL_H_

#include <cstdint>
#include <variant>
#include <vector>

#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/signature.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {

// The statements body[begin, end). A stage that is not a sweep leaves its
// values to all later stages. A sweep leaves only reductions, whose kResults
// open the next stage, and kKeeps. The kResults of groups are in the sweeps
// that use them.
struct Stage {
  bool sweep = false;
  int begin = 0;
  int end = 0;
  // True for the last stage of a kernel with a strip. It runs once the strip is
  // done, for each column, and stores the results of the columns.
  bool closes_strip = false;
};

// Blocks that cooperate or look back meet in the kernel's scratch memory, which
// is all zero at the start. To cooperate, it has a slot of this size for each
// reduction, row and block, and one more for each reduction and row. To look
// back, it has one for each row.
inline constexpr int kExchangeSlotBytes = 32;

struct FusedKernel : KernelSignature, Code {
  const Tiling& tiling() const { return CommonPart(target_tiling); }
  // Each is for a kernel of that target.
  const CpuTiling& cpu_tiling() const {
    return std::get<CpuTiling>(target_tiling);
  }
  const GpuTiling& gpu_tiling() const {
    return std::get<GpuTiling>(target_tiling);
  }

  // True if rows stay in on-chip memory between sweeps. No row's combiner is
  // then kMoments or kSoftmax, which become two plain sweeps. Only a persistent
  // kernel has kKeeps.
  bool persistent() const { return !longest_row.empty(); }
  bool is_row_wise() const { return loops.is_reduced(tiling().vector_loop); }
  // For a reduction or a scan: false if each lane has a result of its own.
  bool CombinesLanes(const Instruction& combining) const {
    return is_row_wise() && combining.scope != Scope::kColumn;
  }

  Form form = Form::kPlain;
  // In a persistent kernel, the most points of each reduced loop; else empty.
  std::vector<int64_t> longest_row;
  std::vector<Stage> stages;
  FusedTiling target_tiling;
};

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_FUSED_KERNEL_H_
