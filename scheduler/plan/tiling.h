// How the points of a fused kernel are shared out among lanes, threads and
// tiles.

#ifndef FERRITE_SCHEDULER_PLAN_TILING_H_
#define FERRITE_SCHEDULER_PLAN_TILING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

// The loops along which a kernel's accesses are contiguous.
struct Arrangement {
  friend bool operator==(const Arrangement&, const Arrangement&) = default;

  // The cross loop and the depth loop, if there are such.
  LoopSet crossed_set() const {
    return (cross_loop == kNone ? 0 : Only(cross_loop)) |
           (depth_loop == kNone ? 0 : Only(depth_loop));
  }
  // The one of those two that is not `across`.
  int OtherCrossed(int across) const {
    return across == cross_loop ? depth_loop : cross_loop;
  }
  bool IsBlocked(int loop) const {
    return loop == vector_loop || loop == cross_loop || loop == depth_loop;
  }

  int vector_loop = 0;
  // The loop along which transposed accesses are contiguous, or kNone. It is
  // the parallel loop just before the vector loop of a pointwise kernel, or the
  // only reduced loop, of a few points at most, of a column-wise kernel.
  int cross_loop = kNone;
  // In a pointwise kernel with a cross loop, perhaps the loop just before that.
  // Other transposed accesses are contiguous along it.
  int depth_loop = kNone;
};

// Such as "along i1, across i0".
std::string ToString(const Arrangement& arrangement);

// What every target decides.
struct Tiling : Arrangement {
  // How many points of a parallel loop one tile spans.
  int64_t TileAlong(int loop) const {
    if (loop == vector_loop) return vector_tile;
    return loop == cross_loop   ? cross_tile
           : loop == depth_loop ? depth_tile
                                : 1;
  }

  // Points in a vector; a power of two. Vectors start at multiples of `lanes`
  // along the vector loop, and the last may be partial.
  int lanes = 1;
  // If present, vectors start at multiples of `lanes` minus `Mod(peel, lanes)`
  // instead, so the first may be partial too. This aligns the accesses to rows
  // of odd length. It does not depend on the vector loop.
  std::optional<Expr> peel;
  // Points of the arrangement's loops in one tile, where they are cut into
  // blocks.
  int64_t vector_tile = 1;
  int64_t cross_tile = 1;
  int64_t depth_tile = 1;
};

// The parallel loops are cut into *blocks*. A block is one point of each of
// them, except that it spans `vector_tile` points of a parallel vector loop
// and likewise of a parallel cross loop and a depth loop. Each block is a tile,
// and they are numbered in row-major order.
//
// `lanes` is one, two or four times the 32-bit lanes of a register, and divides
// `vector_tile`. A column-wise block keeps `vector_tile` accumulators for each
// reduction, so it reads memory in runs of that length. Nothing is peeled.
struct CpuTiling : Tiling {
  // 1 if the kernel moves more data than half the last-level cache holds, so
  // that its stores had better go around that; otherwise 0.
  Expr exceeds_cache;
};

// A tile is a block of threads. They take neighbouring vectors, so that their
// accesses coalesce, and each works on a *batch* of `steps` vectors at a time,
// whose loads it issues together. The vectors of the parallel loops are
// numbered in row-major order, and so are those of the reduced loops.
//
//   pointwise    A block takes parallel_threads * steps vectors.
//   row-wise     A block takes parallel_threads rows. The reduced_threads that
//                share a row are neighbours: a power of two within a warp, or
//                whole warps.
//   column-wise  A block takes parallel_threads vectors of rows. The
//                reduced_threads that share one are parallel_threads apart.
//
// A sweep runs as many batches as it takes to cover the row. In a persistent
// kernel that is one, and the row stays in registers.
//
// A kernel with groups or a strip always has one batch. The threads of a group
// are within a warp, and a block takes parallel_threads strips. A column-wise
// scan has one thread to a row.
//
// With a cross loop, a block takes vector_tile by cross_tile by depth_tile
// points instead, at one point of the other parallel loops. A column-wise
// kernel then has one thread to a row, and its cross_tile is the whole reduced
// loop.
struct GpuTiling : Tiling {
  int block_threads() const { return parallel_threads * reduced_threads; }
  int row_threads() const { return reduced_threads * row_blocks; }

  int64_t steps = 1;
  // A block's threads: how many take different rows, and how many share one.
  int parallel_threads = 1;
  int reduced_threads = 1;
  // The blocks that share a row of a looped row-wise kernel, and act as one.
  int row_blocks = 1;
  // If false, those form a cluster. If true, all blocks of the kernel run at
  // once, and meet in its scratch memory.
  bool cooperative = false;
  // The shared memory in which a block of a looped kernel may cache the start
  // of its rows, so that later sweeps need not load it again.
  int64_t cached_bytes = 0;
};

using FusedTiling = std::variant<CpuTiling, GpuTiling>;

const Tiling& CommonPart(const FusedTiling& tiling);

// How many blocks lie along each parallel loop but a strip.
std::vector<Expr> CountBlocks(const Loops& loops, const CpuTiling& tiling);

// How many pieces each loop is cut into: vectors along the vector loop and
// points along the others, but tiles for the parallel loops that a cross loop
// makes into blocks. A strip is left out.
struct GpuPieces {
  std::vector<Expr> parallel;
  std::vector<Expr> reduced;
};
GpuPieces CountPieces(const Loops& loops, const GpuTiling& tiling);

// For KernelSignature::tiles.
Expr CountTiles(const Loops& loops, const CpuTiling& tiling);
Expr CountTiles(const Loops& loops, const GpuTiling& tiling);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_PLAN_TILING_H_
