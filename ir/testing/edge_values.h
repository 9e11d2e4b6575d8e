// The values on which implementations tend to go wrong.

#ifndef FERRITE_IR_TESTING_EDGE_VALUES_H_
#define FERRITE_IR_TESTING_EDGE_VALUES_H_

#include <cstdint>
#include <vector>

#include "ferrite/ir/dtype.h"

namespace ferrite {

// As Encode represents them, each once: zeros, extremes, NaN and infinities,
// subnormals, halves, shift counts, and either side of the limits of other
// types.
std::vector<uint64_t> EdgeValues(DType type);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_EDGE_VALUES_H_
