// Runs a program's kernels on a GPU.

#ifndef FERRITE_RUNTIME_CUDA_CUDA_CONTEXT_H_
#define FERRITE_RUNTIME_CUDA_CUDA_CONTEXT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/cuda/fault_table.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/cuda/graph_cache.h"

namespace ferrite::cuda {

// Kernels come in two variants. The faster needs every input and output at a
// multiple of this many bytes, and a launch that does not need wide indices.
inline constexpr int kFastAlignment = 16;

// Supplies a program's kernels, each of which takes its buffers, its sizes as
// 64-bit integers, and its part of a FaultTable.
class Kernels {
 public:
  virtual ~Kernels() = default;

  // Thread-safe. The first request for a variant may be slow.
  virtual FerriteStatus Get(bool aligned, std::span<const Function>* functions,
                            FerriteError* error) const = 0;
};

class CudaContext : public core::Context {
 public:
  // The arguments must outlive the context.
  CudaContext(const core::Program& program, const Gpu& gpu,
              const Kernels& kernels);

  // Must succeed before anything else is called.
  FerriteStatus Initialize(FerriteError* error);

  FerriteStatus Synchronize(void* stream, FerriteError* error) override;

  // How many calls have been replayed as a graph.
  int64_t replays() const { return replays_; }

 private:
  // A handle, and the thread too if its meaning depends on that.
  using Stream = std::pair<void*, std::thread::id>;

  FerriteStatus BeginControl(const FerriteCall& call,
                             FerriteError* error) override;
  FerriteStatus RunLaunches(const FerriteCall& call,
                            std::span<const core::Launch> launches,
                            FerriteError* error) override;
  FerriteStatus Allocate(int64_t bytes, std::shared_ptr<void>* memory,
                         FerriteError* error) override;
  FerriteStatus Download(void* to, void* from, int64_t bytes,
                         const FerriteCall& call, FerriteError* error) override;
  FerriteStatus OwnWorkspace(const FerriteCall& call, int64_t bytes,
                             void** workspace, FerriteError* error) override;

  // Comes before a call uses the context's own memory.
  FerriteStatus MoveTo(void* stream, FerriteError* error);

  // True if the GPU would spend much of its time waiting for the next launch.
  bool IsLaunchBound(std::span<const core::Launch> launches) const;
  FerriteStatus Copy(void* to, void* from, int64_t bytes,
                     const FerriteCall& call, FerriteError* error) override;
  FerriteStatus Enqueue(const FerriteCall& call,
                        std::span<const core::Launch> launches,
                        FerriteError* error);

  FerriteStatus Launch(const Function& function, int64_t blocks,
                       std::span<void* const> buffers,
                       std::span<const int64_t> sizes, const void* checks,
                       void* stream, FerriteError* error);

  const Gpu& gpu_;
  const Kernels& kernels_;

  FaultTable faults_;
  Handle workspace_;
  int64_t workspace_bytes_ = 0;
  std::optional<Stream> last_stream_;  // that used the context's own memory
  // A launch's parameters, side by side, and the address of each.
  std::vector<uint64_t> words_;
  std::array<TensorMap, std::tuple_size_v<MappedOperands>> maps_ = {};
  std::vector<void*> arguments_;
  const size_t launch_count_;
  GraphCache graphs_;
  int64_t replays_ = 0;
};

}  // namespace ferrite::cuda

#endif  // FERRITE_RUNTIME_CUDA_CUDA_CONTEXT_H_
