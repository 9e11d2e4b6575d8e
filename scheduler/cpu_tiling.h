// How kernels are shared out on a CPU.
//
// The parallel loops are cut into *blocks*. A block is one point of each of
// them, except that it spans `vector_tile` points of a parallel vector loop
// and likewise of a parallel cross loop and a depth loop. Each block is a tile,
// and they are numbered in row-major order.
//
// `lanes` is one, two or four times the 32-bit lanes of a register, and divides
// `vector_tile`. A column-wise block keeps `vector_tile` accumulators for each
// reduction, so it reads memory in runs of that length. There is never a
// `peel`, and `steps` and the thread counts are 1.

#ifndef FERRITE_SCHEDULER_CPU_TILING_H_
#define FERRITE_SCHEDULER_CPU_TILING_H_

#include <cstdint>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/tiling_request.h"

namespace ferrite {

// True if the rows of the persistent kernel `request` fit in near memory, and
// keeping them there beats reading them again.
bool CpuCanPersist(const TilingRequest& request, const Target& target);

// Into how many parts to cut each row of the looped kernel `request` so that
// it fills the machine; 1 if it does already, or is too small to gain.
int64_t CpuSplitCount(const TilingRequest& request, const Target& target);

Tiling CpuTiling(const TilingRequest& request, const Target& target);

// True if `have` is about as good as `want` at the sizes that `want` is for.
bool CpuTilingServes(const Tiling& have, const Tiling& want);

StripShape CpuStrips(int64_t columns, const Target& target);

// How many blocks lie along each parallel loop but a strip.
std::vector<Expr> CpuBlockCounts(const Loops& loops, const Tiling& tiling);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_CPU_TILING_H_
