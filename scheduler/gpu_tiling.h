// How kernels are shared out on a GPU.
//
// A tile is a block of parallel_threads * reduced_threads threads. Its threads
// take neighbouring vectors, so that their accesses coalesce, and each works on
// a *batch* of `steps` vectors at a time, whose loads it issues together. The
// vectors of the parallel loops are numbered in row-major order, and so are
// those of the reduced loops.
//
//   pointwise    A block takes parallel_threads * steps vectors.
//   row-wise     A block takes parallel_threads rows. The reduced_threads that
//                share a row are neighbours: a power of two within a warp, or
//                whole warps.
//   column-wise  A block takes parallel_threads vectors of rows. The
//                reduced_threads that share one are parallel_threads apart.
//
// A sweep runs as many batches as it takes to cover the row. In a persistent
// kernel that is one, and the row stays in registers. A looped row-wise kernel
// with several sweeps stashes what it loads in shared memory, as far along the
// row as stash_bytes reach. From compute capability 9.0 on, such a kernel may
// give each row a cluster of row_blocks blocks, whose threads then act as
// one block's would, with a stash in each. The blocks of a cooperative kernel
// do the same on any GPU.
//
// A kernel with groups or a strip always has one batch. The threads of a group
// are within a warp, and a block takes parallel_threads strips. A column-wise
// scan has one thread to a row.
//
// With a cross loop, a block takes vector_tile by cross_tile by depth_tile
// points instead, at one point of the other parallel loops. A column-wise
// kernel then has one thread to a row, and its cross_tile is the whole reduced
// loop.

#ifndef FERRITE_SCHEDULER_GPU_TILING_H_
#define FERRITE_SCHEDULER_GPU_TILING_H_

#include <cstdint>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tiling_request.h"

namespace ferrite {

// True if the rows of the persistent kernel `request` fit in registers.
bool GpuCanPersist(const TilingRequest& request, const Target& target);

// Into how many parts to cut each row of the looped kernel `request` so that
// it fills the machine; 1 if it does already, or is too small to gain.
int64_t GpuSplitCount(const TilingRequest& request, const Target& target);

// The result has no cross loop where its tiles would be too small to pay.
Tiling GpuTiling(const TilingRequest& request, const Target& target);

// True if `have` is about as good as `want` at the sizes that `want` is for.
bool GpuTilingServes(const Tiling& have, const Tiling& want);

StripShape GpuStrips(int64_t columns, const Target& target);

// How many threads share a row.
inline int GpuRowThreads(const Tiling& tiling) {
  return tiling.reduced_threads * tiling.row_blocks;
}

// How many pieces each loop is cut into: vectors along the vector loop and
// points along the others, but tiles for the parallel loops that a cross loop
// makes into blocks. A strip is left out.
struct GpuPieces {
  std::vector<Expr> parallel;
  std::vector<Expr> reduced;
};
GpuPieces CountGpuPieces(const Loops& loops, const Tiling& tiling);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_TILING_H_
