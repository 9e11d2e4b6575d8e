// Makes a dump's call again, and compares what it gives with a reference.
//
//   FERRITE_ASSIGN_OR_RETURN(Dump dump, LoadDump(path));
//   dump.options.device = Device::kCuda;
//   FERRITE_ASSIGN_OR_RETURN(Verdict verdict, Replay(dump));

#ifndef FERRITE_RUNTIME_DUMP_REPLAY_H_
#define FERRITE_RUNTIME_DUMP_REPLAY_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "ferrite/ir/interpreter/agreement.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/dump/verdict.h"

namespace ferrite {

enum class NanCheck : uint8_t { kOff, kNan, kNanAndInfinity };

struct ReplayOptions {
  // The reference is the recorded outcome if the dump has one and this is
  // false.
  bool against_interpreter = false;
  ToleranceOverrides tolerance;
  // Also fails if any kernel stores such an element.
  NanCheck nan_check = NanCheck::kOff;
  // Whether to look for the kernel behind a difference, which takes a second
  // run and the interpreter.
  bool find_kernel = true;
  int threads = 0;  // as FerriteCall::threads
  // Those that the graph calls. The interpreter cannot call them, so such a
  // graph needs a recorded outcome.
  std::span<const FerriteFunction> functions;
};

// An error means that there was nothing to compare.
absl::StatusOr<Verdict> Replay(const Dump& dump,
                               const ReplayOptions& options = {});

// One kernel's operations as a dump of their own, whose inputs are the tensors
// that the kernel reads in this call. Kernels are numbered as Plan::steps are.
// Only earlier ones run, so one that crashes can be cut out too. Of `options`,
// only the threads and functions count.
absl::StatusOr<Dump> CutKernel(const Dump& dump, int step,
                               const ReplayOptions& options = {});

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_REPLAY_H_
