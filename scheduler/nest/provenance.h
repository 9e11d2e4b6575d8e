// Which of the operators that a user wrote a node or a nest stands for.

#ifndef FERRITE_SCHEDULER_NEST_PROVENANCE_H_
#define FERRITE_SCHEDULER_NEST_PROVENANCE_H_

#include <string>
#include <vector>

#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

// The operator that the user wrote, of which `node` is all or part.
const std::string& OperatorOf(const Node& node);

// False for views, and for what has no operands to work on.
bool DoesWork(const Node& node);

// Each once and in program order, leaving out views, which cost nothing.
std::vector<std::string> OperatorsOf(const Nest& nest, const Graph& graph);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_PROVENANCE_H_
