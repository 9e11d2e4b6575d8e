#include "ferrite/runtime/jit/cuda_kernels.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_gpu/architecture.h"
#include "ferrite/codegen_gpu/device_headers.h"
#include "ferrite/codegen_gpu/generator.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/thread_pool.h"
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
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite::jit {
namespace {

static_assert(cuda::kFastAlignment == gpu::kAccessBytes);

// Since CUDA 12.1, a kernel's parameters may take 32,764 bytes.
constexpr size_t kMaxParameters = 32764 / sizeof(int64_t);

// A unit costs NVRTC about as much as the smallest kernel. So each kernel gets
// its own, which balances the threads, unless there are more than this.
constexpr size_t kMaxUnits = 256;

cuda::BlasType BlasTypeOf(DType type) {
  switch (type) {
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

cuda::Function Describe(const gpu::Entry& entry) {
  cuda::Function function = {.threads = entry.threads,
                             .shared_bytes = entry.shared_bytes,
                             .exchange_bytes = entry.exchange_bytes,
                             .needs_all_blocks_at_once = entry.cooperative};
  std::ranges::transform(
      entry.maps, function.mapped.begin(), [](const gpu::MapEntry& map) {
        return cuda::MappedOperand{map.buffer,    map.sizes[0],
                                   map.sizes[1],  map.sizes[2],
                                   map.box_lines, map.element_bytes};
      });
  return function;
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

  absl::Status Load(bool aligned, const Interrupt& interrupt = {}) const {
    Variant& variant = variants_[aligned];
    const std::scoped_lock lock(variant.mutex);
    if (variant.is_loaded) return absl::OkStatus();
    FERRITE_ASSIGN_OR_RETURN(const int threads, DefaultThreads());
    std::vector<Unit> units = SplitIntoUnits();
    std::atomic<size_t> next = 0;
    const core::ThreadPool pool;
    core::RunOnPool(
        pool, std::clamp<int>(units.size(), 1, threads), [&](int32_t) {
          for (size_t i = next++; i < units.size() && interrupt.Check().ok();
               i = next++)
            Compile(aligned, units[i]);
        });
    FERRITE_RETURN_IF_ERROR(interrupt.Check());
    for (const Unit& unit : units) {
      FERRITE_RETURN_IF_ERROR(unit.cubin.status());
      variant.was_cached &= unit.was_cached;
    }
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      return LoadModules(units, variant, error);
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

  struct Unit {
    std::vector<int> kernels;
    std::vector<gpu::Entry> entries;
    absl::StatusOr<std::string> cubin;
    bool was_cached = false;
  };

  // Templates take longest, so they come first.
  std::vector<Unit> SplitIntoUnits() const {
    std::vector<int> kernels;
    for (int i = 0; i < std::ssize(plan_.kernels); ++i) {
      if (As<LibraryGemm>(plan_.kernels[i]) == nullptr) kernels.push_back(i);
    }
    std::ranges::stable_partition(kernels, [&](int i) {
      return As<TemplateKernel>(plan_.kernels[i]) != nullptr;
    });
    std::vector<Unit> units(std::min(kernels.size(), kMaxUnits));
    for (size_t i = 0; i < kernels.size(); ++i)
      units[i % units.size()].kernels.push_back(kernels[i]);
    return units;
  }

  void Compile(bool aligned, Unit& unit) const {
    static const absl::NoDestructor<std::string> kHeadersDigest(
        DigestFiles(gpu::DeviceHeaders()));
    auto [source, entries] =
        gpu::GenerateSource(plan_, {aligned}, unit.kernels);
    unit.entries = std::move(entries);
    const std::vector<std::string> flags =
        gpu::CompilerFlags(gpu_.compute_capability());
    const std::string key = DigestList({{nvrtc_.identity(), DigestList(flags),
                                         *kHeadersDigest, source}}) +
                            ".cubin";
    if (std::optional<std::string> cubin = cache_.Load(key)) {
      unit.cubin = *std::move(cubin);
      unit.was_cached = true;
      return;
    }
    ProgressLine line;
    line.Show("compiling kernels");
    unit.cubin = nvrtc_.Compile(source, gpu::DeviceHeaders(), flags);
    // A full disk costs only time: the cubin is loaded from memory.
    if (unit.cubin.ok()) cache_.Store(key, *unit.cubin).IgnoreError();
  }

  FerriteStatus LoadModules(std::span<const Unit> units, Variant& variant,
                            FerriteError* error) const {
    variant.modules.clear();
    variant.routines.clear();
    variant.functions.assign(plan_.kernels.size(), {});
    for (const Unit& unit : units) {
      cuda::Handle& module = variant.modules.emplace_back();
      FERRITE_TRY(gpu_.LoadModule(unit.cubin->data(), &module, error));
      for (size_t i = 0; i < unit.kernels.size(); ++i) {
        cuda::Function& function = variant.functions[unit.kernels[i]];
        function = Describe(unit.entries[i]);
        FERRITE_TRY(gpu_.FindFunction(module, unit.entries[i].symbol.c_str(),
                                      &function, error));
        if (unit.entries[i].assertion.empty()) continue;
        cuda::Function assertion;
        FERRITE_TRY(gpu_.FindFunction(module, unit.entries[i].assertion.c_str(),
                                      &assertion, error));
        function.assertion = assertion.handle;
      }
    }
    for (size_t i = 0; i < plan_.kernels.size(); ++i) {
      const auto* gemm = As<LibraryGemm>(plan_.kernels[i]);
      if (gemm == nullptr) continue;
      variant.routines.push_back(cuda::MakeBlasGemm(
          gpu_, BlasTypeOf(gemm->operand_type()),
          BlasTypeOf(gemm->result_type()), gemm->scratch_bytes));
      variant.functions[i].routine = variant.routines.back().get();
    }
    return FERRITE_OK;
  }

  const cuda::Gpu& gpu_;
  const Plan& plan_;
  cuda::Nvrtc nvrtc_;
  Cache cache_;
  mutable std::array<Variant, 2> variants_;  // unaligned, then aligned
};

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedKernels>> CompileForGpu(
    const cuda::Gpu& gpu, const Plan& plan, Cache cache,
    const Interrupt& interrupt) {
  for (const Step& step : plan.steps) {
    const size_t parameters = step.buffers.size() + step.sizes.size() + 1;
    if (step.kernel != kNone && parameters > kMaxParameters) {
      return absl::ResourceExhaustedError(
          absl::StrCat("a kernel needs ", parameters,
                       " parameters, but CUDA allows ", kMaxParameters));
    }
  }
  // A driver loads the cubins of its own major version and older ones.
  FERRITE_ASSIGN_OR_RETURN(cuda::Nvrtc nvrtc,
                           cuda::Nvrtc::Load(gpu.driver_version() / 1000));
  auto kernels = std::make_unique<CudaKernels>(gpu, plan, std::move(nvrtc),
                                               std::move(cache));
  FERRITE_RETURN_IF_ERROR(kernels->Load(/*aligned=*/true, interrupt));
  return kernels;
}

}  // namespace ferrite::jit
