// Drops from each scan the members of its tuple that nothing reads and that no
// other member depends on, such as the positions of a running maximum.

#ifndef FERRITE_IR_PASSES_TRIM_SCANS_H_
#define FERRITE_IR_PASSES_TRIM_SCANS_H_

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"

namespace ferrite {

// Precondition: `graph` is verified and has no dead code. Some is left behind.
absl::StatusOr<Graph> TrimScans(Graph graph);

}  // namespace ferrite

#endif  // FERRITE_IR_PASSES_TRIM_SCANS_H_
