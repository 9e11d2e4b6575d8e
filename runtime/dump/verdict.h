// Judges what a dump's call gave, however it was compiled and run.

#ifndef FERRITE_RUNTIME_DUMP_VERDICT_H_
#define FERRITE_RUNTIME_DUMP_VERDICT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/interpreter/agreement.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/runtime/dump/dump.h"

namespace ferrite {

struct Verdict {
  enum class Kind : uint8_t {
    kAgrees,  // the same outputs, or a fault in both
    kOutputsDiffer,
    kUnexpectedFault,
    kMissedFault,
    kStoresNan,
    kCrashes,  // only from ReplayInChild (child.h)
  };

  Kind kind = Kind::kAgrees;
  // Such as "differs from the recorded call".
  std::string summary;
  // A line for each output that differs, with its worst element, and one on the
  // kernel that is to blame.
  std::vector<std::string> details;
};

// The call gave `outputs`, or else met the bad index or divisor that `fault`
// describes. The reference is the recorded outcome, or the interpreter if there
// is none or `against_interpreter` is true.
absl::StatusOr<Verdict> Judge(const Dump& dump, std::span<const Tensor> outputs,
                              std::string_view fault, bool against_interpreter,
                              const ToleranceOverrides& tolerance = {});

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_VERDICT_H_
