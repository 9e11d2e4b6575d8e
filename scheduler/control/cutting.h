// Cuts a graph at its control nodes.
//
// A control node runs as early as it can, so that sizes which do not depend on
// each other are read at once. All other work runs as late as it can, beside
// its users.

#ifndef FERRITE_SCHEDULER_CONTROL_CUTTING_H_
#define FERRITE_SCHEDULER_CONTROL_CUTTING_H_

#include <vector>

#include "ferrite/ir/graph.h"

namespace ferrite {

// One segment, and the control nodes after it.
struct Cut {
  std::vector<Requirement>
      requirements;         // those that can first be checked here
  std::vector<int> nodes;   // what the segment computes
  std::vector<Value> kept;  // those of their results that are read after it
  std::vector<int> controls;
};

// The last cut has no control nodes, and computes the outputs. Constants, views
// and the like are in none: each segment that uses one has a copy of it.
// Precondition: `graph` is prepared.
std::vector<Cut> CutAtControl(const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CONTROL_CUTTING_H_
