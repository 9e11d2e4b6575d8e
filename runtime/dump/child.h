// Replays a dump in a process of its own, which may crash.

#ifndef FERRITE_RUNTIME_DUMP_CHILD_H_
#define FERRITE_RUNTIME_DUMP_CHILD_H_

#include "absl/status/statusor.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/dump/replay.h"

namespace ferrite {

// As Replay, but a crash is a verdict, and an error that leaves a GPU unusable
// ends with the child.
//
// This forks, so the caller must have one thread, and must not have used CUDA.
absl::StatusOr<Verdict> ReplayInChild(const Dump& dump,
                                      const ReplayOptions& options = {});

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_CHILD_H_
