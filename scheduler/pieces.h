// Divides fused nests into *pieces*, each of which one kernel does well:
//
//   unroll    a small window is written out (unrolling.h)
//   vary      symbolic sizes may get several variants (variants.h)
//   split     each is arranged, and perhaps cut up (split.h)
//
// A matrix product or attention is made ready for a template (templates.h)
// instead. A call or a sort stays as it is.

#ifndef FERRITE_SCHEDULER_PIECES_H_
#define FERRITE_SCHEDULER_PIECES_H_

#include <string>
#include <utility>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/arrangement.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest_program.h"
#include "ferrite/scheduler/plan.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {

struct Pieces {
  // Where a piece came from.
  struct Source {
    std::vector<SizeRange> when;
    ScheduleContext context;  // with its variant's hints and its tuned choice
    std::string tuning_key;
    std::vector<int> finished;  // the buffers that are whole once it has run
  };

  // In launch order, with a source for each.
  std::vector<ArrangedNest> nests;
  std::vector<Source> sources;
  // For each nest of the program, its first and last piece at the size hints.
  std::vector<std::pair<int, int>> typical;
  // What each buffer is called after updates in place; see memory_plan.h.
  std::vector<int> names;
};

// What passes between pieces gets temporaries in `program`. `hints` has a value
// for every size.
Pieces Divide(NestProgram& program, const SizeBindings& hints,
              const ScheduleContext& context);

// True if `tuning` has entries, but none for these pieces.
bool IsUnused(const Tuning& tuning, const Pieces& pieces);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PIECES_H_
