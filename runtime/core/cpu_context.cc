#include "ferrite/runtime/core/cpu_context.h"

#include <algorithm>
#include <atomic>

#include "ferrite/runtime/core/failure.h"

namespace ferrite::core {
namespace {

// The least Launch::work that repays handing it to another thread: a
// microsecond or two.
constexpr int64_t kWorkPerThread = 64 << 10;

constexpr int kMaxThreads = 1024;

}  // namespace

CpuContext::CpuContext(const Program& program,
                       std::span<const CpuKernel> kernels, int default_threads)
    : Context(program), kernels_(kernels), default_threads_(default_threads) {
  constexpr int64_t kUnit = FERRITE_WORKSPACE_ALIGNMENT;
  for (const CpuKernel& kernel : kernels) {
    scratch_stride_ = std::max(
        scratch_stride_, (kernel.scratch_bytes + kUnit - 1) / kUnit * kUnit);
  }
  // So that not even a first call allocates, if it lends a workspace and
  // threads. A failure here comes up again in Execute, which reports it.
  static_cast<void>(scratch_.Reserve(
      std::min(default_threads, kMaxThreads) * scratch_stride_, nullptr));
}

FerriteStatus CpuContext::OwnWorkspace(const FerriteCall&, int64_t bytes,
                                       void** workspace, FerriteError* error) {
  FERRITE_TRY(workspace_.Reserve(bytes, error));
  *workspace = workspace_.data();
  return FERRITE_OK;
}

FerriteStatus CpuContext::Execute(const FerriteCall& call,
                                  std::span<const Launch> launches,
                                  FerriteError* error) {
  if (call.threads < 0) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "the number of threads is negative: " << call.threads;
  }
  const int64_t threads =
      std::min(call.threads > 0 ? call.threads : default_threads_, kMaxThreads);
  const FerriteThreadPool& pool = call.pool != nullptr ? *call.pool : own_pool_;
  for (const Launch& launch : launches) {
    if (launch.is_call) {
      FERRITE_TRY(CallFunction(launch, call, error));
      continue;
    }
    const int64_t tiles = table()[launch.tiles];
    if (tiles <= 0) continue;
    const int64_t workers = std::clamp<int64_t>(
        table()[launch.work] / kWorkPerThread, 1, std::min(threads, tiles));
    FERRITE_TRY(scratch_.Reserve(workers * scratch_stride_, error));
    FERRITE_TRY(FaultStatus(RunKernel(launch, workers, pool), error));
  }
  return FERRITE_OK;
}

uint32_t CpuContext::RunKernel(const Launch& launch, int workers,
                               const FerriteThreadPool& pool) {
  const auto function = kernels_[launch.kernel].function;
  void* const* buffers = Gather(launch).data();
  const int64_t* sizes = table().List(launch.sizes, launch.size_count).data();
  const int64_t tiles = table()[launch.tiles];
  if (workers == 1) return function(buffers, sizes, 0, tiles, scratch_.data());

  std::atomic<uint32_t> faults = 0;
  dealer_.Reset(tiles, workers);
  RunOnPool(pool, workers, [&](int32_t worker) {
    void* scratch = scratch_.data() + worker * scratch_stride_;
    dealer_.Deal(worker, [&](int64_t first, int64_t end) {
      if (uint32_t bits = function(buffers, sizes, first, end, scratch)) {
        faults.fetch_or(bits, std::memory_order_relaxed);
      }
    });
  });
  return faults.load(std::memory_order_relaxed);
}

}  // namespace ferrite::core
