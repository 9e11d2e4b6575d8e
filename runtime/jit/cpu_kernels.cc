#include "ferrite/runtime/jit/cpu_kernels.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/prebuilt/kernel.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/cpu_context.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/cpu_compiler.h"
#include "ferrite/runtime/jit/kernel_table.h"
#include "ferrite/runtime/tier.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {
namespace {

static_assert(FERRITE_WORKSPACE_ALIGNMENT % cpu::kScratchAlignment == 0);

class CpuKernels : public LoadedKernels {
 public:
  // Kernels that `table` lacks are prebuilt. It is null without a compiler.
  CpuKernels(const Plan& plan, cpu::Isa isa, std::shared_ptr<KernelTable> table,
             bool were_cached)
      : table_(std::move(table)),
        prebuilt_(plan.kernels.size()),
        were_cached_(were_cached) {
    for (int i = 0; i < std::ssize(prebuilt_); ++i) {
      if (Compiled(i) == nullptr)
        prebuilt_[i] = cpu::prebuilt::Interpret(plan.kernels[i], isa);
      // Its function is chosen at each call.
      kernels_.push_back(
          {.scratch_bytes = std::max(prebuilt_[i].scratch_bytes,
                                     table_ ? table_->scratch_bytes(i) : 0)});
    }
  }
  CpuKernels(const CpuKernels&) = delete;
  CpuKernels& operator=(const CpuKernels&) = delete;
  ~CpuKernels() override {
    if (table_) table_->Abandon();
  }

  bool were_cached() const override { return were_cached_; }

  int CountPrebuilt() const override {
    return table_ ? table_->CountMissing() : prebuilt_.size();
  }

  absl::StatusOr<std::unique_ptr<core::Context>> NewContext(
      const core::Program& program) const override {
    FERRITE_ASSIGN_OR_RETURN(const int threads, DefaultThreads());
    return std::make_unique<Context>(*this, program, threads);
  }

 private:
  // Both kinds of kernel give the same bits, so one may take over at any tile.
  class Context : public core::CpuContext {
   public:
    Context(const CpuKernels& owner, const core::Program& program, int threads)
        : CpuContext(program, owner.kernels_, threads), owner_(owner) {}

   private:
    FerriteStatus RunKernel(const core::Launch& launch, int workers,
                            const FerriteCall& call,
                            FerriteError* error) override {
      if (!owner_.table_ || owner_.Compiled(launch.kernel) != nullptr)
        return CpuContext::RunKernel(launch, workers, call, error);
      using Clock = std::chrono::steady_clock;
      const Clock::time_point start = Clock::now();
      const FerriteStatus status =
          CpuContext::RunKernel(launch, workers, call, error);
      owner_.table_->Charge(launch.kernel, (Clock::now() - start) * workers);
      return status;
    }

    int32_t RunTiles(int kernel, void* const* buffers, const int64_t* sizes,
                     int64_t first_tile, int64_t end_tile, void* scratch,
                     int64_t* lookup) const override {
      const auto call = [&](const auto& function) {
        return function(buffers, sizes, first_tile, end_tile, scratch, lookup);
      };
      cpu::KernelFunction* const compiled = owner_.Compiled(kernel);
      return compiled != nullptr ? call(compiled)
                                 : call(owner_.prebuilt_[kernel].function);
    }

    const CpuKernels& owner_;
  };

  cpu::KernelFunction* Compiled(int kernel) const {
    return table_ ? (*table_)[kernel] : nullptr;
  }

  const std::shared_ptr<KernelTable> table_;
  std::vector<cpu::prebuilt::PrebuiltKernel> prebuilt_;
  std::vector<core::CpuKernel> kernels_;
  const bool were_cached_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedKernels>> LoadCpuKernels(
    const Plan& plan, const CompileOptions& options, cpu::Isa isa) {
  FERRITE_ASSIGN_OR_RETURN(const Tier tier, ResolveTier(options.tier));
  FERRITE_ASSIGN_OR_RETURN(const int threads, DefaultThreads());
  std::shared_ptr<KernelTable> table;
  if (tier != Tier::kPrebuilt) {
    absl::StatusOr<CpuCompiler> compiler =
        CpuCompiler::Find(options, isa, plan.target);
    if (compiler.ok()) {
      table = std::make_shared<KernelTable>(plan, *std::move(compiler));
    } else if (tier == Tier::kCompiled ||
               !absl::IsUnavailable(compiler.status())) {
      return compiler.status();
    }
  }
  const bool were_cached = table && table->CountMissing() == 0;
  if (tier == Tier::kCompiled)
    FERRITE_RETURN_IF_ERROR(table->CompileAll(threads));
  return std::make_unique<CpuKernels>(plan, isa, std::move(table), were_cached);
}

}  // namespace ferrite::jit
