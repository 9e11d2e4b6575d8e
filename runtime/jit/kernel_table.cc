#include "ferrite/runtime/jit/kernel_table.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/interrupt.h"
#include "ferrite/runtime/jit/background.h"
#include "ferrite/runtime/jit/cpu_compiler.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {
namespace {

// A compiler takes a second or more, which a program that is called once or
// twice would not win back.
constexpr int64_t kHotProgramNanoseconds = 250'000'000;
// Kernels that take less wait for a later round.
constexpr int64_t kHotKernelNanoseconds = 1'000'000;

}  // namespace

KernelTable::KernelTable(const Plan& plan, CpuCompiler compiler)
    : compiler_(std::move(compiler)), entries_(plan.kernels.size()) {
  for (int i = 0; i < std::ssize(entries_); ++i)
    entries_[i].source = cpu::GenerateKernel(plan, i);
  const std::vector<Entry*> all = FindMissing(0);
  Install(all, compiler_.FindCached(SourcesOf(all)));
}

int KernelTable::CountMissing() const {
  return std::ranges::count_if(
      entries_, [](const Entry& entry) { return entry.function == nullptr; });
}

absl::Status KernelTable::CompileAll(int processes) {
  const std::vector<Entry*> missing = FindMissing(0);
  FERRITE_ASSIGN_OR_RETURN(std::vector<CompiledKernel> kernels,
                           compiler_.Compile(SourcesOf(missing), processes));
  Install(missing, std::move(kernels));
  return absl::OkStatus();
}

void KernelTable::Charge(int kernel, std::chrono::nanoseconds time) {
  entries_[kernel].nanoseconds += time.count();
  recent_nanoseconds_ += time.count();
  if (recent_nanoseconds_ < kHotProgramNanoseconds || is_closed_) return;
  recent_nanoseconds_ = 0;
  RunInBackground([weak = weak_from_this()](const Interrupt& interrupt) {
    if (const auto table = weak.lock()) table->CompileHot(interrupt);
  });
}

std::vector<KernelTable::Entry*> KernelTable::FindMissing(int64_t least) {
  std::vector<Entry*> missing;
  for (Entry& entry : entries_) {
    if (entry.function == nullptr && entry.nanoseconds >= least)
      missing.push_back(&entry);
  }
  return missing;
}

std::vector<const cpu::KernelSource*> KernelTable::SourcesOf(
    const std::vector<Entry*>& entries) {
  std::vector<const cpu::KernelSource*> sources;
  for (const Entry* entry : entries) sources.push_back(&entry->source);
  return sources;
}

void KernelTable::Install(const std::vector<Entry*>& entries,
                          std::vector<CompiledKernel> kernels) {
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i]->library = std::move(kernels[i].library);
    entries[i]->function.store(kernels[i].function, std::memory_order_release);
  }
}

// A compiler that has failed once is not tried again.
void KernelTable::CompileHot(const Interrupt& interrupt) {
  if (is_closed_) return;
  const CpuCompiler compiler = compiler_.Unattended(
      {[&] { return is_closed_ || interrupt.is_requested(); }});
  // Another program or process may have compiled some by now.
  std::vector<Entry*> hot = FindMissing(kHotKernelNanoseconds);
  Install(hot, compiler.FindCached(SourcesOf(hot)));
  hot = FindMissing(kHotKernelNanoseconds);
  absl::StatusOr<std::vector<CompiledKernel>> kernels =
      compiler.Compile(SourcesOf(hot), /*processes=*/1);
  if (kernels.ok()) {
    Install(hot, *std::move(kernels));
  } else if (!absl::IsCancelled(kernels.status())) {
    is_closed_ = true;
  }
}

}  // namespace ferrite::jit
