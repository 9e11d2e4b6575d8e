#include "ferrite/runtime/cuda/gpu.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string_view>

#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/cuda/api.h"

namespace ferrite::cuda {
namespace {

using core::Failure;

// A block gets more shared memory than this only if its function asks.
constexpr int kDefaultSharedBytes = 48 << 10;

constexpr int64_t kMaxBlocks = std::numeric_limits<int32_t>::max();

}  // namespace

FerriteStatus Gpu::Check(int result, std::string_view action,
                         FerriteError* error) const {
  if (result == 0) return FERRITE_OK;
  const char* reason = nullptr;
  api_.cuGetErrorString(result, &reason);
  FerriteStatus status = FERRITE_INTERNAL;
  if (result == kErrorNotInitialized) {
    status = FERRITE_UNAVAILABLE;
    reason =
        "it is not initialised, or this process was forked from one that had "
        "used it";
  }
  if (context_ == nullptr) status = FERRITE_UNAVAILABLE;
  if (result == kErrorOutOfMemory) status = FERRITE_RESOURCE_EXHAUSTED;
  return Failure(status, error)
         << "CUDA cannot " << action << ": "
         << (reason != nullptr ? reason : "unknown error") << " (error "
         << result << ")";
}

template <typename... Parameters, typename... Arguments>
FerriteStatus Gpu::Call(std::string_view action, FerriteError* error,
                        int (*function)(Parameters...),
                        Arguments... arguments) const {
  void* current = nullptr;
  FERRITE_TRY(Check(api_.cuCtxGetCurrent(&current), action, error));
  if (current == context_) return Check(function(arguments...), action, error);

  FERRITE_TRY(Check(api_.cuCtxPushCurrent_v2(context_), action, error));
  const int result = function(arguments...);
  api_.cuCtxPopCurrent_v2(&current);
  return Check(result, action, error);
}

// The driver and the primary context stay for the life of the process: making
// a context takes a good part of a second, and the driver cannot be unloaded.
FerriteStatus Gpu::Open(int index, FerriteError* error) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return Failure(FERRITE_UNAVAILABLE, error)
           << "no NVIDIA driver is installed, so there is no CUDA GPU: "
           << dlerror();
  }
  if (const char* missing = api_.Bind(library)) {
    return Failure(FERRITE_UNAVAILABLE, error)
           << "the NVIDIA driver is too old: it lacks " << missing;
  }
  int count = 0;
  FERRITE_TRY(Check(api_.cuInit(0), "find a GPU", error));
  FERRITE_TRY(Check(api_.cuDeviceGetCount(&count), "count the GPUs", error));
  if (index < 0 || index >= count) {
    return Failure(FERRITE_UNAVAILABLE, error)
           << "there is no GPU " << index << "; CUDA sees " << count;
  }
  FERRITE_TRY(Check(api_.cuDriverGetVersion(&driver_version_),
                    "tell its version", error));
  FERRITE_TRY(Check(api_.cuDeviceGet(&device_, index), "open the GPU", error));
  return Check(api_.cuDevicePrimaryCtxRetain(&context_, device_),
               "open the GPU", error);
}

int Gpu::Attribute(DeviceAttribute attribute) const {
  int value = 0;
  return api_.cuDeviceGetAttribute(&value, attribute, device_) == 0 ? value : 0;
}

// Errors are ignored: they are those of a process that is ending, or of a
// context that has failed and said so.
void Release::operator()(void* object) const {
  if (waits) gpu->SynchronizeAllStreams(nullptr);
  gpu->Call("release an object", nullptr, function, object);
}

FerriteStatus Gpu::Allocate(int64_t bytes, Handle* memory,
                            FerriteError* error) const {
  void* address = nullptr;
  FERRITE_TRY(Call("allocate GPU memory", error, api_.cuMemAlloc_v2, &address,
                   std::max<int64_t>(bytes, 1)));
  *memory = Handle(address, {this, api_.cuMemFree_v2});
  return FERRITE_OK;
}

// Addressing is unified on every 64-bit platform that CUDA supports.
FerriteStatus Gpu::AllocateMapped(int64_t bytes, Handle* memory,
                                  FerriteError* error) const {
  void* address = nullptr;
  FERRITE_TRY(Call("allocate mapped memory", error, api_.cuMemHostAlloc,
                   &address, bytes, kHostAllocDeviceMap));
  *memory = Handle(address, {this, api_.cuMemFreeHost});
  return FERRITE_OK;
}

