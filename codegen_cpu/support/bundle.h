// Deals a bundle's tiles out to its members; see scheduler/bundles.h.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_BUNDLE_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_BUNDLE_H_

#include <cstdint>

#include "ferrite/codegen_cpu/support/indices.h"

namespace ferrite::cpu {

// Takes the arguments of a kernel, and then each member in turn.
class Bundle {
 public:
  using Kernel = uint32_t(void* const*, const int64_t*, int64_t, int64_t,
                          void*);

  Bundle(int members, void* const* buffers, const int64_t* sizes,
         int64_t first_tile, int64_t end_tile, void* scratch)
      : buffers_(buffers),
        ends_(sizes),
        sizes_(sizes + members),
        first_tile_(first_tile),
        end_tile_(end_tile),
        scratch_(scratch) {}

  // For the next `count` members, which have so many buffers and sizes each.
  void Run(Kernel* kernel, int count, int buffers, int sizes) {
    for (int member = 0; member < count; ++member) {
      const int64_t first = IndexMax(first_tile_, start_);
      const int64_t end = IndexMin(end_tile_, *ends_);
      if (first < end)
        faults_ |=
            kernel(buffers_, sizes_, first - start_, end - start_, scratch_);
      start_ = *ends_++;
      buffers_ += buffers;
      sizes_ += sizes;
    }
  }

  uint32_t faults() const { return faults_; }

 private:
  // Those of the next member.
  void* const* buffers_;
  const int64_t* ends_;
  const int64_t* sizes_;
  int64_t start_ = 0;

  const int64_t first_tile_, end_tile_;
  void* const scratch_;
  uint32_t faults_ = 0;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_BUNDLE_H_
