#include "ferrite/runtime/cuda/cuda_context.h"

#include <algorithm>
#include <atomic>

#include "ferrite/runtime/core/failure.h"

namespace ferrite::cuda {

CudaContext::CudaContext(const core::Program& program, const Gpu& gpu,
                         const Kernels& kernels)
    : Context(program), gpu_(gpu), kernels_(kernels) {
  for (const core::Launch& launch : program.launches) {
    arguments_.reserve(launch.buffers.size() + launch.size_count + 1);
  }
}

FerriteStatus CudaContext::Initialize(FerriteError* error) {
  FERRITE_TRY(gpu_.AllocateMapped(sizeof(uint32_t), &faults_, error));
  *static_cast<uint32_t*>(faults_.get()) = 0;
  return FERRITE_OK;
}

FerriteStatus CudaContext::OwnWorkspace(const FerriteCall& call, int64_t bytes,
                                        void** workspace, FerriteError* error) {
  if (bytes > workspace_bytes_) {
    workspace_.reset();
    workspace_bytes_ = 0;
    FERRITE_TRY(gpu_.Allocate(bytes, &workspace_, error));
    workspace_bytes_ = bytes;
  } else if (call.stream != workspace_stream_) {
    // The last call may still be running, on a stream that may be gone.
    FERRITE_TRY(gpu_.SynchronizeAllStreams(error));
  }
  workspace_stream_ = call.stream;
  *workspace = workspace_.get();
  return FERRITE_OK;
}

FerriteStatus CudaContext::Execute(const FerriteCall& call,
                                   std::span<const core::Launch> launches,
                                   FerriteError* error) {
  FERRITE_TRY(TakeFaults(error));
  const bool aligned =
      std::ranges::all_of(parameter_addresses(), [](void* address) {
        return reinterpret_cast<uintptr_t>(address) % kFastAlignment == 0;
      });
  void* faults = faults_.get();
  for (const core::Launch& launch : launches) {
    if (launch.is_call) {
      FERRITE_TRY(CallFunction(launch, call, error));
      continue;
    }
    const int64_t blocks = table()[launch.tiles];
    if (blocks <= 0) continue;
    std::span<const Function> functions;
    FERRITE_TRY(kernels_.Get(aligned && table()[launch.needs_wide_indices] == 0,
                             &functions, error));
    arguments_.clear();
    for (void*& address : Gather(launch)) {
      arguments_.push_back(static_cast<void*>(&address));
    }
    for (const int64_t& size : table().List(launch.sizes, launch.size_count)) {
      arguments_.push_back(const_cast<int64_t*>(&size));
    }
    arguments_.push_back(static_cast<void*>(&faults));
    FERRITE_TRY(gpu_.Launch(functions[launch.kernel], blocks, arguments_.data(),
                            call.stream, error));
  }
  return FERRITE_OK;
}

FerriteStatus CudaContext::Synchronize(void* stream, FerriteError* error) {
  FERRITE_TRY(gpu_.Synchronize(stream, error));
  return TakeFaults(error);
}

FerriteStatus CudaContext::TakeFaults(FerriteError* error) {
  const std::atomic_ref word(*static_cast<uint32_t*>(faults_.get()));
  // Clearing a clear word could erase a fault that a kernel is just writing.
  if (word.load(std::memory_order_relaxed) == 0) return FERRITE_OK;
  // A kernel that is still running would report the same fault again.
  FERRITE_TRY(gpu_.SynchronizeAllStreams(error));
  return FaultStatus(word.exchange(0), error);
}

}  // namespace ferrite::cuda
