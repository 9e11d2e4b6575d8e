// Made-up rounding errors, and the sums that can have no real ones.

#ifndef FERRITE_IR_INTERPRETER_NOISE_H_
#define FERRITE_IR_INTERPRETER_NOISE_H_

#include <cmath>
#include <cstdint>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/interpreter/random.h"
#include "ferrite/ir/tensor.h"

namespace ferrite::interpreter {

// Trials 2k and 2k + 1 get opposite errors. So a value that lies nearer to a
// jump than its error reaches is taken to both sides of it.
class Noise {
 public:
  // Each `place` has errors of its own.
  Noise(int trial, int place)
      : random_((int64_t{place} << 32) + trial / 2),
        turn_(place + trial / 2),
        sign_(trial % 2 == 0 ? 1 : -1) {}

  // Moves each element of a float tensor up or down, by `relative` times its
  // magnitude or by no less than half of that. Zeros and whatever is not finite
  // stay, and no magnitude passes `limit` or overflows.
  void Perturb(Tensor& tensor, double relative, double limit = HUGE_VAL);

  // Moves some elements of a tensor that was just rounded to the next integer,
  // or the next value of its narrow float type. Any four pairs of trials in a
  // row move each element once.
  void Step(Tensor& tensor);

 private:
  Random random_;
  int turn_;
  int sign_;
};

// The binary digits that a fixed-point format needs for the finite elements of
// these float tensors. Small integers need few, so their sums are exact in any
// order.
int FixedPointDigits(std::span<const Tensor* const> tensors);

}  // namespace ferrite::interpreter

#endif  // FERRITE_IR_INTERPRETER_NOISE_H_
