// Early returns for functions that report failure with absl::Status.

#ifndef FERRITE_IR_STATUS_MACROS_H_
#define FERRITE_IR_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

// Returns the status from the enclosing function unless it is OK.
#define FERRITE_RETURN_IF_ERROR(...)                                         \
  do {                                                                       \
    if (absl::Status ferrite_status = (__VA_ARGS__); !ferrite_status.ok()) { \
      return ferrite_status;                                                 \
    }                                                                        \
  } while (false)

// Moves the value of an absl::StatusOr into `target`, which may be a
// declaration, or returns its error from the enclosing function.
#define FERRITE_ASSIGN_OR_RETURN(target, ...)                              \
  FERRITE_INTERNAL_ASSIGN(FERRITE_INTERNAL_NAME(ferrite_result, __LINE__), \
                          target, __VA_ARGS__)

#define FERRITE_INTERNAL_ASSIGN(result, target, ...)   \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)  // NOLINT(bugprone-macro-parentheses)
#define FERRITE_INTERNAL_NAME(a, b) FERRITE_INTERNAL_PASTE(a, b)
#define FERRITE_INTERNAL_PASTE(a, b) a##b

#endif  // FERRITE_IR_STATUS_MACROS_H_
