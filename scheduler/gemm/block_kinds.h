// Says what a mask does to a whole block of scores, without visiting them.
//
// A condition is known for a block if it is the same all over it, as a lookup
// by `query // 128` and `key // 128` is. A linear comparison, such as the edge
// of a window, is least and greatest in two corners. Any other condition leaves
// the block partial, unless those decide.

#ifndef FERRITE_SCHEDULER_GEMM_BLOCK_KINDS_H_
#define FERRITE_SCHEDULER_GEMM_BLOCK_KINDS_H_

#include "ferrite/scheduler/nest/nest.h"

namespace ferrite {

struct BlockKinds {
  // For Role::kBlockKinds.
  Nest nest;
  // False if some condition is not known for blocks.
  bool is_complete = true;
};

// `mask` yields a bool, over the batch, the queries and the keys.
BlockKinds ClassifyBlocks(const Nest& mask);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_GEMM_BLOCK_KINDS_H_
