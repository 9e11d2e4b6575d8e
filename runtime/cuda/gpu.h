// One GPU, through the CUDA driver. Like the core, this needs no Abseil.

#ifndef FERRITE_RUNTIME_CUDA_GPU_H_
#define FERRITE_RUNTIME_CUDA_GPU_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/cuda/api.h"

namespace ferrite::cuda {

// The oldest GPU that kernels run on.
inline constexpr int kOldestComputeCapability = 80;

class Gpu;

// Gives an object back to the driver, once the GPU is done with it.
struct Release {
  void operator()(void* object) const;

  const Gpu* gpu = nullptr;
  int (*function)(void*) = nullptr;
  bool waits = true;  // false if the driver sees to that itself
};

// Owns memory, a module, an event, a stream or a graph. It must not outlive its
// Gpu.
using Handle = std::unique_ptr<void, Release>;

// An operand that Hopper's copy engine fetches. The first
// four are positions among a kernel's buffers and sizes.
struct MappedOperand {
  int buffer = 0;
  int length = 0;
  int lines = 0;
  int pitch = 0;
  int box_lines = 0;      // 0 if there is no such operand
  int element_bytes = 0;  // 1 or 2; or 4 for f32, which it rounds to TF32
};
using MappedOperands = std::array<MappedOperand, 5>;

// Describes such an operand to the engine. Besides a line and a place in it,
// there is a third coordinate: where the matrix starts, in units of 16 bytes.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

// Work that a library launches in place of a kernel. Thread-safe.
class Routine {
 public:
  virtual ~Routine() = default;
  virtual FerriteStatus Launch(std::span<void* const> buffers,
                               std::span<const int64_t> sizes, void* stream,
                               FerriteError* error) const = 0;
};

// A kernel in a loaded module, and the shape of its blocks.
struct Function {
  void* handle = nullptr;
  int threads = 1;
  int shared_bytes = 0;
  // Its blocks talk through this much of its last buffer, which must be zero at
  // each launch.
  int exchange_bytes = 0;
  bool needs_all_blocks_at_once = false;
  // Each adds a last parameter, its TensorMap.
  MappedOperands mapped = {};
  // If set, a kernel to launch next, with the checks as its only parameter.
  void* assertion = nullptr;
  const Routine* routine = nullptr;  // if set, the rest is not
};

// Works in the device's primary context, as the CUDA runtime and PyTorch do,
// and leaves each thread's current context as it was. Thread-safe once open.
// A null stream is the default stream.
class Gpu {
 public:
  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  // Loads the driver. FERRITE_UNAVAILABLE means that it or the GPU is missing.
  // Nothing else may be called until this has succeeded.
  FerriteStatus Open(int index, FerriteError* error);

  // The newest version of CUDA that the driver runs, such as 12040 for 12.4.
  int driver_version() const { return driver_version_; }
  // 0 if the driver does not know.
  int Attribute(DeviceAttribute attribute) const;
  // Such as 90 for sm_90.
  int compute_capability() const {
    return 10 * Attribute(kComputeCapabilityMajor) +
           Attribute(kComputeCapabilityMinor);
  }

  // The address is a multiple of 256, and is not null even for no bytes.
  FerriteStatus Allocate(int64_t bytes, Handle* memory,
                         FerriteError* error) const;
  // Host memory that kernels reach at the same address.
  FerriteStatus AllocateMapped(int64_t bytes, Handle* memory,
                               FerriteError* error) const;

  // These two return when the copy is complete.
  FerriteStatus Upload(void* to, const void* from, int64_t bytes,
                       FerriteError* error) const;
  FerriteStatus Download(void* to, void* from, int64_t bytes,
                         FerriteError* error) const;
  // Puts a copy within the device on the stream.
  FerriteStatus Copy(void* to, void* from, int64_t bytes, FerriteError* error,
                     void* stream = nullptr) const;

  // Lends `work` some memory, for what it puts on the stream.
  FerriteStatus Lend(int64_t bytes, void* stream,
                     const std::function<FerriteStatus(void* memory)>& work,
                     FerriteError* error) const;

  // `image` is a cubin, or PTX.
  FerriteStatus LoadModule(const void* image, Handle* module,
                           FerriteError* error) const;
  // Sets `function->handle`, and allows it `function->shared_bytes`.
  FerriteStatus FindFunction(const Handle& module, const char* symbol,
                             Function* function, FerriteError* error) const;
  // `arguments` points to the value of each of the kernel's parameters.
  FerriteStatus Launch(const Function& function, int64_t blocks,
                       void** arguments, void* stream,
                       FerriteError* error) const;

  FerriteStatus EncodeMap(const MappedOperand& operand,
                          std::span<void* const> buffers,
                          std::span<const int64_t> sizes, TensorMap* map,
                          FerriteError* error) const;

  // Calls `work`, which uses a library, with this GPU's context current.
  FerriteStatus WithContext(const std::function<FerriteStatus()>& work,
                            FerriteError* error) const;

  FerriteStatus Clear(void* memory, int64_t bytes, void* stream,
                      FerriteError* error) const;

  // A graph replays, with one launch, the work that `enqueue` puts on the
  // stream that it is given.
  FerriteStatus CaptureGraph(
      const std::function<FerriteStatus(void* stream)>& enqueue, Handle* graph,
      FerriteError* error) const;
  FerriteStatus LaunchGraph(const Handle& graph, void* stream,
                            FerriteError* error) const;
  // Whether someone is recording the stream's work in a graph of their own.
  FerriteStatus IsCapturing(void* stream, bool* capturing,
                            FerriteError* error) const;

  FerriteStatus Synchronize(void* stream, FerriteError* error) const;
  FerriteStatus SynchronizeAllStreams(FerriteError* error) const;

  // Events take the time at which the default stream reaches them.
  FerriteStatus CreateEvent(Handle* event, FerriteError* error) const;
  FerriteStatus Record(const Handle& event, FerriteError* error) const;
  FerriteStatus WaitAndMeasure(const Handle& start, const Handle& stop,
                               double* seconds, FerriteError* error) const;

 private:
  friend Release;

  // Calls a function of the driver with this GPU's context current.
  template <typename... Parameters, typename... Arguments>
  FerriteStatus Call(std::string_view action, FerriteError* error,
                     int (*function)(Parameters...),
                     Arguments... arguments) const;

  FerriteStatus Check(int result, std::string_view action,
                      FerriteError* error) const;

  DriverApi api_;
  int driver_version_ = 0;
  int device_ = 0;
  void* context_ = nullptr;
};

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_GPU_H_
