// The error for a mistake in a graph.

#ifndef FERRITE_IR_INVALID_H_
#define FERRITE_IR_INVALID_H_

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace ferrite {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

}  // namespace ferrite

#endif  // FERRITE_IR_INVALID_H_
