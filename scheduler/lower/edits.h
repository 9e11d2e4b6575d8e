// Finds the updates that lead from the old value of state to the new one, so
// that each can cost only what it writes.
//
// An *edit* is a scatter, or a value that differs from another only in a slice.
// It may be made through views, as PyTorch writes `cache[layer][position] = k`:
//
//   row = scatter(window(cache), k, position)
//   new = select(pad(true), pad(row), cache)

#ifndef FERRITE_SCHEDULER_LOWER_EDITS_H_
#define FERRITE_SCHEDULER_LOWER_EDITS_H_

#include <optional>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/context.h"

namespace ferrite {

// Where the elements of a value lie in the memory of some state.
struct Region {
  Expr origin;
  std::vector<Expr> strides;
};

struct Edit {
  int node = 0;               // whose value is the whole state afterwards
  std::vector<Expr> strides;  // of that value

  // A scatter that is to be made in `region`, or else the values to put there.
  Value written;
  bool scatters = false;
  Region region;
};

// The edits that make the output `state` of its input, in order. Empty if it is
// made in another way.
std::optional<std::vector<Edit>> FindEdits(const Graph& graph,
                                           const GraphOutput& state);

// Amends `stored`, which says for each node whether it is in memory. The edits
// are. So is a small part of the state that is used once an edit has replaced
// it, which saves a copy of the whole.
void StoreAround(const GraphOutput& state, const std::vector<Edit>& edits,
                 const Graph& graph, const ScheduleContext& context,
                 std::vector<bool>& stored);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_EDITS_H_
