// Where the best strategy for a nest depends on symbolic sizes, chooses a few
// variants of it, and the sizes at which each runs. For a softmax over [n, m]:
//
//   m <= 32                 transposed, with a row to each lane
//   32 < m <= 65536         persistent, with room for the longest
//   m > 65536 and n <= 7    split, to occupy the machine
//   m > 65536 and n > 7     looped
//
// It asks for the strategy at a few sizes around the hints: short to long rows,
// and few to many. Where an earlier answer is about as good, that one is used.

#ifndef FERRITE_SCHEDULER_REWRITE_SIZE_VARIANTS_H_
#define FERRITE_SCHEDULER_REWRITE_SIZE_VARIANTS_H_

#include <span>
#include <vector>

#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/variant.h"
#include "ferrite/scheduler/plan/plan.h"

namespace ferrite {

// True if `nest` has symbolic extents.
bool MayHaveVariants(const Nest& nest);

// Each of `variants` has one piece. Several of the results may have the same
// hints, and so share their kernels.
std::vector<Variant> VaryBySize(std::vector<Variant> variants);

// Where the symbolic M or N of a GEMM may be 1, adds a variant for that size,
// which is an ordinary reduction: a GEMV.
std::vector<Variant> VaryGemms(std::vector<Variant> variants,
                               std::span<const Buffer> buffers);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_REWRITE_SIZE_VARIANTS_H_
