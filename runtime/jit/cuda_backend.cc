#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_gpu/architecture.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/cuda/blas.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/runtime/jit/cuda_kernels.h"
#include "ferrite/runtime/status.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::jit {
namespace {

// The share of its rated bandwidth that memory delivers.
constexpr double kMemoryEfficiency = 0.9;

Target Describe(const cuda::Gpu& gpu) {
  Target target = gpu::TargetFor(gpu.compute_capability());
  target.cores = gpu.Attribute(cuda::kMultiprocessorCount);
  target.threads_per_core = gpu.Attribute(cuda::kMaxThreadsPerMultiprocessor);
  target.on_chip_bytes = 4 * gpu.Attribute(cuda::kRegistersPerMultiprocessor);
  target.cache_bytes = gpu.Attribute(cuda::kL2CacheBytes);
  target.can_cooperate = gpu.Attribute(cuda::kCooperativeLaunch) != 0;
  target.has_blas = true;  // until LoadLibraries finds otherwise
  // Memory transfers twice in a cycle. Integrated GPUs do not report a clock.
  const double rated = 2e-3 * gpu.Attribute(cuda::kMemoryClockKilohertz) *
                       gpu.Attribute(cuda::kMemoryBusBits) / 8;
  if (rated > 0) target.bytes_per_microsecond = kMemoryEfficiency * rated;
  return target;
}

class CudaBackend : public Backend {
 public:
  explicit CudaBackend(CompileOptions options) : options_(std::move(options)) {}

  absl::Status Open() {
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      return gpu_.Open(options_.device_index, error);
    }));
    const int capability = gpu_.compute_capability();
    if (capability >= cuda::kOldestComputeCapability) return absl::OkStatus();
    return absl::UnavailableError(
        absl::StrCat("the GPU is an sm_", capability, ", but Ferrite needs sm_",
                     cuda::kOldestComputeCapability, " or later"));
  }

  DLDevice device() const override { return {kDLCUDA, options_.device_index}; }
  Target target() const override { return Describe(gpu_); }

  bool LoadLibraries(const Plan& plan) const override {
    return std::ranges::none_of(plan.kernels, As<LibraryGemm>) ||
           cuda::HasBlas(gpu_.driver_version() / 1000);
  }

  absl::StatusOr<std::unique_ptr<LoadedKernels>> Compile(
      const Plan& plan) const override {
    FERRITE_ASSIGN_OR_RETURN(Cache cache, Cache::Open(options_.cache_dir));
    return CompileForGpu(gpu_, plan, std::move(cache), options_.interrupt);
  }

  absl::StatusOr<Memory> Allocate(int64_t bytes) const override {
    cuda::Handle memory;
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      return gpu_.Allocate(bytes, &memory, error);
    }));
    return Memory(std::move(memory));
  }

  absl::Status Upload(void* to, const void* from,
                      int64_t bytes) const override {
    return CallCore([&](FerriteError* error) {
      return gpu_.Upload(to, from, bytes, error);
    });
  }

  absl::Status Download(void* to, void* from, int64_t bytes) const override {
    return CallCore([&](FerriteError* error) {
      return gpu_.Download(to, from, bytes, error);
    });
  }

  absl::Status Copy(void* to, void* from, int64_t bytes, int) const override {
    return CallCore(
        [&](FerriteError* error) { return gpu_.Copy(to, from, bytes, error); });
  }

  absl::StatusOr<std::vector<double>> Time(
      int count, absl::FunctionRef<absl::Status(int)> work) const override {
    std::vector<cuda::Handle> events(count + 1);
    std::vector<double> seconds(count);
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      for (cuda::Handle& event : events) {
        FERRITE_TRY(gpu_.CreateEvent(&event, error));
      }
      FERRITE_TRY(gpu_.Record(events[0], error));
      for (int i = 0; i < count; ++i) {
        FERRITE_TRY(ToCStatus(work(i), error));
        FERRITE_TRY(gpu_.Record(events[i + 1], error));
      }
      for (int i = 0; i < count; ++i) {
        FERRITE_TRY(
            gpu_.WaitAndMeasure(events[i], events[i + 1], &seconds[i], error));
      }
      return FERRITE_OK;
    }));
    return seconds;
  }

 private:
  CompileOptions options_;
  cuda::Gpu gpu_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> OpenCuda(
    const CompileOptions& options) {
  auto backend = std::make_unique<CudaBackend>(options);
  FERRITE_RETURN_IF_ERROR(backend->Open());
  return backend;
}

}  // namespace ferrite::jit
