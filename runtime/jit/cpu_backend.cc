#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/kernel_headers.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/core/cpu_context.h"
#include "ferrite/runtime/core/host_memory.h"
#include "ferrite/runtime/core/thread_pool.h"
#include "ferrite/runtime/core/tile_dealer.h"
#include "ferrite/runtime/environment.h"
#include "ferrite/runtime/jit/backend.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/runtime/jit/cxx_compiler.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/runtime/jit/host_target.h"
#include "ferrite/runtime/status.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::jit {
namespace {

static_assert(FERRITE_WORKSPACE_ALIGNMENT % cpu::kScratchAlignment == 0);

// Starting the compiler costs about as much as a kernel or two.
constexpr int kKernelsPerUnit = 2;
// Each compiler takes a few hundred megabytes.
constexpr int kMaxUnits = 8;

// The sources of `count` units, which compile in parallel. Kernel i goes to
// unit i % count.
std::vector<std::string> Deal(const Target& target,
                              std::span<const cpu::KernelSource> kernels,
                              int count) {
  std::vector<std::string> units(count);
  for (size_t i = 0; i < kernels.size(); ++i)
    units[i % count] += kernels[i].text;
  for (std::string& unit : units) unit = cpu::TranslationUnit(target, unit);
  return units;
}

// A unit for each thread, unless the cache has the kernels in another number.
std::vector<std::string> ChooseUnits(const Target& target,
                                     std::span<const cpu::KernelSource> kernels,
                                     const CxxCompiler& compiler, int threads) {
  const int most = std::min<int>(
      (kernels.size() + kKernelsPerUnit - 1) / kKernelsPerUnit, kMaxUnits);
  for (int count = most; count > 0; --count) {
    std::vector<std::string> units = Deal(target, kernels, count);
    if (compiler.HasCached(units)) return units;
  }
  return Deal(target, kernels, std::min(most, threads));
}

absl::StatusOr<CxxCompiler> FindCompiler(const CompileOptions& options,
                                         cpu::Isa isa) {
  static const absl::NoDestructor<std::string> kHeadersDigest(
      DigestFiles(cpu::KernelHeaders()));
  FERRITE_ASSIGN_OR_RETURN(Cache cache, Cache::Open(options.cache_dir));
  return CxxCompiler::Find(std::move(cache),
                           {.compiler = options.compiler,
                            .flags = cpu::CompilerFlags(isa),
                            .headers = cpu::KernelHeaders(),
                            .headers_digest = *kHeadersDigest,
                            .prelude = std::string(cpu::kPrelude),
                            .timeout = options.compiler_timeout,
                            .interrupt = options.interrupt});
}

absl::Status LoaderError() {
  const char* reason = dlerror();
  return absl::InternalError(absl::StrCat("cannot load compiled kernels: ",
                                          reason != nullptr ? reason : ""));
}

class CpuKernels : public LoadedKernels {
 public:
  absl::Status Load(const Plan& plan, const CxxCompiler& compiler) {
    FERRITE_ASSIGN_OR_RETURN(const int threads, DefaultThreads());
    std::vector<cpu::KernelSource> sources;
    sources.reserve(plan.kernels.size());
    for (int i = 0; i < plan.kernels.size(); ++i)
      sources.push_back(cpu::GenerateKernel(plan, i));
    FERRITE_ASSIGN_OR_RETURN(
        const CxxCompiler::Libraries libraries,
        compiler.Compile(ChooseUnits(plan.target, sources, compiler, threads)));
    were_cached_ = libraries.were_cached;
    for (const std::filesystem::path& path : libraries.paths) {
      void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (library == nullptr) return LoaderError();
      libraries_.emplace_back(library, dlclose);
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      const auto& [symbol, scratch_bytes] = sources[i].entry_point;
      void* function =
          dlsym(libraries_[i % libraries_.size()].get(), symbol.c_str());
      if (function == nullptr) return LoaderError();
      kernels_.push_back(
          {reinterpret_cast<cpu::KernelFunction*>(function), scratch_bytes});
    }
    return absl::OkStatus();
  }

  bool were_cached() const override { return were_cached_; }

  absl::StatusOr<std::unique_ptr<core::Context>> NewContext(
      const core::Program& program) const override {
    FERRITE_ASSIGN_OR_RETURN(const int threads, DefaultThreads());
    return std::make_unique<core::CpuContext>(program, kernels_, threads);
  }

 private:
  std::vector<std::unique_ptr<void, int (*)(void*)>> libraries_;
  std::vector<core::CpuKernel> kernels_;
  bool were_cached_ = false;
};

class CpuBackend : public Backend {
 public:
  CpuBackend(CompileOptions options, cpu::Isa isa)
      : options_(std::move(options)), isa_(isa) {}

  DLDevice device() const override { return {kDLCPU, 0}; }
  Target target() const override { return HostTarget(cpu::VectorBytes(isa_)); }

  absl::StatusOr<std::unique_ptr<LoadedKernels>> Compile(
      const Plan& plan) const override {
    FERRITE_ASSIGN_OR_RETURN(const CxxCompiler compiler,
                             FindCompiler(options_, isa_));
    auto kernels = std::make_unique<CpuKernels>();
    FERRITE_RETURN_IF_ERROR(kernels->Load(plan, compiler));
    return kernels;
  }

  absl::StatusOr<Memory> Allocate(int64_t bytes) const override {
    const auto block = std::make_shared<core::HostMemory>();
    FERRITE_RETURN_IF_ERROR(CallCore([&](FerriteError* error) {
      return block->Reserve(std::max<int64_t>(bytes, 1), error);
    }));
    return Memory(block, block->data());
  }

  absl::Status Upload(void* to, const void* from,
                      int64_t bytes) const override {
    if (bytes > 0) std::memcpy(to, from, bytes);
    return absl::OkStatus();
  }

  absl::Status Download(void* to, void* from, int64_t bytes) const override {
    return Upload(to, from, bytes);
  }

  absl::Status Copy(void* to, void* from, int64_t bytes,
                    int threads) const override {
    if (threads <= 0) {
      FERRITE_ASSIGN_OR_RETURN(threads, DefaultThreads());
    }
    // One piece for each thread: the C library picks its method by the length.
    const int64_t piece = (bytes + threads - 1) / threads;
    core::TileDealer dealer;
    dealer.Reset(threads, threads);
    core::RunOnPool(copy_pool_, threads, [&](int32_t worker) {
      dealer.Deal(worker, [&](int64_t first, int64_t end) {
        const int64_t begin = std::min(first * piece, bytes);
        std::memcpy(static_cast<char*>(to) + begin,
                    static_cast<char*>(from) + begin,
                    std::min(end * piece, bytes) - begin);
      });
    });
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<double>> Time(
      int count, absl::FunctionRef<absl::Status(int)> work) const override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds(count);
    for (int i = 0; i < count; ++i) {
      const Clock::time_point start = Clock::now();
      FERRITE_RETURN_IF_ERROR(work(i));
      seconds[i] = std::chrono::duration<double>(Clock::now() - start).count();
    }
    return seconds;
  }

 private:
  CompileOptions options_;
  cpu::Isa isa_;
  mutable core::ThreadPool copy_pool_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> OpenCpu(
    const CompileOptions& options) {
  const cpu::Isa isa = options.isa.value_or(cpu::BestHostIsa());
  if (!cpu::HostSupports(isa)) {
    return absl::UnavailableError(
        absl::StrCat("this CPU lacks the instruction set ", cpu::Name(isa)));
  }
  return std::make_unique<CpuBackend>(options, isa);
}

}  // namespace ferrite::jit
