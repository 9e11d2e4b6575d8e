#include "ferrite/ir/testing/reduce_bounds.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ferrite/ir/dtype.h"
#include "ferrite/ir/float_limits.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/testing/interval.h"
#include "ferrite/ir/testing/pointwise_bounds.h"

namespace ferrite {
namespace {

using Real = Interval::Real;
using Row = std::span<const Interval>;

const Interval kNan = Interval::Point(NAN);

Interval Negate(const Interval& x) { return {-x.high, -x.low}; }
Real Middle(const Interval& x) { return (x.low + x.high) / 2; }
Real Radius(const Interval& x) { return (x.high - x.low) / 2; }

// Both ends NaN means NaN; if only one is, the result may or may not be.
Interval Between(Real low, Real high) {
  if (std::isnan(low) != std::isnan(high)) return Interval::Anything();
  return {low, high};
}

// The greatest power of two that divides `value`, which is finite and not zero.
Real Quantum(double value) {
  const int exponent = std::ilogb(value) - 52;
  const auto digits =
      static_cast<uint64_t>(std::ldexp(std::abs(value), -exponent));
  return std::ldexp(Real{1}, exponent + std::countr_zero(digits));
}

Interval Sum(Row row, DType type) {
  SumBound sum(type);
  for (const Interval& x : row) sum.Add(x);
  return sum.Get();
}

Interval Multiply(const Interval& a, const Interval& b) {
  Interval product = Interval::Point(a.low * b.low);
  for (const Real corner : {a.low * b.high, a.high * b.low, a.high * b.high}) {
    product = Hull(product, Interval::Point(corner));
  }
  return product;
}

// Each multiplication errs by a relative `roundoff`, unless some order would
// leave the normal range.
Interval Product(Row row, const FloatLimits& limits) {
  Interval product = Interval::Point(1);
  Real largest = 1, smallest = 1;
  for (const Interval& x : row) {
    if (x.is_anything() || product.is_anything()) return Interval::Anything();
    product = Multiply(product, x);
    for (const Real end : {std::abs(x.low), std::abs(x.high)}) {
      if (end > 1 && std::isfinite(end)) largest *= end;
      if (end < 1 && end > 0) smallest *= end;
    }
    if (x.low != x.high && (x.Contains(0) || std::isinf(Radius(x)))) {
      smallest = 0;
    }
  }
  if (largest > limits.greatest || smallest < limits.least_normal) {
    return Interval::Anything();
  }
  const Real error = 1.01L * row.size() * limits.roundoff;
  return Multiply(product, {1 - error, 1 + error});
}

struct Winner {
  Interval value;
  BitRange position;
};

Winner Greatest(Row row) {
  const BitRange unknown = BitRange::Anything(DType::kI64);
  size_t best = 0;  // the first with the greatest lower end
  for (size_t i = 0; i < row.size(); ++i) {
    if (row[i].is_nan()) return {kNan, {i, i}};
    if (row[i].low > row[best].low) best = i;
  }
  Winner winner = {row[best], {best, best}};
  const Real low = row[best].low;
  for (size_t i = 0; i < row.size(); ++i) {
    if (i == best || row[i].high < low) continue;
    winner.value = Hull(winner.value, {std::max(row[i].low, low), row[i].high});
    if (low == 0 && row[i].Contains(-0.0L)) winner.value.low = -0.0L;
    if (i < best || row[i].high > low) winner.position = unknown;
  }
  return winner;
}

Winner Least(Row row) {
  std::vector<Interval> negated(row.size());
  std::ranges::transform(row, negated.begin(), Negate);
  const Winner winner = Greatest(negated);
  return {Negate(winner.value), winner.position};
}

// The root of the sum of squared deviations is a seminorm, so it moves no
// further than the row does in the Euclidean norm. Both Welford's method and
// two passes give the answer for a row that has moved by some roundings.
std::array<Interval, 2> Moments(Row row, const FloatLimits& limits) {
  const auto count = static_cast<Real>(row.size());
  Real mean = 0, magnitude = 0, radius = 0, squares = 0, squared_radii = 0;
  for (const Interval& x : row) {
    if (x.is_nan() || (x.low == x.high && std::isinf(x.low))) {
      return {Interval::Anything(), kNan};
    }
    const Real size = std::abs(Middle(x)) + Radius(x);
    mean += Middle(x) / count;
    magnitude += size / count;
    radius += Radius(x) / count;
    squares += size * size;
    squared_radii += Radius(x) * Radius(x);
  }
  if (!(squares * count < limits.greatest / 4)) {
    return {Interval::Anything(), Interval::Anything()};
  }
  Real deviations = 0;
  for (const Interval& x : row) deviations += std::pow(Middle(x) - mean, 2);

  const Real error = (8 + count / 2) * limits.roundoff;
  const Real mean_slack = radius + error * magnitude + limits.least_normal;
  const Real slack = std::sqrt(squared_radii) + error * std::sqrt(squares) +
                     std::sqrt(count * limits.least_normal);
  const Real root = std::sqrt(deviations);
  return {Interval{mean - mean_slack, mean + mean_slack},
          Interval{std::pow(std::max(root - slack, Real{0}), 2),
                   std::pow(root + slack, 2)}};
}

// Each term goes through a few exponentials, as the maximum grows and as
// partial results merge, and through up to n additions.
Interval SumOfExponentials(Row row, const Interval& greatest,
                           const FloatLimits& limits) {
  if (!std::isfinite(Radius(greatest))) {
    return greatest.low < greatest.high ? Interval::Anything() : kNan;
  }
  Real low = 0, high = 0;
  for (const Interval& x : row) {
    low += std::exp(x.low - greatest.high);
    high += std::exp(std::min(x.high - greatest.low, Real{0}));
  }
  const Real error = (8 * kMaxUlps + row.size()) * limits.roundoff;
  return {std::max(low, Real{1}) * (1 - error), high * (1 + error)};
}

}  // namespace

Interval BoundTerm(const Interval& a, const Interval& b,
                   const FloatLimits& limits) {
  if (!std::isfinite(a.low + a.high + b.low + b.high)) {
    return a.low == a.high && b.low == b.high ? Multiply(a, b)
                                              : Interval::Anything();
  }
  const auto [low, high] = std::minmax(
      {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  // Tensor cores truncate, so even an exact product has some slack.
  const Real slack =
      4 * limits.roundoff * std::max(-low, high) + limits.least_normal;
  return {low - slack, high + slack};
}

void SumBound::Add(const Interval& x) {
  ++count_;
  is_unknown_ |= x.is_anything();
  sum_ = {sum_.low + x.low, sum_.high + x.high};
  const Interval finite = {std::isfinite(x.low) ? x.low : 0,
                           std::isfinite(x.high) ? x.high : 0};
  positive_ += std::max({finite.low, finite.high, Real{0}});
  negative_ -= std::min({finite.low, finite.high, Real{0}});
  if (x.low != x.high) quantum_ = 0;
  if (quantum_ > 0 && finite.low != 0) {
    quantum_ = std::min(quantum_, Quantum(static_cast<double>(x.low)));
  }
}

// Each of the n - 1 additions errs by at most `roundoff` times the greatest
// partial sum, and by nothing if all partial sums are few multiples of a
// quantum.
Interval SumBound::Get() const {
  const FloatLimits limits(type_);
  const Real partial = std::max(positive_, negative_);
  if (is_unknown_ || partial > limits.greatest / 2) return Interval::Anything();
  const Real error = partial * limits.roundoff <= quantum_
                         ? 0
                         : count_ * limits.roundoff * partial;
  // Adding the error turns a -0 into +0, as starting from +0 would.
  return Between(sum_.low - error, sum_.high + error);
}

std::array<BitRange, 2> BoundReduction(Combiner combiner, DType type,
                                       std::span<const Interval> row) {
  if (std::ranges::any_of(row, &Interval::is_anything)) {
    return {BitRange::Anything(type),
            BitRange::Anything(IsArgCombiner(combiner) ? DType::kI64 : type)};
  }
  const FloatLimits limits(type);
  switch (combiner) {
    case Combiner::kSum:
      return {Sum(row, type).ToBits(type)};
    case Combiner::kProduct:
      return {Product(row, limits).ToBits(type)};
    case Combiner::kMax:
    case Combiner::kArgMax: {
      const Winner winner = Greatest(row);
      return {winner.value.ToBits(type), winner.position};
    }
    case Combiner::kMin:
    case Combiner::kArgMin: {
      const Winner winner = Least(row);
      return {winner.value.ToBits(type), winner.position};
    }
    case Combiner::kMoments: {
      const auto [mean, deviations] = Moments(row, limits);
      return {mean.ToBits(type), deviations.ToBits(type)};
    }
    case Combiner::kSoftmax: {
      const Interval greatest = Greatest(row).value;
      return {greatest.ToBits(type),
              SumOfExponentials(row, greatest, limits).ToBits(type)};
    }
  }
  return {};
}

}  // namespace ferrite