FerriteStatus Gpu::Upload(void* to, const void* from, int64_t bytes,
                          FerriteError* error) const {
  if (bytes == 0) return FERRITE_OK;
  FERRITE_TRY(
      Call("copy to the GPU", error, api_.cuMemcpyHtoD_v2, to, from, bytes));
  // The driver returns once it has staged pageable memory, and a non-blocking
  // stream would not wait for the rest.
  return Synchronize(nullptr, error);
}

FerriteStatus Gpu::Download(void* to, void* from, int64_t bytes,
                            FerriteError* error) const {
  if (bytes == 0) return FERRITE_OK;
  return Call("copy from the GPU", error, api_.cuMemcpyDtoH_v2, to, from,
              bytes);
}

FerriteStatus Gpu::Copy(void* to, void* from, int64_t bytes,
                        FerriteError* error, void* stream) const {
  return Call("copy within the GPU", error, api_.cuMemcpyDtoDAsync_v2, to, from,
              bytes, stream);
}

FerriteStatus Gpu::Lend(int64_t bytes, void* stream,
                        const std::function<FerriteStatus(void* memory)>& work,
                        FerriteError* error) const {
  void* memory = nullptr;
  FERRITE_TRY(Call("allocate GPU memory", error, api_.cuMemAllocAsync, &memory,
                   bytes, stream));
  const FerriteStatus status = work(memory);
  Call("free GPU memory", nullptr, api_.cuMemFreeAsync, memory, stream);
  return status;
}

FerriteStatus Gpu::LoadModule(const void* image, Handle* module,
                              FerriteError* error) const {
  void* loaded = nullptr;
  FERRITE_TRY(
      Call("load the kernels", error, api_.cuModuleLoadData, &loaded, image));
  *module = Handle(loaded, {this, api_.cuModuleUnload});
  return FERRITE_OK;
}

FerriteStatus Gpu::FindFunction(const Handle& module, const char* symbol,
                                Function* function, FerriteError* error) const {
  FERRITE_TRY(Call("find a kernel", error, api_.cuModuleGetFunction,
                   &function->handle, module.get(), symbol));
  // The default must also cover static shared memory, so ask well before it.
  if (function->shared_bytes <= kDefaultSharedBytes / 2) return FERRITE_OK;
  return Call("give a kernel its shared memory", error, api_.cuFuncSetAttribute,
              function->handle, kFunctionMaxDynamicSharedBytes,
              function->shared_bytes);
}

FerriteStatus Gpu::Launch(const Function& function, int64_t blocks,
                          void** arguments, void* stream,
                          FerriteError* error) const {
  if (blocks > kMaxBlocks) {
    return Failure(FERRITE_RESOURCE_EXHAUSTED, error)
           << "a kernel needs " << blocks << " blocks, but CUDA allows "
           << kMaxBlocks;
  }
  if (function.needs_all_blocks_at_once) {
    return Call("launch a cooperative kernel", error,
                api_.cuLaunchCooperativeKernel, function.handle, blocks, 1, 1,
                function.threads, 1, 1, function.shared_bytes, stream,
                arguments);
  }
  return Call("launch a kernel", error, api_.cuLaunchKernel, function.handle,
              blocks, 1, 1, function.threads, 1, 1, function.shared_bytes,
              stream, arguments, nullptr);
}

FerriteStatus Gpu::EncodeMap(const MappedOperand& operand,
                             std::span<void* const> buffers,
                             std::span<const int64_t> sizes, TensorMap* map,
                             FerriteError* error) const {
  if (api_.cuTensorMapEncodeTiled == nullptr) {
    return Failure(FERRITE_UNAVAILABLE, error)
           << "the NVIDIA driver is too old: it lacks cuTensorMapEncodeTiled";
  }
  const uint64_t length = sizes[operand.length], lines = sizes[operand.lines];
  // Nothing is fetched from an empty operand.
  if (length == 0 || lines == 0) return FERRITE_OK;
  const uint32_t bytes = operand.element_bytes;
  const int type = bytes == 1   ? kMapOf8Bits
                   : bytes == 2 ? kMapOf16Bits
                                : kMapOfTf32;
  const uint64_t extents[] = {length, lines, uint64_t{1} << 31};
  const uint64_t strides[] = {
      lines == 1 ? 16 : static_cast<uint64_t>(sizes[operand.pitch]) * bytes,
      16};
  const uint32_t box[] = {128 / bytes, static_cast<uint32_t>(operand.box_lines),
                          1};
  const uint32_t steps[] = {1, 1, 1};
  return Call("describe an operand", error, api_.cuTensorMapEncodeTiled, map,
              type, 3, buffers[operand.buffer], extents, strides, box, steps,
              /*interleave=*/0, kMapSwizzle128Bytes, kMapPromotion128Bytes,
              /*fill with zeros*/ 0);
}

