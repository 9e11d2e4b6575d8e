#include "ferrite/runtime/cuda/blas.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferrite/runtime/core/failure.h"
#include "ferrite/runtime/cuda/blas_api.h"
#include "ferrite/runtime/cuda/gpu.h"
#include "ferrite/runtime/cuda/toolkit.h"

namespace ferrite::cuda {
namespace {

// Plans are made anew, rather than kept for every size that has been seen.
constexpr size_t kMostPlans = 256;
constexpr uint32_t kBestAlignment = 16;

// Null if it is missing.
const BlasApi* Api(int newest_major = 0) {
  static const std::optional<BlasApi> api = [&]() -> std::optional<BlasApi> {
    void* library = OpenToolkitLibrary("libcublasLt", "cublas", newest_major);
    BlasApi found;
    if (library == nullptr || found.Bind(library) != nullptr)
      return std::nullopt;
    return found;
  }();
  return api ? &*api : nullptr;
}

int BytesOf(BlasType type) {
  return type == kBlasF64 ? 8 : type == kBlasF32 ? 4 : 2;
}

// One of the library's objects.
struct Destroy {
  void operator()(void* object) const { function(object); }
  int (*function)(void*) = nullptr;
};
using Object = std::unique_ptr<void, Destroy>;

// Its lines are `pitch` apart. They run along its second axis, unless it is
// flipped.
struct Matrix {
  char* address;
  BlasType type;
  std::array<int64_t, 2> extents;
  int64_t batch_stride, pitch;
  bool flipped;

  char* End(int64_t batches) const {
    return address +
           BytesOf(type) * ((batches - 1) * batch_stride +
                            (extents[flipped] - 1) * pitch + extents[!flipped]);
  }

  uint32_t Alignment() const {
    const uint64_t bits = reinterpret_cast<uintptr_t>(address) |
                          kBestAlignment |
                          (batch_stride | pitch) * BytesOf(type);
    return 1U << std::countr_zero(bits);
  }
};

class BlasGemm : public Routine {
 public:
  BlasGemm(const Gpu& gpu, BlasType operands, BlasType result,
           int64_t workspace_bytes)
      : gpu_(gpu),
        operands_(operands),
        result_(result),
        workspace_bytes_(workspace_bytes) {}

  BlasGemm(const BlasGemm&) = delete;
  BlasGemm& operator=(const BlasGemm&) = delete;

  // The library waits for whichever GPU is current, and would open the first.
  ~BlasGemm() override {
    gpu_.WithContext(
        [&] {
          handle_.reset();
          return FERRITE_OK;
        },
        nullptr);
  }

  FerriteStatus Launch(std::span<void* const> buffers,
                       std::span<const int64_t> sizes, void* stream,
                       FerriteError* error) const override {
    const auto matrix = [&](int i, BlasType type, int first, int second) {
      const std::span own = sizes.subspan(4 + 4 * i);
      return Matrix{static_cast<char*>(buffers[i]) + own[0] * BytesOf(type),
                    type,
                    {sizes[first], sizes[second]},
                    own[1],
                    own[2],
                    own[3] != 0};
    };
    Matrices matrices = {matrix(0, operands_, 1, 3), matrix(1, operands_, 2, 3),
                         matrix(2, result_, 1, 2)};
    // The library's bits depend on alignment, so a buffer that lacks it is
    // copied.
    for (int i = 0; i < 3; ++i) {
      if (reinterpret_cast<uintptr_t>(buffers[i]) % kBestAlignment == 0)
        continue;
      const int64_t bytes =
          matrices[i].End(sizes[0]) - static_cast<char*>(buffers[i]);
      return gpu_.Lend(
          bytes, stream,
          [&](void* copy) {
            std::vector<void*> moved(buffers.begin(), buffers.end());
            moved[i] = copy;
            FERRITE_TRY(gpu_.Copy(copy, buffers[i], bytes, error, stream));
            FERRITE_TRY(Launch(moved, sizes, stream, error));
            return i < 2 ? FERRITE_OK
                         : gpu_.Copy(buffers[i], copy, bytes, error, stream);
          },
          error);
    }
    // The library's lines are the columns of its result.
    if (!matrices[2].flipped) std::swap(matrices[0], matrices[1]);
    std::vector<int64_t> key(sizes.begin(), sizes.end());
    for (const Matrix& each : matrices) key.push_back(each.Alignment());

    const std::scoped_lock lock(mutex_);
    return gpu_.WithContext(
        [&] {
          auto known = plans_.find(key);
          if (known == plans_.end()) {
            Plan plan;
            FERRITE_TRY(Check(MakePlan(matrices, sizes[0], plan), error));
            if (plans_.size() == kMostPlans) plans_.clear();
            known = plans_.emplace(key, std::move(plan)).first;
          }
          return Check(Run(known->second, matrices, buffers[3], stream), error);
        },
        error);
  }

 private:
  using Matrices = std::array<Matrix, 3>;
  struct Plan {
    Object product;
    std::array<Object, 3> layouts;
    BlasChoice choice = {};
  };

