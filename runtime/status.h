// Between the C status codes of the core and absl::Status.

#ifndef FERRITE_RUNTIME_STATUS_H_
#define FERRITE_RUNTIME_STATUS_H_

#include "absl/status/status.h"
#include "ferrite/runtime/core/abi.h"

namespace ferrite {

// Calls a function of the core, which takes a FerriteError* last.
//
//   return CallCore([&](FerriteError* error) { return gpu.Open(0, error); });
template <typename Function>
absl::Status CallCore(Function function) {
  FerriteError error;
  const FerriteStatus status = function(&error);
  if (status == FERRITE_OK) return absl::OkStatus();
  return absl::Status(static_cast<absl::StatusCode>(status), error.message);
}

// The other way: a code that the C API lacks becomes the nearest that it has.
FerriteStatus ToCStatus(const absl::Status& status, FerriteError* error);

}  // namespace ferrite

#endif  // FERRITE_RUNTIME_STATUS_H_
