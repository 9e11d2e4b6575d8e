// Makes a dump's call again, and compares what it gives with a reference.
//
//   FERRITE_ASSIGN_OR_RETURN(Dump dump, LoadDump(path));
//   dump.options.device = Device::kCuda;
//   FERRITE_ASSIGN_OR_RETURN(Verdict verdict, Replay(dump));

#ifndef FERRITE_RUNTIME_DUMP_REPLAY_H_
#define FERRITE_RUNTIME_DUMP_REPLAY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/interpreter/agreement.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite {

// What a call gave, step by step and in the end.
struct Rerun {
  Plan plan;
  Trace trace;                  // only if asked for
  std::vector<Tensor> outputs;  // unless there is a fault
  std::string fault;            // the message of a bad index or divisor
};

enum class Tracing : uint8_t { kOff, kOn };

// Compiles the dump's graph with its options, and makes its call, which is not
// recorded again. If this machine lacks the instruction set that the options
// name, it takes its own best. `threads` is as FerriteCall::threads.
absl::StatusOr<Rerun> RerunDump(const Dump& dump, Tracing tracing,
                                int threads = 0);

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
  int threads = 0;
};

struct Verdict {
  enum class Kind : uint8_t {
    kAgrees,  // the same outputs, or a fault in both
    kOutputsDiffer,
    kUnexpectedFault,
    kMissedFault,
    kStoresNan,
  };

  Kind kind = Kind::kAgrees;
  // Such as "differs from the recorded call".
  std::string summary;
  // A line for each output that differs, with its worst element, and one on the
  // kernel that is to blame.
  std::vector<std::string> details;
};

// An error means that there was nothing to compare.
absl::StatusOr<Verdict> Replay(const Dump& dump,
                               const ReplayOptions& options = {});

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_REPLAY_H_
