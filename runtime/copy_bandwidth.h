// The speed of a plain copy, against which kernels are judged.

#ifndef FERRITE_RUNTIME_COPY_BANDWIDTH_H_
#define FERRITE_RUNTIME_COPY_BANDWIDTH_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "ferrite/runtime/compile_options.h"

namespace ferrite {

// The bytes read plus the bytes written in a second by the fastest of a few
// plain copies on the device that `options` names. Each copy moves `bytes` in
// all, half in and half out; `threads` is as FerriteCall::threads.
absl::StatusOr<double> MeasureCopyBandwidth(const CompileOptions& options,
                                            int64_t bytes, int threads = 0);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_COPY_BANDWIDTH_H_
