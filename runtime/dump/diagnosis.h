// Narrows a problem to one kernel, given what each kernel of a call stored.
//
// In all of these, `plan` is that of the dump's graph, and `trace` comes from
// running it on the dump's inputs. They look at that one run of a segment.

#ifndef FERRITE_RUNTIME_DUMP_DIAGNOSIS_H_
#define FERRITE_RUNTIME_DUMP_DIAGNOSIS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "ferrite/ir/interpreter/agreement.h"
#include "ferrite/runtime/dump/dump.h"
#include "ferrite/runtime/prepared_call.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

struct Finding {
  int step = 0;
  std::string description;  // one line, which names the kernel
};

// One kernel's operations, with the tensors that it read in this call as their
// inputs. The result has no outputs, so the interpreter is its reference.
absl::StatusOr<Dump> CutKernel(const Dump& dump, const Plan& plan,
                               const Trace& trace, int step);

// The first kernel that faults, or whose results are not the interpreter's.
// Each is judged on the tensors that it really read, so it is not blamed for
// magnifying the rounding errors of those before it.
absl::StatusOr<std::optional<Finding>> FindWrongKernel(
    const Dump& dump, const Plan& plan, const Trace& trace,
    const ToleranceOverrides& tolerance = {});

// The first kernel to store a NaN, or with `or_infinity` anything not finite.
absl::StatusOr<std::optional<Finding>> FindNan(const Dump& dump,
                                               const Plan& plan,
                                               const Trace& trace,
                                               bool or_infinity = false);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_DUMP_DIAGNOSIS_H_
