// Works out how each instruction varies across the lanes of a vector.
//
// The method is to write the vector variable as `lanes * vector + lane` and
// simplify. Then `i // 64` or `i < 64` turn out to be the same in all lanes of
// a vector of 16, and `i % 64` to be contiguous.

#ifndef FERRITE_SCHEDULER_KERNEL_VECTORIZATION_H_
#define FERRITE_SCHEDULER_KERNEL_VECTORIZATION_H_

#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/kernel/arrangement.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/tiling.h"

namespace ferrite {

// Rewrites each index that does not change by a fixed step from lane to lane:
// the irregular part is computed by vector instructions of `type`.
Nest ExpandIrregularIndices(const Nest& nest, const Tiling& tiling, DType type);

// The statements for a staged body that has no irregular index.
std::vector<Statement> AnalyzeLanes(const Nest& nest, const Tiling& tiling,
                                    std::span<const Reach> reach);

// A power of two, at most the power `limit`, that always divides `expr`.
int PowerOfTwoIn(const Expr& expr, int limit);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_KERNEL_VECTORIZATION_H_
