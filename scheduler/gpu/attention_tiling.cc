#include "ferrite/scheduler/gpu/attention_tiling.h"

#include <algorithm>
#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/gemm/callbacks.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/gpu/template_geometry.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

constexpr int64_t kRows = kWarpgroupRows;

int64_t Padded(int64_t extent) { return std::max(PowerAbove(extent), kRows); }

bool IsAllByTma(const TemplateKernel& kernel) {
  return std::ranges::all_of(kernel.callbacks, [](const Callback& callback) {
    return !IsPrologue(callback.role) || SuitsTma(callback);
  });
}

// A block with `warpgroups` that multiply.
GpuGemmTiling Plain(int64_t warpgroups, int64_t n, int64_t features,
                    int element_bytes) {
  GpuGemmTiling tiling = {.tile = {warpgroups * kRows, n, kRows},
                          .stages = 2,
                          .threads = BlockThreads(warpgroups, false),
                          .padded_features = features};
  tiling.shared_bytes = AttentionSharedBytes(tiling, element_bytes);
  return tiling;
}

// It has fewer `stages` if shared memory is short.
GpuGemmTiling Pipelined(const TemplateKernel& kernel, GemmTile tile, int stages,
                        int64_t features, const Target& target) {
  const int dots = kernel.Has(Role::kOtherKeys) ? 2 : 1;
  // The next tile's queries are fetched early, if there is room.
  const int query_stages = dots * features <= 2 * kRows ? 2 : 1;
  GpuGemmTiling tiling = {.tile = tile,
                          .stages = stages,
                          .threads = BlockThreads(tile.m / kRows, true),
                          .padded_features = features,
                          .pipeline = Pipeline{.blocks = target.cores,
                                               .query_stages = query_stages}};
  const int values =
      std::ranges::count_if(kernel.callbacks, [](const Callback& c) {
        return (c.role == Role::kValues || c.role == Role::kOtherValues) &&
               !c.same_as;
      });
  const auto bytes = [&] {
    return AttentionSharedBytes(tiling, ByteSize(kernel.operand_type()), dots,
                                values);
  };
  while (tiling.stages > 2 && bytes() > target.shared_bytes) --tiling.stages;
  tiling.shared_bytes = bytes();
  return tiling;
}

}  // namespace

GemmTiling TileGpuAttention(const AttentionKernel& kernel,
                            const ScheduleContext& context) {
  const GemmProblem problem(kernel, context);
  const Target& target = context.target;
  const int64_t n = Padded(problem.n), features = Padded(kernel.features);
  const int64_t head = std::max(n, features);
  GpuGemmTiling tiling = Plain(2, n, features, problem.element_bytes);
  const bool is_large =
      problem.Rounds(tiling.tile, target.cores) > 1 && problem.m > kRows;
  if (MayPipeline(kernel, context) && head <= 2 * kRows &&
      (is_large || context.options.gemm == ForcedGemm::kPipelined)) {
    // Small heads leave the tensor cores waiting for the weights, unless there
    // are many warpgroups.
    const bool is_narrow =
        head == kRows && problem.m > 2 * kRows && IsAllByTma(kernel);
    const GemmTile tile = is_narrow ? GemmTile{4 * kRows, n, kRows}
                                    : GemmTile{2 * kRows, n, 2 * kRows};
    // The supplier must be far enough ahead to classify the next tile's blocks.
    const int stages = is_narrow && kernel.Has(Role::kBlockKinds) ? 8
                       : head == kRows                            ? 4
                                                                  : 2;
    return Pipelined(kernel, tile, stages, features, target);
  }
  if (!is_large || tiling.shared_bytes > target.shared_bytes)
    tiling = Plain(1, n, features, problem.element_bytes);
  tiling.resident_blocks =
      ResidentBlocks(tiling, kernel, n + tiling.tile.k, target);
  return tiling;
}

GemmTiling TileGpuBackToBack(const BackToBackGemm& kernel,
                             const ScheduleContext& context) {
  const int64_t n = Padded(context.Hint(kernel.shape.n)),
                features = Padded(kernel.features);
  return Pipelined(kernel, {2 * kRows, n, kRows}, /*stages=*/4, features,
                   context.target);
}

int64_t CountGpuKeyParts(const GemmProblem& problem, bool is_bounded,
                         const Target& target) {
  const int64_t blocks_per_core = is_bounded ? 1 : 2;
  // The parts of bounded keys are short while a cache is nearly empty.
  const int64_t least_keys = is_bounded ? kRows : 256;
  // Fewer do not pay for the second kernel.
  constexpr int64_t kLeastParts = 3;
  constexpr int64_t kMostParts = 64;
  const double tiles =
      static_cast<double>(problem.batch) * DivideUp(problem.m, kRows);
  const int64_t parts =
      std::min({static_cast<int64_t>(blocks_per_core * target.cores / tiles),
                problem.k / least_keys, kMostParts});
  return parts < kLeastParts ? 1 : parts;
}

// The largest for which the smallest block finds shared memory. Registers end
// at 256 columns of sums.
int64_t MostGpuHeadSize(DType type, const Target& target) {
  const int bytes = std::max(ByteSize(type), 2);
  int64_t head = 256;
  while (head >= kRows &&
         Plain(1, head, head, bytes).shared_bytes > target.shared_bytes)
    head /= 2;
  return head < kRows ? 0 : head;
}

}  // namespace ferrite
