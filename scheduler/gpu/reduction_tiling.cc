#include "ferrite/scheduler/gpu/reduction_tiling.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/gpu/draft.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/gpu_limits.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

// A block neither loads nor stores while it waits for its row's result, so a
// multiprocessor needs several, and their caches must be small.
constexpr int64_t kClusterCacheBytes = 32 << 10;
// Each row of a cooperative kernel gets at least this many blocks.
constexpr int64_t kMinCooperatingBlocks = 8;

// What a block may have, less a little for its reductions.
int64_t CacheRoom(const Target& target) {
  return target.shared_bytes - kGpuExchangeBytes;
}

int64_t CachedVectorBytes(const GpuDraft& draft) {
  if (draft.IsOneBatch() || draft.request.sweeps < 2) return 0;
  return draft.LoadedBytes() * draft.tiling.lanes;
}

// Several blocks share a row if its cache would crowd a multiprocessor, or if
// the rows are too few to occupy all of them.
int64_t ClusterBlocks(const GpuDraft& draft) {
  if (draft.target.cluster_blocks == 1 || draft.IsOneBatch() ||
      draft.request.scans)
    return 1;
  if (draft.request.forced != ForcedReduction::kAuto) {
    // Odd, as a cluster of any size must work.
    return draft.request.forced == ForcedReduction::kClustered ? 3 : 1;
  }
  const int64_t for_room = DivideUp(
      draft.RowVectors() * CachedVectorBytes(draft), kClusterCacheBytes);
  const int64_t for_work =
      std::min(DivideUp(2 * draft.target.cores, draft.rows),
               draft.RowVectors() / (kGpuBlock * draft.BatchSteps()));
  return std::min<int64_t>(Scale(std::max<int64_t>({for_room, for_work, 1}),
                                 draft.request.choice.parts),
                           draft.target.cluster_blocks);
}

// A few long rows with several sweeps share all multiprocessors, one block to
// each. Split into kernels, they would be read again for each sweep.
int64_t CooperatingBlocks(const GpuDraft& draft) {
  const std::span rows = std::span(draft.request.loops.extents)
                             .first(draft.request.loops.parallel);
  if (!draft.target.can_cooperate || draft.request.choice.alone != 0 ||
      draft.IsOneBatch() || draft.request.scans || !Product(rows).is_constant())
    return 1;
  const int64_t most = draft.target.cores / draft.rows;
  if (draft.request.forced != ForcedReduction::kAuto) {
    return draft.request.forced == ForcedReduction::kCooperative && most >= 3
               ? 3
               : 1;
  }
  const int64_t blocks = std::min(most, draft.RowVectors() / kGpuMaxBlock);
  // What a cluster can hold, it does with a cheaper exchange.
  const bool suits_cluster =
      draft.target.cluster_blocks > 1 &&
      draft.RowVectors() * CachedVectorBytes(draft) <=
          draft.target.cluster_blocks * CacheRoom(draft.target);
  return draft.request.sweeps < 2 || blocks < kMinCooperatingBlocks ||
                 suits_cluster
             ? 1
             : blocks;
}

int64_t LeastRowThreads(const GpuDraft& draft, int64_t vectors) {
  // A block of a cluster has no other row, nor has one that looks back.
  if (draft.tiling.row_blocks > 1 || draft.request.looks_back)
    return 2 * kGpuWarp;
  // A scan shuffles within its loop, which a warp must leave together.
  if (draft.request.scans && draft.request.loops.extents.back().HasVariables())
    return kGpuWarp;
  // They should take at least a sector between them.
  return std::max(std::min<int64_t>(vectors, 16 / draft.tiling.lanes),
                  draft.request.has_groups ? draft.LoopVectors() : 1);
}

// The threads for a block whose `vectors` take several batches. The few
// caches that fit on a multiprocessor must bring enough threads between
// them.
int64_t LoopedThreads(const GpuDraft& draft, int64_t vectors) {
  if (draft.tiling.cooperative) return kGpuMaxBlock;
  const int64_t cache =
      std::max<int64_t>(vectors * CachedVectorBytes(draft), 1);
  return Scale(
      std::max(kGpuMaxBlock / PowerBelow(CacheRoom(draft.target) / cache),
               kGpuBlock),
      draft.request.choice.block);
}

// A scan has one thread to a vector of columns. Narrower vectors, of at least a
// word, may occupy the machine without a split.
void NarrowScan(GpuDraft& draft) {
  const int widest = draft.tiling.lanes;
  const auto is_idle = [&] {
    return 5 * draft.ParallelVectors() < draft.MachineThreads();
  };
  while (is_idle() && draft.tiling.lanes > 1 &&
         draft.LoadedBytes() * draft.tiling.lanes > 4)
    draft.tiling.lanes /= 2;
  if (is_idle()) draft.tiling.lanes = widest;
}

}  // namespace

