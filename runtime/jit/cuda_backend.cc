#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_gpu/device_headers.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/cuda/blas.h"
#include "ferrite/runtime/cuda/cuda_context.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/cuda/nvrtc.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/runtime/progress_line.h"
#include "ferrite/runtime/status.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/library_product.h"
#include "ferrite/scheduler/plan.h"

namespace ferrite::jit {
namespace {

static_assert(cuda::kFastAlignment == gpu::kAccessBytes);

// The share of its rated bandwidth that memory delivers.
constexpr double kMemoryEfficiency = 0.9;

// Since CUDA 12.1, a kernel's parameters may take 32,764 bytes.
constexpr size_t kMaxParameters = 32764 / sizeof(int64_t);

Target Describe(const cuda::Gpu& gpu) {
  Target target = Target::Hopper();
  target.compute_capability = gpu.compute_capability();
  target.cores = gpu.Attribute(cuda::kMultiprocessorCount);
  target.threads_per_core = gpu.Attribute(cuda::kMaxThreadsPerMultiprocessor);
  target.near_bytes = 4 * gpu.Attribute(cuda::kRegistersPerMultiprocessor);
  target.cache_bytes = gpu.Attribute(cuda::kL2CacheBytes);
  target.can_cooperate = gpu.Attribute(cuda::kCooperativeLaunch) != 0;
  target.has_blas = true;  // until LoadLibraries finds otherwise
  // Memory transfers twice in a cycle. Integrated GPUs do not report a clock.
  const double rated = 2e-3 * gpu.Attribute(cuda::kMemoryClockKilohertz) *
                       gpu.Attribute(cuda::kMemoryBusBits) / 8;
  if (rated > 0) target.bytes_per_microsecond = kMemoryEfficiency * rated;
  return target;
}

cuda::BlasType BlasTypeOf(const Argument& argument) {
  switch (argument.dtype) {
    case DType::kF16:
      return cuda::kBlasF16;
    case DType::kBF16:
      return cuda::kBlasBF16;
    case DType::kF32:
      return cuda::kBlasF32;
    default:
      return cuda::kBlasF64;
  }
}

// Compiles each variant of the kernels when it is first wanted.
class CudaKernels : public LoadedKernels, public cuda::Kernels {
 public:
  CudaKernels(const cuda::Gpu& gpu, const Plan& plan, cuda::Nvrtc nvrtc,
              Cache cache)
      : gpu_(gpu),
        plan_(plan),
        nvrtc_(std::move(nvrtc)),
        cache_(std::move(cache)) {}

