#include "ferrite/scheduler/cpu/tiling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/cost/cost.h"
#include "ferrite/scheduler/kernel/kernel_rules.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"
#include "ferrite/scheduler/plan/rounding.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tuning.h"

namespace ferrite {
namespace {

// Waking another thread costs a few microseconds.
constexpr double kTileMicroseconds = 8;
// With this many tiles for each core, an uneven deal wastes little.
constexpr int kTilesPerCore = 4;

// The part of the first-level cache that a row can count on.
constexpr int64_t kFirstLevelBytes = 16 << 10;

// Accumulators for this many columns stay in the first-level cache. Runs
// shorter than the minimum defeat the hardware's prefetcher.
constexpr int64_t kMaxColumns = 1024;
constexpr int64_t kMinColumns = 128;
// In a strip, each run of columns also ends by combining its lanes.
constexpr int64_t kStripColumns = 4096;

// A transposed block reads runs of `cross_tile` elements and writes runs of
// `vector_tile`, and both should span several cache lines. One whose cross loop
// is short does that at any size, and stays in the first-level cache.
constexpr int64_t kCrossTile = 256;
constexpr int64_t kTransposedColumns = 128;
constexpr int64_t kNarrowBlockPoints = 2048;
// With a depth loop too, a block must still fit in the second-level cache.
constexpr int64_t kCubeColumns = 64;
constexpr int64_t kCubeSide = 32;

// Rows that can be transposed, and that fit in each level of the cache.
constexpr RowBand kRowBands[] = {{32, 11}, {4096, 1024}, {1 << 16, 1 << 15}};

// The product of the hints of loops [begin, end), which may exceed any integer.
double Points(const TilingRequest& request, int begin, int end) {
  double points = 1;
  for (int loop = begin; loop < end; ++loop) points *= request.hints[loop];
  return points;
}

double RowLength(const TilingRequest& request) {
  return Points(request, request.loops.parallel, request.loops.size());
}

bool IsRowWise(const TilingRequest& request) {
  return request.loops.is_reduced(request.vector_loop);
}

int RegisterLanes(const Target& target) { return target.vector_bytes / 4; }

// The time that one core takes for the whole kernel.
double SerialMicroseconds(const TilingRequest& request, const Target& target) {
  const double instructions =
      Points(request, 0, request.loops.size()) * std::max(request.cost, 1);
  Cost cost = {.cycles = CyclesOfLanes(instructions, target),
               .occupancy = OccupancyOf(1, target),
               .launches = 0};
  for (const AccessSummary& access : request.accesses)
    cost.bytes += access.bytes;
  return Microseconds(cost, target);
}

// Several registers to a vector hide the latency of each instruction. A long
// body has enough to do without that, and would be slow to compile.
int Lanes(const TilingRequest& request, const Target& target) {
  const bool wide =
      std::ranges::any_of(request.accesses, [](const AccessSummary& access) {
        return access.contiguous && ByteSize(access.dtype) == 8;
      });
  const int cost = request.cost * (wide ? 2 : 1);
  int parts = cost > 400 ? 1 : cost > 120 || wide ? 2 : 4;
  parts = std::min<int>(Scale(parts, request.choice.batch), 4);
  while (parts > 1 && parts * RegisterLanes(target) > request.typical_extent)
    parts /= 2;
  return parts * RegisterLanes(target);
}

// The size of equal blocks of at most about `limit` points along `loop`.
int64_t BlockSize(const TilingRequest& request, int loop, int64_t limit,
                  int multiple) {
  const int64_t extent = request.hints[loop];
  const int64_t size = request.loops.extents[loop].is_constant()
                           ? DivideUp(extent, DivideUp(extent, limit))
                           : limit;
  return DivideUp(size, multiple) * multiple;
}

// The most points of a parallel vector loop that one block should take.
int64_t MaxVectorTile(const TilingRequest& request, const Target& target) {
  if (request.depth_loop != kNone) return kCubeColumns;
  if (request.cross_loop != kNone) {
    return std::max(kNarrowBlockPoints / request.hints[request.cross_loop],
                    request.loops.has_reduced() ? 1 : kTransposedColumns);
  }
  if (!request.loops.has_reduced()) {
    const double points = Points(request, 0, request.loops.size());
    return std::ceil(points * kTileMicroseconds /
                     SerialMicroseconds(request, target));
  }
  const double kept = RowLength(request) * std::max(request.kept_bytes, 4);
  return request.persistent
             ? std::clamp<double>(target.on_chip_bytes / 2.0 / kept, 1,
                                  kMaxColumns)
             : kMaxColumns;
}

// How many blocks there are at the size hints.
double Blocks(const TilingRequest& request, const CpuTiling& tiling) {
  Loops hinted = request.loops;
  hinted.extents.assign(request.hints.begin(), request.hints.end());
  double blocks = 1;
  for (const Expr& count : CountBlocks(hinted, tiling)) {
    blocks *= count.constant_term();
  }
  return blocks;
}

// Fewer blocks do if they are dealt evenly, which a hint cannot promise.
bool FillsMachine(double blocks, const TilingRequest& request,
                  const Target& target) {
  const bool is_certain = std::ranges::all_of(
      std::span(request.loops.extents).first(request.loops.parallel),
      &Expr::is_constant);
  return blocks >= kTilesPerCore * target.cores || target.cores == 1 ||
         (is_certain && std::fmod(blocks, target.cores) == 0);
}

// A tiling with the largest blocks that are good for the caches.
CpuTiling LargestBlocks(const TilingRequest& request, const Target& target) {
  CpuTiling tiling = {
      {{request.vector_loop, request.cross_loop, request.depth_loop},
       Lanes(request, target)}};
  if (IsRowWise(request)) return tiling;
  tiling.vector_tile =
      BlockSize(request, request.vector_loop,
                Scale(MaxVectorTile(request, target), request.choice.block),
                tiling.lanes);
  if (request.depth_loop != kNone) {
    tiling.cross_tile = BlockSize(request, request.cross_loop, kCubeSide, 1);
    tiling.depth_tile = BlockSize(request, request.depth_loop, kCubeSide, 1);
  } else if (request.cross_loop != kNone) {
    const int64_t limit = request.loops.has_reduced()
                              ? request.hints[request.cross_loop]
                              : kCrossTile;
    tiling.cross_tile = BlockSize(request, request.cross_loop, limit, 1);
  }
  return tiling;
}

bool CanPersist(const TilingRequest& request, const Target& target) {
  const double row_bytes = RowLength(request) * std::max(request.kept_bytes, 4);
  if (IsRowWise(request)) {
    // Fetching what was kept, even from the next cache, beats computing it
    // again. With nothing kept, the gain is only a simpler combiner, and the
    // price an extra sweep.
    return row_bytes <= (request.kept_bytes > 0 || request.has_groups
                             ? 2 * target.on_chip_bytes
                             : kFirstLevelBytes);
  }
  // Column-wise rows are worked on many at a time.
  const int64_t rows =
      request.cross_loop != kNone
          ? Lanes(request, target)
          : std::min(kMinColumns, request.hints[request.vector_loop]);
  return rows * row_bytes <= target.on_chip_bytes / 2.0;
}

int64_t SplitCount(const TilingRequest& request, const Target& target) {
  const double blocks = Blocks(request, LargestBlocks(request, target));
  if (FillsMachine(blocks, request, target)) return 1;
  // The second kernel has to pay for its launch and for reading the parts.
  const double worthwhile = std::min(
      SerialMicroseconds(request, target) / blocks / (2 * kTileMicroseconds),
      RowLength(request) / 64);
  const double wanted = std::ceil(kTilesPerCore / blocks) * target.cores;
  return std::max(1.0, std::min(wanted, worthwhile));
}

FusedTiling Tile(const TilingRequest& request, const Target& target) {
  CpuTiling tiling = LargestBlocks(request, target);
  const double worthwhile =
      SerialMicroseconds(request, target) / kTileMicroseconds;
  // Narrower blocks are better than idle cores.
  while (tiling.vector_tile >= 2 * kMinColumns &&
         Blocks(request, tiling) * 2 <= worthwhile &&
         !FillsMachine(Blocks(request, tiling), request, target)) {
    tiling.vector_tile = BlockSize(request, request.vector_loop,
                                   tiling.vector_tile / 2, tiling.lanes);
  }

  return tiling;
}

bool Serves(const FusedTiling& had, const FusedTiling& wanted) {
  const Tiling &have = CommonPart(had), &want = CommonPart(wanted);
  return have.lanes >= want.lanes && 4 * have.vector_tile >= want.vector_tile;
}

StripShape Strips(int64_t /*columns*/, const Target& target) {
  return {.width = kStripColumns, .most_strips = kTilesPerCore * target.cores};
}

}  // namespace

const KernelRules kCpuKernelRules = {
    .can_persist = CanPersist,
    .split_count = SplitCount,
    .tile = Tile,
    .serves = Serves,
    .strips = Strips,
    .weight_in_company = [](const FusedKernel&) { return std::optional(1); },
    // A row that has just been read is in the cache.
    .keeps_loads = false,
    .usual_element_bytes = 4,
    .longest_unrolled_row = 0,
    .least_transposed_points = 0,
    .row_bands = kRowBands,
    .sort_tile_words = 1 << 15,
    .sort_thread_words = 1 << 15,
};

}  // namespace ferrite
