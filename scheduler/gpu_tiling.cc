#include "ferrite/scheduler/gpu_tiling.h"

#include <algorithm>
#include <cstdint>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gpu_draft.h"
#include "ferrite/scheduler/gpu_limits.h"
#include "ferrite/scheduler/gpu_reduction_tiling.h"
#include "ferrite/scheduler/gpu_transposed_tiling.h"
#include "ferrite/scheduler/instruction.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/rounding.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tiling_request.h"

namespace ferrite {
namespace {

// About one batch for one warp, which then needs no barrier.
constexpr int64_t kStripColumns = 1024;

void TilePointwise(GpuDraft& draft) {
  const int64_t vectors = draft.ParallelVectors();
  draft.tiling.parallel_threads =
      std::min(draft.BlockThreads(), RoundUp(vectors, kGpuWarp));
  // Threads come first: a small kernel needs all of them.
  draft.tiling.steps = std::min(draft.BatchSteps(),
                                PowerBelow(vectors / draft.MachineThreads()));
}

GpuDraft Tile(const TilingRequest& request, const Target& target) {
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
  const int64_t per_block = crossed ? 1
                                    : draft.tiling.parallel_threads *
                                          (reduces ? 1 : draft.tiling.steps);
  const Expr pieces =
      Product(CountGpuPieces(request.loops, draft.tiling).parallel);
  draft.tiling.tiles = CeilDiv(pieces, per_block) * draft.tiling.row_blocks;
  return draft;
}

double Microseconds(const GpuDraft& draft) {
  return draft.bytes / draft.target.bytes_per_microsecond;
}

// A split scan reads its input twice, in three kernels.
double SplitMicroseconds(const GpuDraft& draft) {
  return Microseconds(draft) * (draft.request.scans ? 1.5 : 1.05) +
         draft.target.launch_microseconds * (draft.request.scans ? 2 : 1);
}

int64_t ColumnScanParts(const GpuDraft& draft) {
  const int64_t wanted = draft.MachineThreads() / 2 / draft.ParallelVectors();
  if (Microseconds(draft) * wanted / 2 < SplitMicroseconds(draft)) return 1;
  return std::clamp<int64_t>(draft.row_points / (2 * kGpuMaxSteps), 1, wanted);
}

}  // namespace

bool GpuCanPersist(const TilingRequest& request, const Target& target) {
  const GpuDraft draft = Tile(request, target);
  // Spilling a short row is better than reaching it with a stride.
  if (draft.tiling.cross_loop != kNone) return true;
  // In the largest blocks, a thread has registers for very little.
  const int64_t most = draft.tiling.reduced_threads > kGpuMaxBlock / 2
                           ? 2
                           : draft.RegisterSteps();
  return draft.RowVectors() <=
         draft.tiling.reduced_threads * std::min(draft.tiling.steps, most);
}

int64_t GpuSplitCount(const TilingRequest& request, const Target& target) {
  const GpuDraft draft = Tile(request, target);
  if (draft.tiling.cross_loop != kNone || draft.tiling.cooperative) return 1;
  if (request.scans && !draft.IsRowWise()) return ColumnScanParts(draft);
  const int64_t blocks = draft.IsRowWise() ? draft.rows
                                           : DivideUp(draft.ParallelVectors(),
                                                      ColumnThreads(draft));
  // A multiprocessor can draw about 1.5 times its share of the bandwidth.
  const double share =
      std::min(1.0, 1.5 * blocks * draft.tiling.row_blocks / target.cores);
  if (blocks * draft.tiling.row_blocks >= 2 * target.cores) return 1;
  if (Microseconds(draft) / share < SplitMicroseconds(draft)) return 1;
  // Each part should have at least two batches to do. Columns leave many
  // partial results to a block, so they get no more than can run at once.
  const int64_t resident = draft.MachineThreads() / kGpuBlock;
  const int64_t wanted = draft.IsRowWise() ? 2 * resident : resident / 2;
  const auto most =
      static_cast<int64_t>(draft.bytes / (2 * kGpuBlock * kGpuBatchBytes));
  return std::clamp<int64_t>(std::min(wanted, most) / blocks, 1,
                             draft.row_points);
}

Tiling GpuTiling(const TilingRequest& request, const Target& target) {
  return Tile(request, target).tiling;
}

bool GpuTilingServes(const Tiling& have, const Tiling& want) {
  const auto block = [](const Tiling& tiling) {
    return tiling.parallel_threads * tiling.reduced_threads;
  };
  return have.lanes >= want.lanes && 2 * have.steps >= want.steps &&
         2 * block(have) >= block(want) &&
         GpuRowThreads(have) <= 2 * GpuRowThreads(want) &&
         2 * GpuRowThreads(have) >= GpuRowThreads(want);
}

StripShape GpuStrips(int64_t columns, const Target& target) {
  // Enough for every thread of the machine to have a vector.
  const int64_t points = target.cores * target.threads_per_core * 8;
  return {.width = kStripColumns, .most_strips = DivideUp(points, columns)};
}

GpuPieces CountGpuPieces(const Loops& loops, const Tiling& tiling) {
  GpuPieces pieces;
  for (int loop = 0; loop < loops.size(); ++loop) {
    if (loop >= loops.tiled() && !loops.is_reduced(loop)) continue;
    Expr count = loops.extents[loop];
    if (loop == tiling.vector_loop && tiling.cross_loop != kNone) {
      count = CeilDiv(count, tiling.vector_tile);
    } else if (loop == tiling.vector_loop && tiling.peel) {
      // One more may straddle the start, but an empty loop has none.
      count = Min(CeilDiv(count + tiling.lanes - 1, tiling.lanes), count);
    } else if (loop == tiling.vector_loop) {
      count = CeilDiv(count, tiling.lanes);
    } else if (!loops.is_reduced(loop)) {
      count = CeilDiv(count, tiling.TileAlong(loop));
    }
    (loops.is_reduced(loop) ? pieces.reduced : pieces.parallel)
        .push_back(count);
  }
  return pieces;
}

}  // namespace ferrite
