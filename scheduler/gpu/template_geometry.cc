#include "ferrite/scheduler/gpu/template_geometry.h"

#include <algorithm>
#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

constexpr int kSharedAlignment = 1024;
// What a pipeline needs besides its stages, and what the sums of a pipelined
// GEMM leave through.
constexpr int kBarrierBytes = 256;
constexpr int kEpilogueBytes = 32 << 10;

constexpr int kRegistersPerCore = 64 << 10;
// What a thread needs besides its sums, with tensor cores and without.
constexpr int kSpareRegisters = 60;
constexpr int kSpareSimtRegisters = 90;

int FixedBytes(const GpuGemmTiling& tiling) {
  return kSharedAlignment + (tiling.pipeline ? kBarrierBytes : 0);
}

}  // namespace

int GemmSharedBytes(const GpuGemmTiling& tiling, int element_bytes,
                    const Expr& k) {
  const GemmTile& tile = tiling.tile;
  const int64_t stage = (tile.m + tile.n) * kTileLineBytes;
  if (tiling.pipeline)
    return FixedBytes(tiling) + tiling.stages * stage + kEpilogueBytes;
  // A short K never reaches the later stages.
  const int64_t stages = std::min<int64_t>(
      tiling.stages, CeilDiv(k, tile.k).AsConstant().value_or(tiling.stages));
  // The sums leave through the stages' memory, in padded rows.
  return FixedBytes(tiling) +
         std::max(stages * stage,
                  (tile.m + 8) * (tile.n + 8) * std::max(element_bytes, 4));
}

int AttentionSharedBytes(const GpuGemmTiling& tiling, int element_bytes,
                         int dots, int values) {
  const GemmTile& tile = tiling.tile;
  const int64_t features = dots * tiling.padded_features;
  const int query_stages = tiling.pipeline ? tiling.pipeline->query_stages : 1;
  return FixedBytes(tiling) +
         element_bytes *
             (query_stages * tile.m * features +
              tiling.stages * tile.k * (features + values * tile.n));
}

int ResidentBlocks(const GpuGemmTiling& tiling, const TemplateKernel& kernel,
                   int64_t columns, const Target& target) {
  const int64_t registers =
      (kernel.suits_tensor_cores() ? kSpareRegisters : kSpareSimtRegisters) +
      columns / 2 * (ByteSize(kernel.operand_type()) == 8 ? 2 : 1);
  return std::max<int64_t>(
      1, std::min<int64_t>(target.shared_bytes / tiling.shared_bytes,
                           kRegistersPerCore / (registers * tiling.threads)));
}

bool MayPipeline(const TemplateKernel& kernel, const ScheduleContext& context) {
  const ForcedGemm forced = context.options.gemm;
  // One warpgroup cannot also compute operands as fast as the others use them.
  const bool only_copies =
      std::ranges::all_of(kernel.callbacks, [&](const Callback& callback) {
        // Unless TMA rounds it, it passes through registers.
        if (kernel.is_tf32 && callback.role == Role::kB)
          return SuitsTma(callback);
        return callback.direct || !IsPrologue(callback.role);
      });
  // A transposed epilogue is slower, and only TF32 cannot avoid it by
  // exchanging its operands.
  return CanPipeline(context.target) && context.target.cores > 1 &&
         kernel.suits_tensor_cores() && forced != ForcedGemm::kTemplate &&
         (!kernel[Role::kEpilogue].transposed || kernel.is_tf32) &&
         (forced == ForcedGemm::kPipelined || only_copies);
}

}  // namespace ferrite
