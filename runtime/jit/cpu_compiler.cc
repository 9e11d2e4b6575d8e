#include "ferrite/runtime/jit/cpu_compiler.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "ferrite/codegen_cpu/generator.h"
#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/kernel_headers.h"
#include "ferrite/ir/status_macros.h"
#include "ferrite/runtime/compile_options.h"
#include "ferrite/runtime/jit/cache.h"
#include "ferrite/runtime/jit/cxx_compiler.h"
#include "ferrite/runtime/jit/digest.h"
#include "ferrite/scheduler/target.h"

namespace ferrite::jit {
namespace {

// Starting the compiler costs about as much as a kernel or two.
constexpr int kKernelsPerUnit = 2;
// Each compiler takes a few hundred megabytes.
constexpr int kMaxUnits = 8;

// Null if that fails.
std::shared_ptr<void> OpenLibrary(const std::filesystem::path& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : std::shared_ptr<void>(library, dlclose);
}

CompiledKernel FindKernel(const std::shared_ptr<void>& library,
                          const cpu::KernelSource& source) {
  if (library == nullptr) return {};
  void* const symbol = dlsym(library.get(), source.entry_point.symbol.c_str());
  return {reinterpret_cast<cpu::KernelFunction*>(symbol), library};
}

}  // namespace

absl::StatusOr<CpuCompiler> CpuCompiler::Find(const CompileOptions& options,
                                              cpu::Isa isa,
                                              const Target& target) {
  static const absl::NoDestructor<std::string> kHeadersDigest(
      DigestFiles(cpu::KernelHeaders()));
  FERRITE_ASSIGN_OR_RETURN(Cache cache, Cache::Open(options.cache_dir));
  FERRITE_ASSIGN_OR_RETURN(
      CxxCompiler compiler,
      CxxCompiler::Find(std::move(cache),
                        {.compiler = options.compiler,
                         .flags = cpu::CompilerFlags(isa),
                         .headers = cpu::KernelHeaders(),
                         .headers_digest = *kHeadersDigest,
                         .prelude = std::string(cpu::kPrelude),
                         .timeout = options.compiler_timeout,
                         .interrupt = options.interrupt}));
  return CpuCompiler(std::move(compiler), target);
}

std::string CpuCompiler::KeyOf(const cpu::KernelSource& source) const {
  return compiler_.Key(source.text) + ".kernel";
}

std::vector<CompiledKernel> CpuCompiler::FindCached(Sources sources) const {
  const Cache& cache = compiler_.cache();
  std::map<std::string, std::shared_ptr<void>> libraries;
  std::vector<CompiledKernel> kernels(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const std::optional<std::string> key = cache.Load(KeyOf(*sources[i]));
    if (!key) continue;
    const auto [entry, is_new] = libraries.try_emplace(*key);
    if (const auto path = is_new ? cache.FindFile(*key) : std::nullopt)
      entry->second = OpenLibrary(*path);
    kernels[i] = FindKernel(entry->second, *sources[i]);
  }
  return kernels;
}

absl::StatusOr<std::vector<CompiledKernel>> CpuCompiler::Compile(
    Sources sources, int processes) const {
  // Kernel i goes to unit i % count.
  const size_t count =
      std::min<size_t>((sources.size() + kKernelsPerUnit - 1) / kKernelsPerUnit,
                       std::min(processes, kMaxUnits));
  std::vector<std::string> units(count);
  for (size_t i = 0; i < sources.size(); ++i)
    units[i % count] += sources[i]->text;
  for (std::string& unit : units) unit = cpu::TranslationUnit(target_, unit);
  FERRITE_ASSIGN_OR_RETURN(const CxxCompiler::Libraries built,
                           compiler_.Compile(units));
  std::vector<CompiledKernel> kernels;
  for (size_t i = 0; i < sources.size(); ++i) {
    const std::filesystem::path& path = built[i % count];
    kernels.push_back(
        FindKernel(i < count ? OpenLibrary(path) : kernels[i % count].library,
                   *sources[i]));
    if (kernels.back().function == nullptr) {
      const char* const reason = dlerror();
      return absl::InternalError(absl::StrCat("cannot load compiled kernels: ",
                                              reason != nullptr ? reason : ""));
    }
    FERRITE_RETURN_IF_ERROR(
        compiler_.cache().Store(KeyOf(*sources[i]), path.filename().native()));
  }
  return kernels;
}

}  // namespace ferrite::jit
