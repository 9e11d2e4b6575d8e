// Finds attention in a graph: a dot, any pointwise changes to its result, a
// softmax, and a second dot along the softmax's axis. Such a run becomes one
// nest, and its scores are never stored.

#ifndef FERRITE_SCHEDULER_LOWER_ATTENTION_H_
#define FERRITE_SCHEDULER_LOWER_ATTENTION_H_

#include <map>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

struct Attention {
  // The nest's: the second dot's other axes, then the keys, then the features.
  Loops loops;
  std::vector<Expr> output;  // where a point lies in the second dot
  Value scores;  // the softmax's operand; without one, the second dot's
  std::vector<Expr> score;  // where a point lies in that
  int softmax = kNone;  // the node that reduces; a back-to-back GEMM has none
  Value values;
  // The nodes from the first dot up to the second, which is not among them.
  std::vector<int> inner;
};

// By the second dot.
std::map<int, Attention> FindAttention(const Graph& graph,
                                       const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_ATTENTION_H_
