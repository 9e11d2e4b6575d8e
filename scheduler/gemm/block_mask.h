// Lets a CPU's attention skip the blocks of keys that its mask hides, wherever
// they lie.
//
// The template asks a cheap callback first, which has only the conditions that
// hide keys whatever the scores are. If some of those change only from block to
// block, as a lookup by `query // 128` and `key // 128` does, it has those
// alone.

#ifndef FERRITE_SCHEDULER_GEMM_BLOCK_MASK_H_
#define FERRITE_SCHEDULER_GEMM_BLOCK_MASK_H_

#include <cstdint>
#include <vector>

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite {

// For each value, the length of the blocks along `loop` within which it is the
// same: 0 if it is so all along.
std::vector<int64_t> BlockLengths(const Nest& nest, int loop);

// Gives `draft` Role::kMask, if the flattened `nest` has such conditions.
void AddBlockMask(AttentionKernel& draft, const Nest& nest,
                  const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_BLOCK_MASK_H_
