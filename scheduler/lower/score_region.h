// The score region of attention or of a back-to-back GEMM: the first dot, and
// the pointwise operations and views that lead from it to the second.
//
//   s = dot(q, k)                 for each query, key and column:
//   s = where(mask, s * c, -inf)    score = where(mask, sum(q * k) * c, -inf)
//   y = softmax_dot(s, v)           y += weight(score) * v
//
// The second dot's nest computes the region a tile at a time and never stores
// it. Any other user of those values computes them for itself.

#ifndef FERRITE_SCHEDULER_LOWER_SCORE_REGION_H_
#define FERRITE_SCHEDULER_LOWER_SCORE_REGION_H_

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

struct ScoreRegion {
  bool Contains(int node) const;
  const Expr& keys() const { return loops.extents[loops.parallel]; }
  const Expr& features() const { return loops.extents.back(); }

  // The second dot's other axes, then the keys, then the features.
  Loops loops;
  // The second dot's operands, and where a point of the loops lies in each.
  Value scores;
  Value values;
  std::vector<Expr> score;
  std::vector<Expr> output;
  std::vector<int> nodes;  // ascending, and without the second dot

  // How many queries there are in all, and for each matrix of values; and how
  // many columns that matrix has.
  Expr all_rows = 1;
  Expr rows = 1;
  Expr columns = 1;
};

// By the second dot.
using ScoreRegions = std::map<int, ScoreRegion>;

// The region behind operand `side` of the contraction `id`, with up to
// `most_dots` first dots. An error says why there is none.
absl::StatusOr<ScoreRegion> TraceScores(const Graph& graph, int id, int side,
                                        int most_dots);

// For each node, whether anything needs its value other than the regions that
// compute it for themselves.
std::vector<bool> FindNeededOutside(const Graph& graph,
                                    const ScoreRegions& regions);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_SCORE_REGION_H_
