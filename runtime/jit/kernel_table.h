// The compiled kernels of one program. Its calls read the table while the
// background thread fills it.

#ifndef FERRITE_RUNTIME_JIT_KERNEL_TABLE_H_
#define FERRITE_RUNTIME_JIT_KERNEL_TABLE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/runtime/interrupt.h"
#include "ferrite/runtime/jit/cpu_compiler.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {

class KernelTable : public std::enable_shared_from_this<KernelTable> {
 public:
  // It starts with what the cache has. It does not keep `plan`.
  KernelTable(const Plan& plan, CpuCompiler compiler);

  // Null until that kernel is compiled.
  cpu::KernelFunction* operator[](int kernel) const {
    return entries_[kernel].function.load(std::memory_order_acquire);
  }
  int64_t scratch_bytes(int kernel) const {
    return entries_[kernel].source.entry_point.scratch_bytes;
  }
  int CountMissing() const;

  // For a table that is not shared yet.
  absl::Status CompileAll(int processes);

  // Counts the processor time that a prebuilt kernel has taken, and has the hot
  // ones compiled once enough has gone by.
  void Charge(int kernel, std::chrono::nanoseconds time);

  // Stops what is being compiled for it.
  void Abandon() { is_closed_ = true; }

 private:
  struct Entry {
    cpu::KernelSource source;
    std::atomic<cpu::KernelFunction*> function = nullptr;
    std::shared_ptr<void> library;
    std::atomic<int64_t> nanoseconds = 0;
  };

  // Those without a function that have been charged at least `least`.
  std::vector<Entry*> FindMissing(int64_t least);
  static std::vector<const cpu::KernelSource*> SourcesOf(
      const std::vector<Entry*>& entries);
  static void Install(const std::vector<Entry*>& entries,
                      std::vector<CompiledKernel> kernels);
  void CompileHot(const Interrupt& interrupt);

  const CpuCompiler compiler_;
  std::vector<Entry> entries_;
  // Since the last request for a compilation.
  std::atomic<int64_t> recent_nanoseconds_ = 0;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace ferrite::jit

#endif  // FERRITE_RUNTIME_JIT_KERNEL_TABLE_H_
