// Runs a program's kernels on the CPU.

#ifndef FERRITE_RUNTIME_CORE_CPU_CONTEXT_H_
#define FERRITE_RUNTIME_CORE_CPU_CONTEXT_H_

#include <cstdint>
#include <memory>
#include <span>

#include "ferrite/runtime/core/abi.h"
#include "ferrite/runtime/core/context.h"
#include "ferrite/runtime/core/host_memory.h"
#include "ferrite/runtime/core/program.h"
#include "ferrite/runtime/core/thread_pool.h"
#include "ferrite/runtime/core/tile_dealer.h"

namespace ferrite::core {

struct CpuKernel {
  // As cpu::KernelFunction in codegen_cpu/generator.h.
  int32_t (*function)(void* const* buffers, const int64_t* sizes,
                      int64_t first_tile, int64_t end_tile, void* scratch,
                      int64_t* lookup) = nullptr;
  int64_t scratch_bytes = 0;  // for each thread
};

class CpuContext : public Context {
 public:
  // `program` and `kernels` must outlive the context. `default_threads` serves
  // calls that name no number.
  CpuContext(const Program& program, std::span<const CpuKernel> kernels,
             int default_threads);

  FerriteStatus Synchronize(void*, FerriteError*) override {
    return FERRITE_OK;
  }

 protected:
  virtual FerriteStatus RunKernel(const Launch& launch, int workers,
                                  const FerriteCall& call, FerriteError* error);
  // Calls the function of one of the kernels, on any of the workers.
  virtual int32_t RunTiles(int kernel, void* const* buffers,
                           const int64_t* sizes, int64_t first_tile,
                           int64_t end_tile, void* scratch,
                           int64_t* lookup) const {
    return kernels_[kernel].function(buffers, sizes, first_tile, end_tile,
                                     scratch, lookup);
  }

 private:
  FerriteStatus RunLaunches(const FerriteCall& call,
                            std::span<const Launch> launches,
                            FerriteError* error) override;
  FerriteStatus Allocate(int64_t bytes, std::shared_ptr<void>* memory,
                         FerriteError* error) override;
  FerriteStatus Download(void* to, void* from, int64_t bytes,
                         const FerriteCall& call,
                         FerriteError* error) override {
    return Copy(to, from, bytes, call, error);
  }
  FerriteStatus OwnWorkspace(const FerriteCall& call, int64_t bytes,
                             void** workspace, FerriteError* error) override;

  FerriteStatus Copy(void* to, void* from, int64_t bytes,
                     const FerriteCall& call, FerriteError* error) override;
  std::span<const CpuKernel> kernels_;
  int default_threads_;
  int64_t scratch_stride_ = 0;  // from one worker's scratch to the next

  HostMemory workspace_;
  HostMemory scratch_;
  TileDealer dealer_;
  ThreadPool own_pool_;
};

}  // namespace ferrite::core

#endif  // FERRITE_RUNTIME_CORE_CPU_CONTEXT_H_
