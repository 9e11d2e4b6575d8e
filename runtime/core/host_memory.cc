#include "ferrite/runtime/core/host_memory.h"

#include <sys/mman.h>

#include "ferrite/runtime/core/failure.h"

namespace ferrite::core {
namespace {

constexpr int64_t kHugePageBytes = int64_t{2} << 20;

}  // namespace

FerriteStatus HostMemory::Grow(int64_t bytes, FerriteError* error) {
  data_.reset();
  capacity_ = 0;
  // Huge pages spare strided kernels most of their TLB misses.
  const bool huge = bytes >= 2 * kHugePageBytes;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? kHugePageBytes : FERRITE_WORKSPACE_ALIGNMENT,
                     bytes) != 0) {
    return Failure(FERRITE_RESOURCE_EXHAUSTED, error)
           << "cannot allocate " << bytes << " bytes of host memory";
  }
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
  data_.reset(static_cast<std::byte*>(data));
  capacity_ = bytes;
  return FERRITE_OK;
}

}  // namespace ferrite::core
