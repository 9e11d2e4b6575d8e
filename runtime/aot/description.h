// What a compiled library says about itself, so that one benchmark or test can
// serve any library.

#ifndef FERRITE_RUNTIME_AOT_DESCRIPTION_H_
#define FERRITE_RUNTIME_AOT_DESCRIPTION_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "ferrite/runtime/aot/library.h"

namespace ferrite::aot {

struct Description {
  struct Variant {
    std::string_view name;
    int kernels = 0;  // how many a call launches at the tuned sizes
  };

  DLDeviceType device = kDLCPU;
  // From best to worst, whether or not this machine runs them.
  std::span<const Variant> variants;
  // In the order of FerriteCall::sizes.
  std::span<const int64_t> tuned_sizes;
  // Constructs the generated class, which adds no state to its base.
  Library (*load)(const LoadOptions& options) = nullptr;
};

}  // namespace ferrite::aot

#endif  // FERRITE_RUNTIME_AOT_DESCRIPTION_H_
