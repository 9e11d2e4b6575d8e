// A library's constants, which are linked into it or lie in a file of their
// own.

#ifndef FERRITE_RUNTIME_AOT_WEIGHTS_H_
#define FERRITE_RUNTIME_AOT_WEIGHTS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "ferrite/runtime/core/abi.h"

namespace ferrite::aot {

struct Weights {
  // A file starts with its stamp, in this many bytes.
  static constexpr int64_t kStampBytes = 256;

  const unsigned char* linked = nullptr;  // null if they are in a file
  int64_t bytes = 0;
  // Where to look for the file, from the working directory, if one of that name
  // does not lie beside the executable.
  const char* path = "";
  std::string_view stamp;  // which names the contents
  // For each input, the position of its initial value, or -1.
  std::span<const int64_t> initial_values;
};

// Finds the bytes, and maps their file. `path` is the caller's, or empty.
FerriteStatus OpenWeights(const Weights& weights, std::string_view path,
                          std::shared_ptr<const unsigned char>* bytes,
                          FerriteError* error);

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_WEIGHTS_H_
