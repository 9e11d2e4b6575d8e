#include "ferrite/scheduler/gpu/thin_tiling.h"

#include <algorithm>
#include <cstdint>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/gemm/gemm_rules.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/rounding.h"

namespace ferrite {
namespace {

// A warp multiplies 16 rows of the weights by 8 of A, and four of its threads
// share each of those rows.
constexpr int64_t kWeightRows = 16;
constexpr int64_t kRowsAtOnce = 8;
constexpr int64_t kThreadsPerRow = 4;

constexpr int64_t kLeastWarps = 4;
constexpr int64_t kMostWarps = 16;
constexpr int64_t kMostStages = 4;
constexpr int64_t kMostVectors = 8;

}  // namespace

GemmTiling TileGpuThinGemm(const ThinGemm& kernel,
                           const ScheduleContext& context) {
  const GemmProblem problem(kernel, context);
  const DType type = kernel.operand_type();
  const int64_t most = MostGpuThinRows(type);
  const int64_t rows =
      std::clamp<int64_t>(kernel.shape.m.AsConstant().value_or(most), 1, most);
  const GemmTile tile = {
      rows < kRowsAtOnce ? PowerAbove(rows) : RoundUp(rows, kRowsAtOnce),
      kWeightRows, kThreadsPerRow * kernel[Role::kB].lanes};
  const int dots = kernel.Has(Role::kOtherB) ? 2 : 1;
  const int64_t steps = DivideUp(problem.k, tile.k);
  // One block must keep a multiprocessor's memory busy, unless there are many.
  const bool is_alone = problem.Rounds(tile, context.target.cores) <= 2;
  int64_t warps = std::min(is_alone ? kMostWarps : kLeastWarps, steps);
  int64_t stages = is_alone ? kMostStages / 2 : kMostStages / dots;
  // A's vectors wait in registers too.
  const int64_t vectors =
      tile.m * kernel[Role::kB].lanes / kernel[Role::kA].lanes;
  const int64_t room =
      type == DType::kF32 ? kMostVectors : kMostVectors * kRowsAtOnce;
  stages = std::clamp<int64_t>(room / vectors, 1,
                               std::min(stages, DivideUp(steps, warps)));
  return GpuGemmTiling{
      .tile = tile,
      .stages = static_cast<int>(stages),
      .threads = static_cast<int>(warps * kGpuWarp),
      .shared_bytes = static_cast<int>(warps * (dots * tile.m * tile.n + 1) *
                                       ByteSize(DType::kF32))};
}

// Without tensor cores, more rows are bound by arithmetic.
int64_t MostGpuThinRows(DType type) {
  if (ComputeType(type) != DType::kF32) return 0;
  return type == DType::kF32 ? kRowsAtOnce : 4 * kRowsAtOnce;
}

}  // namespace ferrite