  static FerriteStatus Check(int status, FerriteError* error) {
    if (status == 0) return FERRITE_OK;
    if (status == kBlasOutOfMemory)
      return core::Failure(FERRITE_RESOURCE_EXHAUSTED, error)
             << "cuBLASLt is out of memory";
    return core::Failure(FERRITE_INTERNAL, error)
           << "cuBLASLt cannot multiply these matrices (status " << status
           << ")";
  }

  // Returns the first status that is not 0.
  int MakePlan(const Matrices& matrices, int64_t batches, Plan& plan) const {
    if (batches > std::numeric_limits<int32_t>::max()) return kBlasNotSupported;
    int status = 0;
    const auto make = [&](auto create, int (*destroy)(void*),
                          auto... arguments) {
      void* object = nullptr;
      if (status == 0) status = create(&object, arguments...);
      return Object(object, {destroy});
    };
    const auto set = [&](auto function, const Object& object, int attribute,
                         auto value) {
      if (status == 0)
        status = function(object.get(), attribute, &value, sizeof(value));
    };
    if (handle_ == nullptr)
      handle_ = make(api_.cublasLtCreate, api_.cublasLtDestroy);
    const bool is_double = operands_ == kBlasF64;
    plan.product = make(
        api_.cublasLtMatmulDescCreate, api_.cublasLtMatmulDescDestroy,
        is_double ? kComputeF64 : kComputeF32, is_double ? kBlasF64 : kBlasF32);
    set(api_.cublasLtMatmulDescSetAttribute, plan.product,
        kProductTransposeFirst, int32_t{!matrices[0].flipped});
    set(api_.cublasLtMatmulDescSetAttribute, plan.product,
        kProductTransposeFirst + 1, int32_t{matrices[1].flipped});
    for (int i = 0; i < 3; ++i) {
      const Matrix& matrix = matrices[i];
      plan.layouts[i] = make(
          api_.cublasLtMatrixLayoutCreate, api_.cublasLtMatrixLayoutDestroy,
          matrix.type, matrix.extents[!matrix.flipped],
          matrix.extents[matrix.flipped], std::max<int64_t>(matrix.pitch, 1));
      set(api_.cublasLtMatrixLayoutSetAttribute, plan.layouts[i],
          kLayoutBatchCount, static_cast<int32_t>(batches));
      set(api_.cublasLtMatrixLayoutSetAttribute, plan.layouts[i],
          kLayoutBatchStride, matrix.batch_stride);
    }
    const Object wishes = make(api_.cublasLtMatmulPreferenceCreate,
                               api_.cublasLtMatmulPreferenceDestroy);
    set(api_.cublasLtMatmulPreferenceSetAttribute, wishes,
        kPreferenceWorkspaceBytes, workspace_bytes_);
    // Partial sums are not to be rounded to the result's type.
    set(api_.cublasLtMatmulPreferenceSetAttribute, wishes,
        kPreferenceReductions, kReduceInComputeType);
    for (int i = 0; i < 4; ++i)
      set(api_.cublasLtMatmulPreferenceSetAttribute, wishes,
          kPreferenceAlignmentOfFirst + i,
          matrices[std::min(i, 2)].Alignment());
    if (status != 0) return status;
    const auto& [a, b, c] = plan.layouts;
    int found = 0;
    status = api_.cublasLtMatmulAlgoGetHeuristic(
        handle_.get(), plan.product.get(), a.get(), b.get(), c.get(), c.get(),
        wishes.get(), 1, &plan.choice, &found);
    return status == 0 && found == 0 ? kBlasNotSupported : status;
  }

  int Run(Plan& plan, const Matrices& matrices, void* workspace,
          void* stream) const {
    const double wide_one = 1, zero = 0;
    const float one = 1;
    const auto& [a, b, c] = plan.layouts;
    return api_.cublasLtMatmul(
        handle_.get(), plan.product.get(),
        operands_ == kBlasF64 ? static_cast<const void*>(&wide_one) : &one,
        matrices[0].address, a.get(), matrices[1].address, b.get(), &zero,
        matrices[2].address, c.get(), matrices[2].address, c.get(),
        plan.choice.algorithm, workspace, workspace_bytes_, stream);
  }

  const BlasApi& api_ = *Api();
  const Gpu& gpu_;
  BlasType operands_, result_;
  uint64_t workspace_bytes_;
  mutable std::mutex mutex_;  // guards the rest
  mutable Object handle_;
  mutable std::map<std::vector<int64_t>, Plan> plans_;
};

}  // namespace

bool HasBlas(int newest_major) { return Api(newest_major) != nullptr; }

std::unique_ptr<Routine> MakeBlasGemm(const Gpu& gpu, BlasType operands,
                                      BlasType result,
                                      int64_t workspace_bytes) {
  return std::make_unique<BlasGemm>(gpu, operands, result, workspace_bytes);
}

}  // namespace ferrite::cuda
