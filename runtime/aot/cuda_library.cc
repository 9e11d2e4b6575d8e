#include "ferrite/runtime/aot/cuda_library.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "ferrite/runtime/aot/loaded_program.h"
#include "ferrite/runtime/aot/weights.h"
#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/cuda/cuda_context.h"
#include "ferrite/runtime/cuda/gpu.h"

namespace ferrite::aot {
namespace {

class CudaProgram : public LoadedProgram, public cuda::Kernels {
 public:
  CudaProgram(std::span<const CudaVariant* const> variants,
              const Weights& weights, const LoadOptions& options) {
    Attempt([&](FerriteError* error) {
      FERRITE_TRY(gpu_.Open(options.device_index, error));
      const auto usable = [&](const CudaVariant& variant) {
        return variant.Serves(gpu_.compute_capability());
      };
      FERRITE_TRY(Choose(variants, options.variant, usable, &variant_, error));
      FERRITE_TRY(Upload(weights, options.weights_path, error));
      Relocate(*variant_->program, weights, constants_.get(),
               options.device_index);
      // Both now, so that no call has to wait for one.
      FERRITE_TRY(LoadModule(variant_->unaligned, unaligned_, error));
      return LoadModule(variant_->aligned, aligned_, error);
    });
  }

  std::string_view variant() const override { return variant_->name; }

  FerriteStatus Allocate(int64_t bytes, std::shared_ptr<void>* memory,
                         FerriteError* error) const override {
    cuda::Handle handle;
    FERRITE_TRY(gpu_.Allocate(bytes, &handle, error));
    *memory = std::move(handle);
    return FERRITE_OK;
  }

  FerriteStatus Fill(void* to, const void* from, int64_t bytes, void* stream,
                     FerriteError* error) const override {
    if (from == nullptr) return gpu_.Clear(to, bytes, stream, error);
    return gpu_.Copy(to, const_cast<void*>(from), bytes, error, stream);
  }

  FerriteStatus Await(FerriteError* error) const override {
    return gpu_.Synchronize(nullptr, error);
  }

  FerriteStatus Get(bool aligned, std::span<const cuda::Function>* functions,
                    FerriteError*) const override {
    *functions = (aligned ? aligned_ : unaligned_).functions;
    return FERRITE_OK;
  }

 private:
  struct Module {
    cuda::Handle handle;
    std::vector<cuda::Function> functions;
  };

  FerriteStatus MakeContext(std::unique_ptr<core::Context>* context,
                            FerriteError* error) const override {
    auto made = std::make_unique<cuda::CudaContext>(program(), gpu_, *this);
    FERRITE_TRY(made->Initialize(error));
    *context = std::move(made);
    return FERRITE_OK;
  }

  FerriteStatus Upload(const Weights& weights, std::string_view path,
                       FerriteError* error) {
    std::shared_ptr<const unsigned char> bytes;
    FERRITE_TRY(OpenWeights(weights, path, &bytes, error));
    FERRITE_TRY(gpu_.Allocate(weights.bytes, &constants_, error));
    return gpu_.Upload(constants_.get(), bytes.get(), weights.bytes, error);
  }

  FerriteStatus LoadModule(const CudaModule& from, Module& module,
                           FerriteError* error) const {
    if (from.kernels.empty()) return FERRITE_OK;
    FERRITE_TRY(gpu_.LoadModule(from.image, &module.handle, error));
    for (const CudaKernel& kernel : from.kernels) {
      module.functions.push_back({.threads = kernel.threads,
                                  .shared_bytes = kernel.shared_bytes,
                                  .mapped = kernel.mapped});
      FERRITE_TRY(gpu_.FindFunction(module.handle, kernel.symbol,
                                    &module.functions.back(), error));
    }
    return FERRITE_OK;
  }

  cuda::Gpu gpu_;
  const CudaVariant* variant_ = nullptr;
  cuda::Handle constants_;
  Module unaligned_;
  Module aligned_;
};

}  // namespace

std::shared_ptr<const LoadedProgram> LoadCuda(
    std::span<const CudaVariant* const> variants, const Weights& weights,
    const LoadOptions& options) {
  return std::make_shared<CudaProgram>(variants, weights, options);
}

}  // namespace ferrite::aot
