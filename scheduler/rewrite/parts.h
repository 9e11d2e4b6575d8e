// Cuts the rows of a nest with one sweep into parts that run in parallel:
//
//   loops [4] reducing [1000000]
//
// becomes one nest that stores a partial result for each part of a row, and one
// that combines those and does the work that follows for each row:
//
//   loops [4, 62] reducing [min(16128, 1000000 - 16128*i1)]
//   loops [4] reducing [62]
//
// Two more come ahead of them for each scan: one for the total of each part,
// and one that scans the totals, so that each part knows what came before it.
// On a GPU, a scan that is exact in any order needs neither: each part *looks
// back* at the totals that earlier ones leave as they run.
//
// The parts depend on the plan alone, so results do not depend on threads.

#ifndef FERRITE_SCHEDULER_REWRITE_PARTS_H_
#define FERRITE_SCHEDULER_REWRITE_PARTS_H_

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_program.h"
#include "ferrite/scheduler/nest/variant.h"

namespace ferrite {

// The reduced loops before `loop` become parallel, and `loop` is cut into runs
// of `length`.
struct RowCut {
  int loop;
  Expr length;
  // True if lanes run along the last parallel loop, so that the parts of
  // neighbouring rows lie side by side.
  bool is_column_wise = false;
  // Only for a single scan of integers along the vector loop, with static
  // extents.
  bool looks_back = false;
};

// Returns the nests in order, all arranged; what passes between them gets
// temporaries in `program`. The columns of a mixed-order nest are all left to
// the first.
Pieces CutIntoParts(const Nest& whole, RowCut cut, NestProgram& program,
                    const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_PARTS_H_
