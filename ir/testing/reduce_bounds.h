// The combiners of ops.h, on ranges of elements that are combined in any order.

#ifndef FERRITE_IR_TESTING_REDUCE_BOUNDS_H_
#define FERRITE_IR_TESTING_REDUCE_BOUNDS_H_

#include <array>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/testing/interval.h"

namespace ferrite {

// The ranges of the results of `combiner` on a row of floats, which must not be
// empty.
std::array<BitRange, 2> BoundReduction(Combiner combiner, DType type,
                                       std::span<const Interval> row);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_REDUCE_BOUNDS_H_
