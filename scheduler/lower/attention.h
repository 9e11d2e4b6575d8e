// Chooses the contractions that compute their own scores: attention, and
// back-to-back GEMMs. See score_region.h.

#ifndef FERRITE_SCHEDULER_LOWER_ATTENTION_H_
#define FERRITE_SCHEDULER_LOWER_ATTENTION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/lower/score_region.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"

namespace ferrite {

// False if the options keep every dot a kernel of its own.
bool MayFuseAttention(const ScheduleOptions& options);

// Spells out each softmax_dot that the target's template cannot run, and
// describes it in `unfused`.
absl::StatusOr<Graph> ExpandUnfitAttention(Graph graph,
                                           const ScheduleContext& context,
                                           std::vector<std::string>& unfused);

// Precondition: ExpandUnfitAttention made `graph`.
ScoreRegions ChooseScoreRegions(const Graph& graph,
                                const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_ATTENTION_H_
