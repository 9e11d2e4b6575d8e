#include "ferrite/codegen_cpu/template_scratch.h"

#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/convolution_kernel.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"

namespace ferrite::cpu {
namespace {

// Each of a template's arrays is a product of two of its tile's extents, none
// of which is padded by more than this.
constexpr int64_t kPadding = 64;
// For rounding the arrays up to cache lines.
constexpr int64_t kSpareBytes = 1024;

int64_t BytesOf(int64_t elements, const TemplateKernel& kernel) {
  return elements * ByteSize(kernel.operand_type()) + kSpareBytes;
}

// `more` is what the kind keeps beside a tile's N.
int64_t TileBytes(const TemplateKernel& kernel, int64_t more = 0) {
  const GemmTile& tile = kernel.tile();
  const int64_t m = tile.m + kPadding, n = tile.n + kPadding + more,
                k = tile.k + kPadding;
  return BytesOf((m + k) * n + kPadding * k, kernel);
}

}  // namespace

int64_t ScratchBytes(const GemmKernel& kernel) {
  const int64_t run = kernel[Role::kA].run;
  const int64_t runs = run > 0 ? kernel.tile().k / run + 2 : 0;
  return TileBytes(kernel) + runs * kPadding * sizeof(void*);
}

int64_t ScratchBytes(const ThinGemm& kernel) {
  const GemmTile& tile = kernel.tile();
  return BytesOf(tile.m * (tile.n + tile.k + 2 * kPadding), kernel);
}

int64_t ScratchBytes(const DepthwiseKernel& kernel) {
  return TileBytes(kernel) +
         kernel.window.rows * CountPositions(kernel) * sizeof(void*);
}

int64_t ScratchBytes(const WinogradKernel& kernel) {
  const GemmTile& tile = kernel.tile();
  const int64_t channels = kernel[Role::kA].run;
  // Each GEMM has a matrix of pixels, of weights and of sums, and there are 9
  // of weights as they were.
  const int64_t side = kernel.patch_side, gemms = (side + 2) * (side + 2);
  return TileBytes(kernel) +
         BytesOf(gemms * (tile.m + 1) * (channels + 2 * kPadding) +
                     (gemms + 9) * (tile.k + 2) * kPadding +
                     side * side * tile.m * (tile.n + kPadding),
                 kernel);
}

int64_t ScratchBytes(const AttentionKernel& kernel) {
  return TileBytes(kernel, kernel.features + kPadding);
}

int64_t ScratchBytes(const BackToBackGemm& kernel) {
  return TileBytes(kernel, 2 * (kernel.features + kPadding));
}

int64_t CountPositions(const DepthwiseKernel& kernel) {
  const Window& window = kernel.window;
  return kernel.tile().m * window.stride + window.taps * window.dilation;
}

}  // namespace ferrite::cpu