void TileRows(GpuDraft& draft) {
  const int64_t cooperating = CooperatingBlocks(draft);
  draft.tiling.cooperative = cooperating > 1;
  const int64_t cluster = draft.tiling.row_blocks =
      draft.tiling.cooperative ? cooperating : ClusterBlocks(draft);
  const int64_t vectors = DivideUp(draft.RowVectors(), cluster);  // in a block
  const int64_t batch = draft.BatchSteps();
  // With few rows, latency counts for more than work does.
  const int64_t spare =
      std::min(vectors, draft.MachineThreads() / 2 / (draft.rows * cluster));
  const int64_t least = std::max(spare, LeastRowThreads(draft, vectors));
  const auto whole = [&](int64_t threads) {
    threads = std::min(std::max(threads, least), kGpuMaxBlock);
    return threads <= kGpuWarp ? PowerAbove(threads)
                               : RoundUp(threads, kGpuWarp);
  };

  int64_t threads =
      whole(DivideUp(vectors, std::min(batch, draft.RegisterSteps())));
  if (draft.IsOneBatch()) {
    // A slightly longer batch is better than a warp that is mostly idle.
    if (const int64_t fewer = threads - kGpuWarp;
        fewer >= std::max(least, kGpuWarp) &&
        2 * DivideUp(vectors, batch) < threads + fewer &&
        DivideUp(vectors, fewer) <= draft.RegisterSteps())
      threads = fewer;
    // Likewise within a warp, where it also saves a round of shuffles.
    if (const int64_t half = threads / 2;
        threads <= kGpuWarp && half >= least &&
        4 * RoundUp(vectors, half) <= 3 * RoundUp(vectors, threads) &&
        DivideUp(vectors, half) <= draft.RegisterSteps())
      threads = half;
    draft.tiling.steps = DivideUp(vectors, threads);
  } else {
    threads =
        whole(std::min(PowerBelow(threads), LoopedThreads(draft, vectors)));
    // Batches of equal length, and of about the best one.
    const int64_t steps = DivideUp(vectors, threads);
    const int64_t batches = std::max<int64_t>((steps + batch / 3) / batch, 1);
    draft.tiling.steps = DivideUp(steps, batches);
  }
  draft.tiling.reduced_threads = threads;
  // A barrier holds up a whole block, so rows that need one get their own.
  draft.tiling.parallel_threads =
      threads > kGpuWarp ? 1 : draft.BlockThreads() / 2 / threads;
  draft.tiling.cached_bytes =
      std::min(RoundUp(vectors, threads) * draft.tiling.parallel_threads *
                   CachedVectorBytes(draft),
               CacheRoom(draft.target));
}

// A narrow matrix is taken whole, so that a block reads one span of memory.
int64_t ColumnThreads(const GpuDraft& draft) {
  return draft.LoopVectors() <= kGpuBlock / 2 ? draft.LoopVectors() : kGpuWarp;
}

void TileColumns(GpuDraft& draft) {
  if (draft.request.scans) NarrowScan(draft);
  const int64_t vectors = draft.ParallelVectors();
  const int64_t batch =
      draft.request.persistent ? draft.RegisterSteps() : draft.BatchSteps();
  // Threads come first: a small kernel needs all of them.
  const auto spread = static_cast<int64_t>(std::clamp<double>(
      2.0 * vectors * draft.row_points / draft.MachineThreads(), 4,
      2 * kGpuMaxSteps));
  int64_t across = ColumnThreads(draft);
  // Narrower blocks, down to a sector or so, make more of them and leave more
  // threads for each column.
  const int64_t wanted =
      draft.request.scans ? 1
                          : DivideUp(draft.row_points, std::min(batch, spread));
  // So may larger blocks, if that saves reading the columns again.
  const int64_t block = draft.request.persistent && draft.request.sweeps > 1 &&
                                wanted * 8 > kGpuBlock
                            ? 2 * kGpuBlock
                            : kGpuBlock;
  const auto narrow = [&] {
    if (wanted * across <= block) return false;
    if (draft.request.persistent && across > (block > kGpuBlock ? 4 : 8))
      return true;
    if (across > 16 && 3 * vectors * (block / across) < draft.MachineThreads())
      return true;
    return across > 2 && vectors < across * draft.target.cores;
  };
  while (narrow()) across = PowerAbove(across) / 2;

  // Columns that fill the machine by themselves need no help.
  int64_t down = std::min(wanted, std::max<int64_t>(block / across, 1));
  if (!draft.request.persistent) {
    down = std::min(down, DivideUp(4 * draft.MachineThreads(), vectors));
  }
  while (across * down * 2 <= kGpuBlock && across < vectors) across *= 2;

  draft.tiling.parallel_threads = across;
  draft.tiling.reduced_threads = down;
  draft.tiling.steps = std::min(batch, DivideUp(draft.row_points, down));
}

}  // namespace ferrite
