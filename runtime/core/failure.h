// Reports errors through C types, without allocating.
//
//   return Failure(FERRITE_INVALID_ARGUMENT, error) << "bad rank " << rank;

#ifndef FERRITE_RUNTIME_CORE_FAILURE_H_
#define FERRITE_RUNTIME_CORE_FAILURE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ferrite/runtime/core/abi.h"

// Returns the FerriteStatus from the enclosing function unless it is OK.
#define FERRITE_TRY(...)                                  \
  do {                                                    \
    if (const FerriteStatus ferrite_code = (__VA_ARGS__); \
        ferrite_code != FERRITE_OK) [[unlikely]] {        \
      return ferrite_code;                                \
    }                                                     \
  } while (false)

namespace ferrite::core {

// A message that is too long is cut short.
class Failure {
 public:
  // `error` may be null.
  [[gnu::cold]] Failure(FerriteStatus status, FerriteError* error);

  Failure& operator<<(std::string_view text);
  Failure& operator<<(std::integral auto number) { return Append(number); }
  Failure& operator<<(std::span<const int64_t> list);  // [2, 3]
  Failure& operator<<(DLDataType dtype);               // f32
  Failure& operator<<(DLDevice device);                // cuda:0

  operator FerriteStatus() const { return status_; }  // NOLINT(*-explicit-*)

 private:
  Failure& Append(int64_t number);

  FerriteStatus status_;
  FerriteError* error_;
  size_t length_ = 0;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_FAILURE_H_
