// Writes dumps of a program's calls.

#ifndef FERRITE_RUNTIME_DUMP_RECORDER_H_
#define FERRITE_RUNTIME_DUMP_RECORDER_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ferrite/ir/graph.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/jit/backend.h"

namespace ferrite::jit {

// A program whose sizes keep changing would otherwise fill the disk.
inline constexpr int kMaxDumpsPerProgram = 8;

// Wraps `kernels`, which `backend` compiled from `graph`, so that the first
// call with each set of sizes leaves a dump in `folder`, which is made if
// needed. Every front end gets its contexts from the result, and a program that
// is not recorded has no wrapper to pay for.
//
// A recorded call waits for its stream, and fails if its dump cannot be
// written.
absl::StatusOr<std::unique_ptr<LoadedKernels>> RecordCalls(
    std::unique_ptr<LoadedKernels> kernels, const Backend& backend,
    const Graph& graph, const CompileOptions& options,
    const std::string& folder);

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_DUMP_RECORDER_H_
