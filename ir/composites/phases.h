// A transposed convolution, as ordinary ones that multiply no inserted zeros.
//
// An output's *phase* is its position modulo the stride, and decides which taps
// reach it. With a kernel of 3 and a stride of 2,
//
//   y[2*q]     = x[q] * w[0] + x[q - 1] * w[2]
//   y[2*q + 1] = x[q] * w[1]
//
// and each line is a convolution with a stride of 1.

#ifndef FERRITE_IR_COMPOSITES_PHASES_H_
#define FERRITE_IR_COMPOSITES_PHASES_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "ferrite/ir/composites/sliding.h"
#include "ferrite/ir/expr.h"

namespace ferrite {

// Neighbouring phases that read the same inputs, and so share a convolution.
struct Phases {
  int64_t count = 1;
  // Phase i of them takes the taps `first_tap + i + tap_step * j`, in reverse.
  int64_t first_tap = 0;
  int64_t tap_step = 1;
  Sliding slide;
};

// All the phases along one axis, in order, for at least `length` outputs. The
// padding of `axis` crops, and must be a constant modulo its stride.
absl::StatusOr<std::vector<Phases>> SplitByPhase(const Sliding& axis,
                                                 const Expr& length);

}  // namespace ferrite

#endif  // FERRITE_IR_COMPOSITES_PHASES_H_
