#include "ferrite/runtime/aot/cpu_library.h"

#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "ferrite/runtime/aot/loaded_program.h"
#include "ferrite/runtime/aot/weights.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/core/host_memory.h"
#include "ferrite/runtime/core/thread_count.h"
#include "ferrite/runtime/core/thread_pool.h"

namespace ferrite::aot {
namespace {

class CpuProgram : public LoadedProgram {
 public:
  CpuProgram(std::span<const CpuVariant* const> variants,
             const Weights& weights, const LoadOptions& options) {
    const auto usable = [](const CpuVariant& variant) {
      return variant.is_supported();
    };
    Attempt([&](FerriteError* error) {
      FERRITE_TRY(Choose(variants, options.variant, usable, &variant_, error));
      FERRITE_TRY(OpenWeights(weights, options.weights_path, &weights_, error));
      Relocate(*variant_->program, weights, weights_.get(), 0);
      return FERRITE_OK;
    });
  }

  std::string_view variant() const override { return variant_->name; }

  FerriteStatus Allocate(int64_t bytes, std::shared_ptr<void>* memory,
                         FerriteError* error) const override {
    const auto block = std::make_shared<core::HostMemory>();
    FERRITE_TRY(block->Reserve(bytes, error));
    *memory = {block, block->data()};
    return FERRITE_OK;
  }

  FerriteStatus Fill(void* to, const void* from, int64_t bytes, void*,
                     FerriteError*) const override {
    from == nullptr ? std::memset(to, 0, bytes) : std::memcpy(to, from, bytes);
    return FERRITE_OK;
  }

 private:
  FerriteStatus MakeContext(std::unique_ptr<core::Context>* context,
                            FerriteError* error) const override {
    int threads = 0;
    FERRITE_TRY(core::DefaultThreads(&threads, error));
    *context = std::make_unique<core::CpuContext>(program(), variant_->kernels,
                                                  threads);
    return FERRITE_OK;
  }

  const CpuVariant* variant_ = nullptr;
  std::shared_ptr<const unsigned char> weights_;
};

}  // namespace

bool SupportsBaseline() { return true; }

// Highway can tell too, but a library would then have to link it.
#ifdef __x86_64__

bool SupportsAvx2() {
  __builtin_cpu_init();  // A library may be loaded before main.
  // Clang's __builtin_cpu_supports has only lately learnt of F16C.
  unsigned a = 0, b = 0, c = 0, d = 0;
  const bool f16c = __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_F16C) != 0;
  return f16c && __builtin_cpu_supports("avx2") &&
         __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2");
}

bool SupportsAvx512() {
  return SupportsAvx2() && __builtin_cpu_supports("avx512f") &&
         __builtin_cpu_supports("avx512cd") &&
         __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw");
}

#endif  // __x86_64__

std::shared_ptr<const LoadedProgram> LoadCpu(
    std::span<const CpuVariant* const> variants, const Weights& weights,
    const LoadOptions& options) {
  return std::make_shared<CpuProgram>(variants, weights, options);
}

}  // namespace ferrite::aot
