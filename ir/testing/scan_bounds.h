// What a scan may give, however it groups its inputs.

#ifndef FERRITE_IR_TESTING_SCAN_BOUNDS_H_
#define FERRITE_IR_TESTING_SCAN_BOUNDS_H_

#include <span>

#include "ferrite/ir/graph.h"
#include "ferrite/ir/testing/bounds.h"

namespace ferrite {

// `results` are those of the interpreter, and are widened. They stay exact for
// a combiner that never rounds, and are close for a sum; any other may give
// anything.
void BoundScan(const Node& scan, std::span<const Bounds* const> operands,
               std::span<Bounds> results);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_SCAN_BOUNDS_H_