FerriteStatus Gpu::WithContext(const std::function<FerriteStatus()>& work,
                               FerriteError* error) const {
  FerriteStatus status = FERRITE_OK;
  const auto run = [](const std::function<FerriteStatus()>* function,
                      FerriteStatus* result) {
    *result = (*function)();
    return 0;
  };
  FERRITE_TRY(Call("call a library", error, +run, &work, &status));
  return status;
}

FerriteStatus Gpu::Clear(void* memory, int64_t bytes, void* stream,
                         FerriteError* error) const {
  return Call("clear memory", error, api_.cuMemsetD8Async, memory, 0, bytes,
              stream);
}

FerriteStatus Gpu::CaptureGraph(
    const std::function<FerriteStatus(void* stream)>& enqueue, Handle* graph,
    FerriteError* error) const {
  constexpr std::string_view kAction = "record a graph";
  void* stream = nullptr;
  FERRITE_TRY(
      Call(kAction, error, api_.cuStreamCreate, &stream, kStreamNonBlocking));
  const Handle own_stream(stream, {this, api_.cuStreamDestroy_v2, false});
  // In any other mode, what other threads do could break the capture.
  FERRITE_TRY(Call(kAction, error, api_.cuStreamBeginCapture_v2, stream,
                   kCaptureRelaxed));
  const FerriteStatus enqueued = enqueue(stream);
  void* recorded = nullptr;
  FERRITE_TRY(Call(kAction, error, api_.cuStreamEndCapture, stream, &recorded));
  const Handle own_recording(recorded, {this, api_.cuGraphDestroy, false});
  FERRITE_TRY(enqueued);
  void* runnable = nullptr;
  FERRITE_TRY(Call(kAction, error, api_.cuGraphInstantiateWithFlags, &runnable,
                   recorded, /*flags=*/nullptr));
  *graph = Handle(runnable, {this, api_.cuGraphExecDestroy, false});
  return FERRITE_OK;
}

FerriteStatus Gpu::LaunchGraph(const Handle& graph, void* stream,
                               FerriteError* error) const {
  return Call("launch a graph", error, api_.cuGraphLaunch, graph.get(), stream);
}

FerriteStatus Gpu::IsCapturing(void* stream, bool* capturing,
                               FerriteError* error) const {
  int status = 0;
  FERRITE_TRY(
      Call("use the stream", error, api_.cuStreamIsCapturing, stream, &status));
  *capturing = status != 0;
  return FERRITE_OK;
}

FerriteStatus Gpu::Synchronize(void* stream, FerriteError* error) const {
  return Call("finish its work", error, api_.cuStreamSynchronize, stream);
}

FerriteStatus Gpu::SynchronizeAllStreams(FerriteError* error) const {
  return Call("finish its work", error, api_.cuCtxSynchronize);
}

FerriteStatus Gpu::CreateEvent(Handle* event, FerriteError* error) const {
  void* created = nullptr;
  FERRITE_TRY(Call("create an event", error, api_.cuEventCreate, &created, 0));
  *event = Handle(created, {this, api_.cuEventDestroy_v2});
  return FERRITE_OK;
}

FerriteStatus Gpu::Record(const Handle& event, FerriteError* error) const {
  return Call("record an event", error, api_.cuEventRecord, event.get(),
              nullptr);
}

FerriteStatus Gpu::WaitAndMeasure(const Handle& start, const Handle& stop,
                                  double* seconds, FerriteError* error) const {
  float milliseconds = 0;
  FERRITE_TRY(
      Call("finish its work", error, api_.cuEventSynchronize, stop.get()));
  FERRITE_TRY(Call("read its clock", error, api_.cuEventElapsedTime,
                   &milliseconds, start.get(), stop.get()));
  *seconds = milliseconds * 1e-3;
  return FERRITE_OK;
}

}  // namespace ferrite::cuda
