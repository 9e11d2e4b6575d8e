#include "ferrite/runtime/cuda/cuda_context.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <thread>
#include <utility>

#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/cuda/api.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/cuda/graph_cache.h"

namespace ferrite::cuda {

namespace {

// A graph is launched about as quickly as this many kernels.
constexpr int kMinGraphKernels = 3;
// The Launch::work that keeps a GPU busy for a few launches.
constexpr int64_t kWorkPerLaunch = int64_t{64} << 20;
// A graph also shortens the gaps between so many kernels enough to matter.
constexpr int kManyKernels = 64;
// Recording a graph costs as much as many calls, so it waits for a habit.
constexpr int kCallsBeforeGraph = 4;

}  // namespace

CudaContext::CudaContext(const core::Program& program, const Gpu& gpu,
                         const Kernels& kernels)
    : Context(program),
      gpu_(gpu),
      kernels_(kernels),
      launch_count_(program.launches.size()),
      graphs_(addresses().size(), program.size_names.size()) {
  for (const core::Launch& launch : program.launches) {
    words_.resize(
        std::max(words_.size(), launch.buffers.size() + launch.size_count + 1));
  }
  arguments_.resize(words_.size() + maps_.size());
}

FerriteStatus CudaContext::Initialize(FerriteError* error) {
  return faults_.Initialize(gpu_, checks(), error);
}

FerriteStatus CudaContext::OwnWorkspace(const FerriteCall& call, int64_t bytes,
                                        void** workspace, FerriteError* error) {
  bool capturing = false;
  FERRITE_TRY(gpu_.IsCapturing(call.stream, &capturing, error));
  if (capturing) {
    // Their graph would go on using memory that a later call may free.
    return core::Failure(FERRITE_INVALID_ARGUMENT, error)
           << "a call on a stream that is being captured must bring its own "
              "workspace";
  }
  FERRITE_TRY(MoveTo(call.stream, error));
  if (bytes > workspace_bytes_) {
    workspace_.reset();
    workspace_bytes_ = 0;
    FERRITE_TRY(gpu_.Allocate(bytes, &workspace_, error));
    workspace_bytes_ = bytes;
  }
  *workspace = workspace_.get();
  return FERRITE_OK;
}

FerriteStatus CudaContext::MoveTo(void* stream, FerriteError* error) {
  const Stream next = {stream,
                       reinterpret_cast<uintptr_t>(stream) == kStreamPerThread
                           ? std::this_thread::get_id()
                           : std::thread::id()};
  // The last call may still be running, on a stream that may be gone.
  return std::exchange(last_stream_, next).value_or(next) == next
             ? FERRITE_OK
             : gpu_.SynchronizeAllStreams(error);
}

FerriteStatus CudaContext::BeginControl(const FerriteCall& call,
                                        FerriteError* error) {
  bool capturing = false;
  FERRITE_TRY(gpu_.IsCapturing(call.stream, &capturing, error));
  if (!capturing) return MoveTo(call.stream, error);
  if (program().region_count == 0 &&
      std::ranges::count(program().controls, core::Control::Kind::kRead,
                         &core::Control::kind) == 0)
    return FERRITE_OK;
  return core::Failure(FERRITE_INVALID_ARGUMENT, error)
         << "a stream that is being captured cannot run a program whose course "
            "or memory is decided as it runs";
}

FerriteStatus CudaContext::Allocate(int64_t bytes,
                                    std::shared_ptr<void>* memory,
                                    FerriteError* error) {
  Handle handle;
  FERRITE_TRY(gpu_.Allocate(bytes, &handle, error));
  *memory = std::move(handle);
  return FERRITE_OK;
}

FerriteStatus CudaContext::Download(void* to, void* from, int64_t bytes,
                                    const FerriteCall& call,
                                    FerriteError* error) {
  FERRITE_TRY(Synchronize(call.stream, error));
  return gpu_.Download(to, from, bytes, error);
}

FerriteStatus CudaContext::Copy(void* to, void* from, int64_t bytes,
                                const FerriteCall& call, FerriteError* error) {
  return gpu_.Copy(to, from, bytes, error, call.stream);
}

FerriteStatus CudaContext::RunLaunches(const FerriteCall& call,
                                       std::span<const core::Launch> launches,
                                       FerriteError* error) {
  // This comes first, for it fails in a forked child, where `faults_` is gone.
  bool capturing = false;
  FERRITE_TRY(gpu_.IsCapturing(call.stream, &capturing, error));
  FERRITE_TRY(faults_.Take(error));
  faults_.SetAsserts(call.assert_on_fault != 0);
  if (capturing || launches.size() < launch_count_ || !IsLaunchBound(launches))
    return Enqueue(call, launches, error);
  GraphCache::Entry& entry = graphs_.Count(addresses(), table().sizes());
  if (entry.calls == kCallsBeforeGraph) {
    const auto enqueue = [&](void* stream) {
      FerriteCall recorded = call;
      recorded.stream = stream;
      return Enqueue(recorded, launches, nullptr);
    };
    // Without a graph, the call is only slower.
    gpu_.CaptureGraph(std::cref(enqueue), &entry.graph, nullptr);
  }
  if (entry.graph == nullptr) return Enqueue(call, launches, error);
  ++replays_;
  return gpu_.LaunchGraph(entry.graph, call.stream, error);
}

bool CudaContext::IsLaunchBound(std::span<const core::Launch> launches) const {
  int kernels = 0;
  double work = 0;
  for (const core::Launch& launch : launches) {
    if (launch.kind == core::Launch::Kind::kCall) return false;
    if (table()[launch.tiles] <= 0) continue;
    ++kernels;
    work += std::min(table()[launch.work], 2 * kWorkPerLaunch);
  }
  return kernels >= kMinGraphKernels &&
         (work / kernels < kWorkPerLaunch || kernels >= kManyKernels);
}

FerriteStatus CudaContext::Enqueue(const FerriteCall& call,
                                   std::span<const core::Launch> launches,
                                   FerriteError* error) {
  const bool aligned =
      std::ranges::all_of(parameter_addresses(), [](void* address) {
        return reinterpret_cast<uintptr_t>(address) % kFastAlignment == 0;
      });

  for (const core::Launch& launch : launches) {
    if (launch.kind == core::Launch::Kind::kCall) {
      FERRITE_TRY(CallFunction(launch, call, error));
      continue;
    }
    const int64_t blocks = table()[launch.tiles];
    if (blocks <= 0) continue;
    std::span<const Function> functions;
    FERRITE_TRY(kernels_.Get(aligned && table()[launch.needs_wide_indices] == 0,
                             &functions, error));
    FERRITE_TRY(Launch(functions[launch.kernel], blocks, Gather(launch),
                       table().List(launch.sizes, launch.size_count),
                       faults_.ChecksFrom(launch.first_check), call.stream,
                       error));
  }
  return FERRITE_OK;
}

FerriteStatus CudaContext::Launch(const Function& function, int64_t blocks,
                                  std::span<void* const> buffers,
                                  std::span<const int64_t> sizes,
                                  const void* checks, void* stream,
                                  FerriteError* error) {
  if (function.routine != nullptr)
    return function.routine->Launch(buffers, sizes, stream, error);
  size_t count = 0;
  const auto pass = [&](uint64_t word) {
    words_[count] = word;
    arguments_[count] = &words_[count];
    ++count;
  };
  for (void* address : buffers) pass(reinterpret_cast<uintptr_t>(address));
  for (const int64_t size : sizes) pass(size);
  pass(reinterpret_cast<uintptr_t>(checks));
  for (size_t i = 0; i < maps_.size() && function.mapped[i].box_lines > 0;
       ++i) {
    FERRITE_TRY(
        gpu_.EncodeMap(function.mapped[i], buffers, sizes, &maps_[i], error));
    arguments_[count++] = &maps_[i];
  }
  if (function.exchange_bytes > 0)
    FERRITE_TRY(
        gpu_.Clear(buffers.back(), function.exchange_bytes, stream, error));
  FERRITE_TRY(gpu_.Launch(function, blocks, arguments_.data(), stream, error));
  if (function.assertion == nullptr) return FERRITE_OK;
  return gpu_.Launch({.handle = function.assertion}, 1,
                     &arguments_[buffers.size() + sizes.size()], stream, error);
}

FerriteStatus CudaContext::Synchronize(void* stream, FerriteError* error) {
  FERRITE_TRY(gpu_.Synchronize(stream, error));
  return faults_.Take(error);
}

}  // namespace ferrite::cuda
