// The combiners of ops.h, on ranges of elements that are combined in any order.

#ifndef FERRITE_IR_TESTING_REDUCE_BOUNDS_H_
#define FERRITE_IR_TESTING_REDUCE_BOUNDS_H_

#include <array>
#include <cstdint>
#include <span>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/float_limits.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/testing/interval.h"

namespace ferrite {

// Every sum of the floats added so far, in any order.
class SumBound {
 public:
  explicit SumBound(DType type) : type_(type) {}

  void Add(const Interval& x);
  Interval Get() const;

 private:
  DType type_;
  int64_t count_ = 0;
  bool is_unknown_ = false;
  Interval sum_ = Interval::Point(-0.0L);
  Interval::Real positive_ = 0;
  Interval::Real negative_ = 0;
  Interval::Real quantum_ = Interval::kInfinity;  // divides every term
};

// The ranges of the results of `combiner` on a row of floats, which must not be
// empty.
std::array<BitRange, 2> BoundReduction(Combiner combiner, DType type,
                                       std::span<const Interval> row);

// One term of a dot, which may or may not be rounded.
Interval BoundTerm(const Interval& a, const Interval& b,
                   const FloatLimits& limits);

}  // namespace ferrite

#endif  // FERRITE_IR_TESTING_REDUCE_BOUNDS_H_
