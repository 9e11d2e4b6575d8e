// From a graph to buffers and loop nests, one nest for each stored value.

#ifndef FERRITE_SCHEDULER_LOWERING_H_
#define FERRITE_SCHEDULER_LOWERING_H_

#include <map>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/context.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

// A program in the making. Each element of a buffer is written once, by a nest
// that comes before all that read the buffer.
struct NestProgram {
  // Adds a buffer without gaps and returns its position.
  int AddTemporary(TensorType type, std::span<const int> order = {});

  const Graph* graph = nullptr;
  std::vector<Buffer> buffers;  // laid out as Plan::buffers
  // For each buffer that a nest fills with a value of the graph, that value.
  std::map<int, Value> contents;
  std::vector<Nest> nests;  // in an order in which they can run
};

// `graph` has been through the graph passes, and must outlive the result. A
// temporary gets the layout of what it is computed from, so that neither side
// is read against the grain.
absl::StatusOr<NestProgram> Lower(const Graph& graph,
                                  const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWERING_H_
