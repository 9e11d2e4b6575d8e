// What the scheduler knows about each combiner: how to say one reduction in
// terms of others. The back ends implement only the plain, one-sweep forms.

#ifndef FERRITE_SCHEDULER_NEST_REDUCTIONS_H_
#define FERRITE_SCHEDULER_NEST_REDUCTIONS_H_

#include <array>
#include <optional>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/scalar_function.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/nest/nest_builder.h"
#include "ferrite/scheduler/plan/instruction.h"

namespace ferrite {

// The values of a reduction's results. The second is kNone if it has only one.
using Results = std::array<int, 2>;

Results ResultsOf(NestBuilder& builder, int reduction);

// The results for no inputs, and for a single one. A position is an i32.
Results ReduceNothing(NestBuilder& builder, Combiner combiner, DType type);
Results ReduceOne(NestBuilder& builder, Combiner combiner, int input);

// Combines two sets of results. Not for kMoments or kSoftmax.
Results ReduceTwo(NestBuilder& builder, Combiner combiner, Results a,
                  Results b);

// Combines the results of the parts of a row, one at each point of the reduced
// loops. `part_count` and `row_count` are how many inputs went into that part
// and into all of them.
Results ReduceParts(NestBuilder& builder, Combiner combiner, Results part,
                    const Expr& part_count, const Expr& row_count);

// The mean of a row, weighted by its softmax, from the `mean` of each part.
// `part` and `whole` are the kSoftmax results of that part and of the row.
int MergeWeightedMeans(NestBuilder& builder, int mean, Results part,
                       Results whole);

// The built-in combiner that does what `function` does, if there is one.
std::optional<Combiner> AsCombiner(const ScalarFunction& function);

// The results of the kScan `scan`, which is not yet in `builder`, at the end of
// a row that is not empty.
Operands TotalsOfScan(NestBuilder& builder, const Instruction& scan);

// Replaces each row's kMoments and kSoftmax by two plain reductions, of which
// the second needs the first. That is cheaper when the row is at hand, and lets
// softmax share its exponentials with what follows.
Nest ExpandToTwoSweeps(const Nest& nest);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_REDUCTIONS_H_
