// The primitives of graph.h as operators: the one place where each has its
// arguments checked and its result types inferred.

#ifndef FERRITE_IR_PRIMITIVES_PRIMITIVES_H_
#define FERRITE_IR_PRIMITIVES_PRIMITIVES_H_

#include "ferrite/ir/operator.h"

namespace ferrite {

// splat, iota, scan, call, and all of ops.h.
void AddComputePrimitives(Registry& registry);

// Views, pad, concat and gather.
void AddMovementPrimitives(Registry& registry);
void AddIndexingPrimitives(Registry& registry);
void AddControlPrimitives(Registry& registry);

}  // namespace ferrite

#endif  // FERRITE_IR_PRIMITIVES_PRIMITIVES_H_
