// A block of host memory that is aligned for any buffer.

#ifndef FERRITE_RUNTIME_CORE_HOST_MEMORY_H_
#define FERRITE_RUNTIME_CORE_HOST_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "ferrite/runtime/core/abi.h"

namespace ferrite::core {

class HostMemory {
 public:
  // Makes the block at least `bytes` long. If it must grow, it moves and loses
  // its contents.
  FerriteStatus Reserve(int64_t bytes, FerriteError* error) {
    return bytes <= capacity_ ? FERRITE_OK : Grow(bytes, error);
  }

  // A multiple of FERRITE_WORKSPACE_ALIGNMENT.
  std::byte* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };

  FerriteStatus Grow(int64_t bytes, FerriteError* error);

  std::unique_ptr<std::byte, Free> data_;
  int64_t capacity_ = 0;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_HOST_MEMORY_H_
