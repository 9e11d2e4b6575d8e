// Lets attention skip the blocks of keys that its mask hides, wherever they
// lie.
//
// The template asks a cheap callback first, which has only the conditions that
// hide keys whatever the scores are. If some of those change only from block to
// block, as a lookup by `query // 128` and `key // 128` does, it has those
// alone.

#ifndef FERRITE_SCHEDULER_GEMM_BLOCK_MASK_H_
#define FERRITE_SCHEDULER_GEMM_BLOCK_MASK_H_

#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"

namespace ferrite {

// Gives `draft` Role::kMask, if the flattened `nest` has such conditions.
void AddBlockMask(AttentionKernel& draft, const Nest& nest,
                  const ScheduleContext& context);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_BLOCK_MASK_H_
