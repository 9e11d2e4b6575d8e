// Makes a dump's call on a library that was compiled ahead of time.

#ifndef FERRITE_TOOLS_REPLAY_TEST_LIBRARY_CALL_H_
#define FERRITE_TOOLS_REPLAY_TEST_LIBRARY_CALL_H_

#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/aot/library.h"
#include "ferrite/runtime/dump/dump.h"

namespace ferrite::replay_test {

// Returns row-major outputs, or kOutOfRange for a bad index or divisor. The
// library must have been compiled from the dump's graph, for `device`.
absl::StatusOr<std::vector<Tensor>> CallLibrary(aot::Library& library,
                                                DLDeviceType device,
                                                const Dump& dump);

}  // namespace ferrite::replay_test

#endif  // FERRITE_TOOLS_REPLAY_TEST_LIBRARY_CALL_H_
