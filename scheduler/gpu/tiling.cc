#include "ferrite/scheduler/gpu/tiling.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <variant>

#include "ferrite/ir/dtype.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/gpu/draft.h"
#include "ferrite/scheduler/gpu/reduction_tiling.h"
#include "ferrite/scheduler/gpu/transposed_tiling.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {
namespace {

// About one batch for one warp, which then needs no barrier.
constexpr int64_t kStripColumns = 1024;

// A thread keeps about four vectors, of which it should use at least one. Short
// rows are not assumed to be aligned.
constexpr RowBand kRowBands[] = {{16, 11},      {64, 43},     {256, 171},
                                 {1024, 768},   {4096, 3072}, {16384, 8192},
                                 {65536, 32768}};

// True if a point loads more that belongs to its column, such as a batch norm's
// parameters, than it does of the large tensors.
bool IsMostlyColumns(const GpuDraft& draft) {
  const TilingRequest& request = draft.request;
  int64_t bytes = 0;
  for (const AccessSummary& access : request.accesses) {
    if (access.index.VariableSet() == Only(request.vector_loop))
      bytes += ByteSize(access.dtype);
  }
  return request.loops.size() > 1 && !draft.tiling.peel &&
         request.loops.extents[request.vector_loop].is_constant() &&
         bytes > 2 * draft.LoadedBytes();
}

void TilePointwise(GpuDraft& draft) {
  const int64_t vectors = draft.ParallelVectors();
  int64_t threads = draft.BlockThreads(), steps = draft.BatchSteps();
  // If a block takes whole rows, a thread loads those once for all its steps.
  if (const int64_t unit = std::lcm(draft.LoopVectors(), kGpuWarp);
      unit <= 2 * threads && unit <= kGpuMaxBlock / 2 &&
      IsMostlyColumns(draft)) {
    threads = std::max(threads / unit * unit, unit);
    steps = std::max(steps,
                     PowerBelow(std::min<int64_t>(4, draft.AffordableSteps())));
  }
  draft.tiling.parallel_threads = std::min(threads, RoundUp(vectors, kGpuWarp));
  // Threads come first: a small kernel needs all of them.
  draft.tiling.steps =
      std::min(steps, PowerBelow(vectors / draft.MachineThreads()));
}

GpuDraft Draft(const TilingRequest& request, const Target& target) {
  GpuDraft draft(request, target);
  const bool reduces = request.loops.has_reduced();
  const bool crossed = request.cross_loop != kNone &&
                       (reduces ? TileCrossedColumns(draft)
                                : TileCube(draft) || TileCrossed(draft));
  if (!crossed) {
    draft.ChooseLanes(/*may_peel=*/request.can_peel &&
                      (!reduces || draft.IsRowWise()));
    if (!reduces) {
      TilePointwise(draft);
    } else if (draft.IsRowWise()) {
      TileRows(draft);
    } else {
      TileColumns(draft);
    }
  }
  return draft;
}

// The time for the kernel's traffic, if `blocks` share it.
double MovingMicroseconds(const GpuDraft& draft, double blocks) {
  return Microseconds({.bytes = draft.bytes,
                       .occupancy = OccupancyOf(blocks, draft.target),
                       .launches = 0},
                      draft.target);
}

// What a split takes beyond one launch. That of a scan reads its input twice,
// in three kernels.
double SplitMicroseconds(const GpuDraft& draft) {
  const bool scans = draft.request.scans;
  return Microseconds({.bytes = draft.bytes * (scans ? 1.5 : 1.05),
                       .launches = scans ? 2.0 : 1.0},
                      draft.target);
}

int64_t ColumnScanParts(const GpuDraft& draft) {
  const int64_t wanted = draft.MachineThreads() / 2 / draft.ParallelVectors();
  if (MovingMicroseconds(draft, draft.target.cores) * wanted / 2 <
      SplitMicroseconds(draft))
    return 1;
  return std::clamp<int64_t>(draft.row_points / (2 * kGpuMaxSteps), 1, wanted);
}

bool CanPersist(const TilingRequest& request, const Target& target) {
  const GpuDraft draft = Draft(request, target);
  // Spilling a short row is better than reaching it with a stride.
  if (draft.tiling.cross_loop != kNone) return true;
  // In the largest blocks, a thread has registers for very little.
  const int64_t most = draft.tiling.reduced_threads > kGpuMaxBlock / 2
                           ? 2
                           : draft.RegisterSteps();
  return draft.RowVectors() <=
         draft.tiling.reduced_threads * std::min(draft.tiling.steps, most);
}

int64_t SplitCount(const TilingRequest& request, const Target& target) {
  const GpuDraft draft = Draft(request, target);
  if (draft.tiling.cross_loop != kNone || draft.tiling.cooperative) return 1;
  if (request.scans && !draft.IsRowWise()) return ColumnScanParts(draft);
  const int64_t blocks = draft.IsRowWise() ? draft.rows
                                           : DivideUp(draft.ParallelVectors(),
                                                      ColumnThreads(draft));
  const int64_t busy = blocks * draft.tiling.row_blocks;
  if (busy >= 2 * target.cores ||
      MovingMicroseconds(draft, busy) < SplitMicroseconds(draft))
    return 1;

  // Each part should have at least two batches to do. Columns leave many
  // partial results to a block, so they get no more than can run at once.
  const int64_t resident = draft.MachineThreads() / kGpuBlock;
  const int64_t wanted = draft.IsRowWise() ? 2 * resident : resident / 2;
  const auto most =
      static_cast<int64_t>(draft.bytes / (2 * kGpuBlock * kGpuBatchBytes));
  return std::clamp<int64_t>(std::min(wanted, most) / blocks, 1,
                             draft.row_points);
}

FusedTiling Tile(const TilingRequest& request, const Target& target) {
  return Draft(request, target).tiling;
}

bool Serves(const FusedTiling& had, const FusedTiling& wanted) {
  const auto &have = std::get<GpuTiling>(had),
             &want = std::get<GpuTiling>(wanted);
  const auto batch = [](const GpuTiling& tiling) {
    return tiling.steps * tiling.row_threads() * tiling.lanes;
  };
  return have.lanes >= want.lanes && 2 * have.steps >= want.steps &&
         (want.row_threads() == 1 || batch(have) < 4 * batch(want)) &&
         2 * have.block_threads() >= want.block_threads() &&
         have.row_threads() <= 2 * want.row_threads() &&
         2 * have.row_threads() >= want.row_threads();
}

StripShape Strips(int64_t columns, const Target& target) {
  // Enough for every thread of the machine to have a vector.
  const int64_t points = target.cores * target.threads_per_core * 8;
  return {.width = kStripColumns, .most_strips = DivideUp(points, columns)};
}

std::optional<int> WeightInCompany(const FusedKernel& kernel) {
  // A block has the threads of the largest member.
  constexpr int kMaxThreads = 256;
  // The shared memory in which threads exchange columns is static, and adds up.
  constexpr int kColumnExchangeWeight = 4;
  const GpuTiling& tiling = kernel.gpu_tiling();
  if (tiling.row_blocks > 1 || tiling.cached_bytes > 0 ||
      kernel.scratch_bytes > 0 || tiling.cross_loop != kNone ||
      tiling.block_threads() > kMaxThreads)
    return std::nullopt;
  return !kernel.is_row_wise() && tiling.reduced_threads > 1
             ? kColumnExchangeWeight
             : 1;
}

}  // namespace

const KernelRules kGpuKernelRules = {
    .can_persist = CanPersist,
    .split_count = SplitCount,
    .tile = Tile,
    .serves = Serves,
    .strips = Strips,
    .weight_in_company = WeightInCompany,
    // Too many rows share the caches.
    .keeps_loads = true,
    .usual_element_bytes = 2,
    .longest_unrolled_row = 64,
    .least_transposed_points = 32,
    .row_bands = kRowBands,
    .sort_tile_words = 2048,
    .sort_thread_words = 8,
    .radix_thread_words = 16,
};

}  // namespace ferrite
