// Deals a horizontal fusion's tiles out to its members; see
// scheduler/plan/kernel.h.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_HORIZONTAL_FUSION_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_HORIZONTAL_FUSION_H_

#include <cstdint>

#include "ferrite/codegen_cpu/support/indices.h"

namespace ferrite::cpu {

// Takes the arguments of a kernel, and then each member in turn.
class MemberDealer {
 public:
  MemberDealer(int members, void* const* buffers, const int64_t* sizes,
               int64_t first_tile, int64_t end_tile, void* scratch,
               int64_t* lookup)
      : buffers_(buffers),
        ends_(sizes),
        sizes_(sizes + members),
        first_tile_(first_tile),
        end_tile_(end_tile),
        scratch_(scratch),
        lookup_(lookup) {}

  // For the next `count` members, which have so many of each.
  template <class Kernel>
  void Run(const Kernel& kernel, int count, int buffers, int sizes,
           int checks) {
    for (int member = 0; member < count; ++member) {
      const int64_t first = IndexMax(first_tile_, start_);
      const int64_t end = IndexMin(end_tile_, *ends_);
      if (first < end && fault_ == 0) {
        if (const int32_t fault = kernel(buffers_, sizes_, first - start_,
                                         end - start_, scratch_, lookup_))
          fault_ = earlier_checks_ + fault;
      }
      start_ = *ends_++;
      buffers_ += buffers;
      sizes_ += sizes;
      earlier_checks_ += checks;
    }
  }

  // What the kernel returns.
  int32_t fault() const { return fault_; }

 private:
  // Those of the next member.
  void* const* buffers_;
  const int64_t* ends_;
  const int64_t* sizes_;
  int64_t start_ = 0;
  int32_t earlier_checks_ = 0;

  const int64_t first_tile_, end_tile_;
  void* const scratch_;
  int64_t* const lookup_;
  int32_t fault_ = 0;
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_HORIZONTAL_FUSION_H_