  absl::Status Load(bool aligned) const {
    Variant& variant = variants_[aligned];
    const std::scoped_lock lock(variant.mutex);
    if (variant.is_loaded) return absl::OkStatus();
    FERRITE_ASSIGN_OR_RETURN(const int threads,
                             Environment::Read().DefaultThreads());
    std::vector<Part> parts(std::min<size_t>(plan_.kernels.size(), threads));
    {
      std::vector<std::jthread> compilers;
      for (int i = 0; i < std::ssize(parts); ++i) {
        compilers.emplace_back([&, i] {
          parts[i] = CompilePart({aligned, i, static_cast<int>(parts.size())});
        });
      }
    }
    for (const Part& part : parts) {
      FERRITE_RETURN_IF_ERROR(part.cubin.status());
      variant.was_cached &= part.was_cached;
    }
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      return LoadModules(parts, variant, error);
    }));
    variant.is_loaded = true;
    return absl::OkStatus();
  }

  FerriteStatus Get(bool aligned, std::span<const cuda::Function>* functions,
                    FerriteError* error) const override {
    const Variant& variant = variants_[aligned];
    if (!variant.is_loaded) FERRITE_TRY(ToCStatus(Load(aligned), error));
    *functions = variant.functions;
    return FERRITE_OK;
  }

  bool were_cached() const override { return variants_.back().was_cached; }

  absl::StatusOr<std::unique_ptr<core::Context>> NewContext(
      const core::Program& program) const override {
    auto context = std::make_unique<cuda::CudaContext>(program, gpu_, *this);
    FERRITE_RETURN_IF_ERROR(CallCore(
        [&](FerriteError* error) { return context->Initialize(error); }));
    return context;
  }

 private:
  struct Variant {
    std::mutex mutex;  // guards the rest until it is loaded
    std::atomic<bool> is_loaded = false;
    bool was_cached = true;
    std::vector<cuda::Handle> modules;
    std::vector<std::unique_ptr<cuda::Routine>> routines;
    std::vector<cuda::Function> functions;
  };

  struct Part {
    std::vector<gpu::Entry> entries;
    absl::StatusOr<std::string> cubin;
    bool was_cached = true;
  };

  Part CompilePart(const gpu::SourceOptions& options) const {
    auto [source, entries] = gpu::GenerateSource(plan_, options);
    const std::vector<std::string> flags =
        gpu::CompilerFlags(plan_.target.compute_capability);
    const std::string key =
        DigestList({{nvrtc_.identity(), DigestList(flags),
                     DigestFiles(gpu::DeviceHeaders()), source}}) +
        ".cubin";
    if (std::optional<std::string> cubin = cache_.Load(key))
      return {std::move(entries), *std::move(cubin)};
    ProgressLine line;
    line.Show("compiling kernels");
    absl::StatusOr<std::string> cubin =
        nvrtc_.Compile(source, gpu::DeviceHeaders(), flags);
    // A full disk costs only time: the cubin is loaded from memory.
    if (cubin.ok()) cache_.Store(key, *cubin).IgnoreError();
    return {std::move(entries), std::move(cubin), /*was_cached=*/false};
  }

  FerriteStatus LoadModules(std::span<const Part> parts, Variant& variant,
                            FerriteError* error) const {
    variant.modules.clear();
    variant.functions.clear();
    for (const Part& part : parts)
      FERRITE_TRY(gpu_.LoadModule(part.cubin->data(),
                                  &variant.modules.emplace_back(), error));
    for (size_t i = 0; i < plan_.kernels.size(); ++i) {
      const gpu::Entry& entry = parts[0].entries[i];
      cuda::Function& function = variant.functions.emplace_back(
          cuda::Function{.threads = entry.threads,
                         .shared_bytes = entry.shared_bytes,
                         .exchange_bytes = entry.exchange_bytes});
      if (const Kernel& kernel = plan_.kernels[i];
          kernel.routine == Routine::kLibraryProduct) {
        function.routine = variant.routines
                               .emplace_back(cuda::MakeBlasProduct(
                                   gpu_, BlasTypeOf(kernel.arguments[kLeft]),
                                   BlasTypeOf(kernel.arguments[kResult]),
                                   kLibraryWorkspaceBytes))
                               .get();
        continue;
      }
      std::ranges::transform(
          entry.maps, function.mapped.begin(), [](const gpu::MapEntry& map) {
            return cuda::MappedOperand{map.buffer, map.sizes[0], map.sizes[1],
                                       map.sizes[2], map.box_lines};
          });
      FERRITE_TRY(gpu_.FindFunction(variant.modules[i % parts.size()],
                                    entry.symbol.c_str(), &function, error));
    }
    return FERRITE_OK;
  }

  const cuda::Gpu& gpu_;
  const Plan& plan_;
  cuda::Nvrtc nvrtc_;
  Cache cache_;
  mutable std::array<Variant, 2> variants_;  // unaligned, then aligned
};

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
    return std::ranges::count(plan.kernels, Routine::kLibraryProduct,
                              &Kernel::routine) == 0 ||
           cuda::HasBlas(gpu_.driver_version() / 1000);
  }

  absl::StatusOr<std::unique_ptr<LoadedKernels>> Compile(
      const Plan& plan) const override {
    for (const Step& step : plan.steps) {
      const size_t parameters = step.buffers.size() + step.sizes.size() + 1;
      if (!step.call && parameters > kMaxParameters) {
        return absl::ResourceExhaustedError(
            absl::StrCat("a kernel needs ", parameters,
                         " parameters, but CUDA allows ", kMaxParameters));
      }
    }
    // A driver loads the cubins of its own major version and older ones.
    FERRITE_ASSIGN_OR_RETURN(cuda::Nvrtc nvrtc,
                             cuda::Nvrtc::Load(gpu_.driver_version() / 1000));
    FERRITE_ASSIGN_OR_RETURN(Cache cache, Cache::Open(options_.cache_dir));
    auto kernels = std::make_unique<CudaKernels>(gpu_, plan, std::move(nvrtc),
                                                 std::move(cache));
    FERRITE_RETURN_IF_ERROR(kernels->Load(/*aligned=*/true));
    return kernels;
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
