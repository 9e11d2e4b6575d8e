// Gives a nest the loops that its addresses ask for, whatever shapes it came
// from. For example, with `a` contiguous and `b` broadcast,
//
//   loops [4, 3, 64]: a[192*i0 + 64*i1 + i2], b[i2 // 16]
//
// becomes
//
//   loops [12, 4, 16]: a[64*i0 + 16*i1 + i2], b[i1]

#ifndef FERRITE_SCHEDULER_NEST_LOOP_NORMALIZATION_H_
#define FERRITE_SCHEDULER_NEST_LOOP_NORMALIZATION_H_

#include <cstdint>
#include <span>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/nest/context.h"
#include "ferrite/scheduler/nest/nest.h"
#include "ferrite/scheduler/plan/loops.h"

namespace ferrite {

// Drops loops of extent 1, cuts a loop in two where that removes a division or
// a remainder, sorts loops by stride, and joins neighbours that every index
// treats as one. Parallel and reduced loops never mix.
Nest NormalizeLoops(Nest nest, const ScheduleContext& context);

// True if a step of the loop `outer` does to `index` what running through the
// next loop does.
bool CanJoin(const Loops& loops, int outer, const Expr& index);

// Makes loop `order[i]` the i-th. Parallel loops must stay first.
Nest ReorderLoops(const Nest& nest, std::span<const int> order);

// Cuts `loop` into runs of `inner`, which divides its extent.
Nest CutLoop(const Nest& nest, int loop, int64_t inner);

}  // namespace ferrite

#endif  // FERRITE_SCHEDULER_NEST_LOOP_NORMALIZATION_H_
