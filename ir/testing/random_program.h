// Seeded random graphs, with inputs to call them on.
//
// They draw on every primitive, pointwise operation, combiner and element type
// and on the main composites, with strided and broadcast inputs, permuted
// outputs, and static and symbolic sizes on either side of a vector or a tile.
// Check the results with bounds.h.

#ifndef FERRITE_IR_TESTING_RANDOM_PROGRAM_H_
#define FERRITE_IR_TESTING_RANDOM_PROGRAM_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/tensor.h"

namespace ferrite {

struct Arguments {
  std::vector<Tensor> inputs;
  SizeBindings sizes;
};

struct RandomProgram {
  Graph graph;
  // A few, at different sizes. None has a bad index or divisor.
  std::vector<Arguments> calls;
};

// Compiling costs much the same for a small graph as for several, so this one
// has an unconnected part for each of `count` seeds. A part depends on nothing
// but its seed, and its inputs, outputs and sizes are named "s<seed>_...".
absl::StatusOr<RandomProgram> MakeRandomProgram(uint64_t first_seed,
                                                int count = 1);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_RANDOM_PROGRAM_H_
