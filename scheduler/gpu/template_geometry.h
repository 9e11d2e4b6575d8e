// The threads, the shared memory and the registers that the templates of
// codegen_gpu/device take.

#ifndef FERRITE_SCHEDULER_GPU_TEMPLATE_GEOMETRY_H_
#define FERRITE_SCHEDULER_GPU_TEMPLATE_GEOMETRY_H_

#include <cstdint>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/gemm_tiling.h"
#include "ferrite/scheduler/target.h"

namespace ferrite {

inline constexpr int kWarpgroupThreads = 128;
// A row of an operand's tile in shared memory.
inline constexpr int kTileLineBytes = 128;

// For a block in which `warpgroups` multiply. A pipeline has one more.
inline int BlockThreads(int64_t warpgroups, bool is_pipelined) {
  return static_cast<int>(warpgroups + is_pipelined) * kWarpgroupThreads;
}

// The shared memory of a block, for a GEMM over `k`.
int GemmSharedBytes(const GpuGemmTiling& tiling, int element_bytes,
                    const Expr& k);

// The same for attention or a back-to-back GEMM, whose scores come from `dots`,
// and whose stages have so many tiles of `values`.
int AttentionSharedBytes(const GpuGemmTiling& tiling, int element_bytes,
                         int dots = 1, int values = 1);

// How many blocks that are not pipelined fit on a multiprocessor, if each
// thread holds its share of `columns` of sums.
int ResidentBlocks(const GpuGemmTiling& tiling, const TemplateKernel& kernel,
                   int64_t columns, const Target& target);

// True if `kernel` may be pipelined, and the options allow it.
bool MayPipeline(const TemplateKernel& kernel, const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GPU_TEMPLATE_GEOMETRY_H_
