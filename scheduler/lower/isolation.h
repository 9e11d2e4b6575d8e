// What must not fuse: calls to outside functions, and the operators that
// ScheduleOptions::unfused_operators names.

#ifndef FERRITE_SCHEDULER_LOWER_ISOLATION_H_
#define FERRITE_SCHEDULER_LOWER_ISOLATION_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/ir/graph.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/options.h"

namespace ferrite {

// Marks the nodes whose results enter or leave an unfused operator.
void StoreAroundUnfused(const Graph& graph, const ScheduleOptions& options,
                        std::vector<bool>& stored);

// Fails with the reason if the two nests must stay apart.
absl::Status CheckIsolation(const Nest& first, const Nest& second,
                            const Graph& graph, const ScheduleOptions& options);

// One for each unfused operator that does not exist.
std::vector<std::string> WarnOfUnknownOperators(const ScheduleOptions& options);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_LOWER_ISOLATION_H_
