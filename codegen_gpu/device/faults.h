// How a kernel reports that one of its checks has failed.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_FAULTS_H_
#define FERRITE_CODEGEN_GPU_DEVICE_FAULTS_H_

#include "ferrite/codegen_gpu/device/fault_log.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

FERRITE_INLINE void AssertIfAsked(const FaultLog& log,
                                  const char* description) {
  if (description != nullptr && log.asserts != 0) FailAssertion(description);
}

// Collects a thread's faults, so that its loops need not branch on them, and
// reports one when it ends.
//
// An assertion is a function call, and with any call in a kernel the assembler
// stops overlapping its wgmma instructions. Such a kernel goes without, and is
// followed by one that only calls AssertIfAsked.
template <bool kMayAssert>
class Faults {
 public:
  // A kernel has a Check for each of its own, by their numbers.
  FERRITE_INLINE explicit Faults(const Check* checks) : checks_(checks) {}

  FERRITE_INLINE ~Faults() {
    if (failed_ == kNone) return;
    const Check check = checks_[failed_];
    const bool is_first = SetIfNull(&check.log->description, check.description);
    if (kMayAssert && is_first) AssertIfAsked(*check.log, check.description);
  }

  template <typename Lanes>
  FERRITE_INLINE void Raise(U32 check, Lanes where) {
    failed_ = where.any() ? Smaller(failed_, check) : failed_;
  }

 private:
  static constexpr U32 kNone = ~0U;

  const Check* checks_;
  // The least number, as later checks may fail because of earlier ones.
  U32 failed_ = kNone;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_FAULTS_H_
