// The steps by which a random program grows.

#ifndef FERRITE_IR_TESTING_RANDOM_STEPS_H_
#define FERRITE_IR_TESTING_RANDOM_STEPS_H_

#include "ferrite/ir/graph.h"
#include "ferrite/ir/testing/sketch.h"

namespace ferrite {

// Computes something from `x` and returns it, or returns `x` if it cannot.
using RandomStep = Value (*)(Sketch& sketch, Value x);

RandomStep PickPointwiseStep(Sketch& sketch);
RandomStep PickMovementStep(Sketch& sketch);
RandomStep PickReductionStep(Sketch& sketch);
RandomStep PickProductStep(Sketch& sketch);
// One of any of those kinds, or UpdateState.
RandomStep PickPlainStep(Sketch& sketch);
RandomStep PickControlStep(Sketch& sketch);

// Adds state like `x`, and updates it a few times. Every version is kept, so
// that later steps read it.
Value UpdateState(Sketch& sketch, Value x);

// Sums, subtracts or multiplies `a` and `b`, or takes the greater.
Value Blend(Sketch& sketch, Value a, Value b);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_RANDOM_STEPS_H_
