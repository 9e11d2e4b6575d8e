#include "ferrite/runtime/core/cpu_context.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>
#include <mutex>

#include "ferrite/runtime/core/failure.h"

namespace ferrite::core {
namespace {

// The least Launch::work that repays handing it to another thread: a
// microsecond or two.
constexpr int64_t kWorkPerThread = 64 << 10;

// The Launch::work between two looks at an interrupt: 1 to 30 milliseconds.
constexpr int64_t kWorkPerPoll = 256 << 20;

constexpr int kMaxThreads = 1024;

// The fault of the earliest tile, which does not depend on the threads.
class FirstFault {
 public:
  using Lookup = std::array<int64_t, 2>;  // an index and its extent
  static constexpr Lookup kNoLookup = {0, -1};

  void Add(int64_t tile, int32_t check, Lookup lookup) {
    const std::scoped_lock lock(mutex_);
    if (tile > tile_) return;
    tile_ = tile;
    check_ = check;
    lookup_ = lookup;
  }

  FerriteStatus Report(std::span<const char* const> checks,
                       FerriteError* error) const {
    if (check_ < 0) return FERRITE_OK;
    Failure failure(FERRITE_OUT_OF_RANGE, error);
    failure << checks[check_];
    if (lookup_ != kNoLookup)
      failure << ": the index is " << lookup_[0] << " and the extent "
              << lookup_[1];
    return failure;
  }

 private:
  std::mutex mutex_;
  int64_t tile_ = std::numeric_limits<int64_t>::max();
  int32_t check_ = -1;
  Lookup lookup_ = kNoLookup;
};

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

FerriteStatus CpuContext::Copy(void* to, void* from, int64_t bytes,
                               const FerriteCall&, FerriteError*) {
  std::memcpy(to, from, bytes);
  return FERRITE_OK;
}

FerriteStatus CpuContext::Allocate(int64_t bytes, std::shared_ptr<void>* memory,
                                   FerriteError* error) {
  const auto block = std::make_shared<HostMemory>();
  FERRITE_TRY(block->Reserve(bytes, error));
  *memory = {block, block->data()};
  return FERRITE_OK;
}

FerriteStatus CpuContext::RunLaunches(const FerriteCall& call,
                                      std::span<const Launch> launches,
                                      FerriteError* error) {
  if (call.threads < 0) {
    return Failure(FERRITE_INVALID_ARGUMENT, error)
           << "the number of threads is negative: " << call.threads;
  }
  const int64_t threads =
      std::min(call.threads > 0 ? call.threads : default_threads_, kMaxThreads);
  int64_t unpolled_work = 0;
  for (const Launch& launch : launches) {
    if (launch.kind == Launch::Kind::kCall) {
      FERRITE_TRY(CallFunction(launch, call, error));
      continue;
    }
    const int64_t tiles = table()[launch.tiles];
    if (tiles <= 0) continue;
    const int64_t workers = std::clamp<int64_t>(
        table()[launch.work] / kWorkPerThread, 1, std::min(threads, tiles));
    FERRITE_TRY(scratch_.Reserve(workers * scratch_stride_, error));
    FERRITE_TRY(RunKernel(launch, workers, call, error));
    unpolled_work += std::min(table()[launch.work], kWorkPerPoll);
    if (unpolled_work < kWorkPerPoll) continue;
    FERRITE_TRY(CheckInterrupt(call, error));
    unpolled_work = 0;
  }
  return FERRITE_OK;
}

FerriteStatus CpuContext::RunKernel(const Launch& launch, int workers,
                                    const FerriteCall& call,
                                    FerriteError* error) {
  void* const* buffers = Gather(launch).data();
  const int64_t* sizes = table().List(launch.sizes, launch.size_count).data();
  const int64_t tiles = table()[launch.tiles];
  // A long kernel runs in pieces, and skips the rest after an interrupt.
  const int64_t polls =
      call.interrupt == nullptr ? 0 : table()[launch.work] / kWorkPerPoll;
  const int64_t piece =
      polls == 0 ? tiles : std::max<int64_t>(tiles / polls, 1);

  FirstFault fault;
  const auto run = [&](int32_t worker, int64_t first, int64_t end) {
    void* scratch = scratch_.data() + worker * scratch_stride_;
    for (; first < end &&
           (polls == 0 || CheckInterrupt(call, nullptr) == FERRITE_OK);
         first += piece) {
      FirstFault::Lookup lookup = FirstFault::kNoLookup;
      if (const int32_t failed =
              RunTiles(launch.kernel, buffers, sizes, first,
                       std::min(first + piece, end), scratch, lookup.data()))
        fault.Add(first, launch.first_check + failed - 1, lookup);
    }
  };
  if (workers == 1) {
    run(0, 0, tiles);
  } else {
    dealer_.Reset(tiles, workers);
    RunOnPool(call.pool != nullptr ? *call.pool : own_pool_, workers,
              [&](int32_t worker) {
                dealer_.Deal(worker, [&](int64_t first, int64_t end) {
                  run(worker, first, end);
                });
              });
  }
  return fault.Report(checks(), error);
}

}  // namespace ferrite::core
