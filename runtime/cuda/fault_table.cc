#include "ferrite/runtime/cuda/fault_table.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>

#include "ferrite/runtime/core/failure.h"

namespace ferrite::cuda {

using device::Check;
using device::FaultLog;

FerriteStatus FaultTable::Initialize(const Gpu& gpu,
                                     std::span<const char* const> descriptions,
                                     FerriteError* error) {
  int64_t bytes = sizeof(FaultLog) + descriptions.size() * sizeof(Check);
  for (const char* description : descriptions)
    bytes += std::strlen(description) + 1;
  FERRITE_TRY(gpu.AllocateMapped(bytes, &memory_, error));
  gpu_ = &gpu;
  log_ = new (memory_.get()) FaultLog{};
  checks_ = new (log_ + 1) Check[descriptions.size()];
  Check* check = checks_;
  auto* text = reinterpret_cast<char*>(checks_ + descriptions.size());
  for (const char* description : descriptions) {
    *check++ = {log_, text};
    text = std::copy_n(description, std::strlen(description) + 1, text);
  }
  return FERRITE_OK;
}

void FaultTable::SetAsserts(bool asserts) {
  std::atomic_ref(log_->asserts).store(asserts, std::memory_order_relaxed);
}

FerriteStatus FaultTable::Take(FerriteError* error) {
  const std::atomic_ref description(log_->description);
  // Clearing a clear log could erase a fault that a kernel is just writing.
  if (description.load(std::memory_order_relaxed) == nullptr) return FERRITE_OK;
  // A kernel that is still running would report the same fault again. After an
  // assertion this fails, and the fault says better why.
  gpu_->SynchronizeAllStreams(nullptr);
  return core::Failure(FERRITE_OUT_OF_RANGE, error)
         << description.exchange(nullptr);
}

}  // namespace ferrite::cuda
