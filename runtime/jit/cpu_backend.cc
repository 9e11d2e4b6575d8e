
#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/core/host_memory.h"
#include "ferrite/runtime/core/thread_pool.h"
#include "ferrite/runtime/core/tile_dealer.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/cpu_kernels.h"
#include "ferrite/runtime/jit/host_target.h"
#include "ferrite/runtime/status.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::jit {
namespace {

class CpuBackend : public Backend {
 public:
  CpuBackend(CompileOptions options, cpu::Isa isa)
      : options_(std::move(options)), isa_(isa) {}

  DLDevice device() const override { return {kDLCPU, 0}; }
  Target target() const override { return HostTarget(cpu::VectorBytes(isa_)); }

  absl::StatusOr<std::unique_ptr<LoadedKernels>> Compile(
      const Plan& plan) const override {
    return LoadCpuKernels(plan, options_, isa_);
  }

  absl::StatusOr<Memory> Allocate(int64_t bytes) const override {
    const auto block = std::make_shared<core::HostMemory>();
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      return block->Reserve(std::max<int64_t>(bytes, 1), error);
    }));
    return Memory(block, block->data());
  }

  absl::Status Upload(void* to, const void* from,
                      int64_t bytes) const override {
    if (bytes > 0) std::memcpy(to, from, bytes);
    return absl::OkStatus();
  }

  absl::Status Download(void* to, void* from, int64_t bytes) const override {
    return Upload(to, from, bytes);
  }

  absl::Status Copy(void* to, void* from, int64_t bytes,
                    int threads) const override {
    if (threads <= 0) {
      FERRITE_ASSIGN_OR_RETURN(threads, DefaultThreads());
    }
    // One piece for each thread: the C library picks its method by the length.
    const int64_t piece = (bytes + threads - 1) / threads;
    core::TileDealer dealer;
    dealer.Reset(threads, threads);
    core::RunOnPool(copy_pool_, threads, [&](int32_t worker) {
      dealer.Deal(worker, [&](int64_t first, int64_t end) {
        const int64_t begin = std::min(first * piece, bytes);
        std::memcpy(static_cast<char*>(to) + begin,
                    static_cast<char*>(from) + begin,
                    std::min(end * piece, bytes) - begin);
      });
    });
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<double>> Time(
      int count, absl::FunctionRef<absl::Status(int)> work) const override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds(count);
    for (int i = 0; i < count; ++i) {
      const Clock::time_point start = Clock::now();
      FERRITE_RETURN_IF_ERROR(work(i));
      seconds[i] = std::chrono::duration<double>(Clock::now() - start).count();
    }
    return seconds;
  }

 private:
  CompileOptions options_;
  cpu::Isa isa_;
  mutable core::ThreadPool copy_pool_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> OpenCpu(
    const CompileOptions& options) {
  const cpu::Isa isa = options.isa.value_or(cpu::BestHostIsa());
  if (!cpu::HostSupports(isa)) {
    return absl::UnavailableError(
        absl::StrCat("this CPU lacks the instruction set ", cpu::Name(isa)));
  }
  return std::make_unique<CpuBackend>(options, isa);
}

}  // namespace ferrite::jit
