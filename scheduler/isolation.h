// What must not fuse: calls to outside functions, and the operators that
// ScheduleOptions::unfused_operators names.

#ifndef FERRITE_SCHEDULER_ISOLATION_H_
#define FERRITE_SCHEDULER_ISOLATION_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest.h"
#include "ferrite/scheduler/options.h"

namespace ferrite {

// The operator that the user wrote, of which `node` is all or part.
const std::string& OperatorOf(const Node& node);

// False for views, and for what has no operands to work on.
bool DoesWork(const Node& node);

// The node, if `nest` stands for a call. Its body then only lists the call's
// buffers, as a load for each operand and a store for each result.
const Node* CallOf(const Nest& nest, const Graph& graph);

// True for a call or a sort, which have no loops to work on.
bool IsOpaque(const Nest& nest, const Graph& graph);

// Marks the nodes whose results enter or leave an unfused operator.
void StoreAroundUnfused(const Graph& graph, const ScheduleOptions& options,
                        std::vector<bool>& stored);

// Fails with the reason if the two nests must stay apart.
absl::Status CheckIsolation(const Nest& first, const Nest& second,
                            const Graph& graph, const ScheduleOptions& options);

// One for each unfused operator that does not exist.
std::vector<std::string> WarnOfUnknownOperators(const ScheduleOptions& options);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_ISOLATION_H_
