// An accumulator for each combiner of ir/ops.h, in either reduction layout.
//
//   Sum<OneRow<4>, F32> sum;
//   ForEachVector<4>(0, n, [&](int64_t i, auto at) FERRITE_LAMBDA {
//     sum.Feed(at, Load<F32>(at, x + i));
//   });
//   const Pack<F32, 1> total = sum.First();
//
// First() and Second() are the combiner's results. Constructors are written
// out, because GCC compiles an implicit one for the wrong target.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_REDUCE_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_REDUCE_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_REDUCE_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_REDUCE_INL_H_
#endif

#include <cstdint>
#include <type_traits>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/double_word-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/exp-inl.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/reduction_layout-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// A plain running sum drifts once it dwarfs its terms. So each lane adds up
// only this many, and such blocks go into a total of twice the precision.
inline constexpr int kBlockSteps = 32;

template <class Layout, class T, int N>
HWY_INLINE auto RowSums(const Pack<T, N>& x) {
  return Layout::Fold(x, Add<T, 1, 1>);
}

// total + rest, as one float.
template <class T, int N>
HWY_INLINE Pack<T, N> Finish(const DoubleWord<T, N>& total,
                             const Pack<T, N>& rest) {
  return total.high +
         (rest + Select(IsFinite(total.low), total.low, Splat<T>(0)));
}

// The combiners whose state is one value.
struct Plus {
  template <class T>
  static constexpr Lane<T> kIdentity = 0;
  template <class T, int N>
  HWY_INLINE auto operator()(const Pack<T, N>& a, const Pack<T, N>& b) const {
    return a + b;
  }
};
struct Times {
  template <class T>
  static constexpr Lane<T> kIdentity = 1;
  template <class T, int N>
  HWY_INLINE auto operator()(const Pack<T, N>& a, const Pack<T, N>& b) const {
    return a * b;
  }
};
struct Greatest {
  template <class T>
  static constexpr Lane<T> kIdentity = kLowest<T>;
  template <class T, int N>
  HWY_INLINE auto operator()(const Pack<T, N>& a, const Pack<T, N>& b) const {
    return Maximum(a, b);
  }
  // True unless `b` is as good as `a`; so, true if either is NaN.
  template <class T, int N>
  static HWY_INLINE auto MayBeat(const Pack<T, N>& a, const Pack<T, N>& b) {
    return Not(Le(a, b));
  }
};
struct Least {
  template <class T>
  static constexpr Lane<T> kIdentity = kHighest<T>;
  template <class T, int N>
  HWY_INLINE auto operator()(const Pack<T, N>& a, const Pack<T, N>& b) const {
    return Minimum(a, b);
  }
  template <class T, int N>
  static HWY_INLINE auto MayBeat(const Pack<T, N>& a, const Pack<T, N>& b) {
    return Not(Le(b, a));
  }
};

template <class Layout, class T, class Operation>
class Fold {
 public:
  HWY_INLINE Fold() : lanes_(Broadcast<Layout::kParts>(Identity())) {}

  template <class Span, int N>
  HWY_INLINE void Feed(Span at, const Pack<T, N>& x) {
    lanes_ = Operation()(*lanes_, Layout::Pad(at, x, Identity()));
  }

  // Which zero is the greater depends on the order of the operands, so lanes
  // could disagree but for Lead.
  HWY_INLINE auto First() const {
    if constexpr (kIsBool<T>) {
      return Cast<Bool>(Layout::Fold(Cast<I32>(*lanes_), Operation()));
    } else {
      return Layout::Lead(Layout::Fold(*lanes_, Operation()));
    }
  }

 private:
  static HWY_INLINE Pack<T, 1> Identity() {
    return Splat<T>(Operation::template kIdentity<T>);
  }

  State<Pack<T, Layout::kParts>> lanes_;
};

template <class Layout, class T>
class FloatSum {
 public:
  // Written out, or GCC clears the whole with one slow string instruction.
  HWY_INLINE FloatSum()
      : block_(Broadcast<Layout::kParts>(Splat<T>(0))),
        total_(Total{Broadcast<Layout::kRowParts>(Splat<T>(0)),
                     Broadcast<Layout::kRowParts>(Splat<T>(0))}) {}

  template <class Span, int N>
  HWY_INLINE void Feed(Span at, const Pack<T, N>& x) {
    block_ = *block_ + Layout::Pad(at, x, Splat<T>(0));
    steps_ = *steps_ + 1;
    if (HWY_UNLIKELY(*steps_ % kBlockSteps == 0)) {
      total_ = *total_ + RowSums<Layout>(*block_);
      block_ = Zeros<Lanes>();
    }
  }

  HWY_INLINE auto First() const {
    const auto rest = RowSums<Layout>(*block_);
    return *steps_ < kBlockSteps ? rest : Finish(*total_, rest);
  }

  HWY_INLINE void Rescale(const Pack<T, Layout::kRowParts>& factor) {
    block_ = *block_ * factor;
    const Total total = *total_;
    total_ = Total{total.high * factor, total.low * factor};
  }

  bool empty() const { return *steps_ == 0; }

 private:
  using Lanes = Pack<T, Layout::kParts>;
  using Total = DoubleWord<T, Layout::kRowParts>;

  State<uint64_t> steps_;
  State<Lanes> block_;
  State<Total> total_;
};

template <class Layout, class T, class Position, class Order>
class Extreme {
 public:
  HWY_INLINE Extreme() : best_(Broadcast<Layout::kParts>(Worst())) {}

  template <class Span, int N, int M>
  HWY_INLINE void Feed(Span at, const Pack<T, N>& x,
                       const Pack<Position, M>& position) {
    const auto value = Layout::Pad(at, x, Worst());
    const auto place = Layout::Pad(at, position, Splat<Position>(0));
    const auto ties = Or(Eq(value, *best_), And(IsNan(value), IsNan(*best_)));
    Take(Or(Beats(value), And(ties, Lt(place, *position_))), value, place);
  }

  // For positions that rise from call to call, so that a tie changes nothing.
  template <class Span, int N, int M>
  HWY_INLINE void FeedAscending(Span at, const Pack<T, N>& x,
                                const Pack<Position, M>& position) {
    const auto value = Layout::Pad(at, x, Worst());
    Take(Beats(value), value, Layout::Pad(at, position, Splat<Position>(0)));
  }

  HWY_INLINE auto First() const {
    return Layout::Lead(Layout::Fold(*best_, Order()));
  }

  HWY_INLINE auto Second() const {
    const auto wins = Or(Eq(*best_, First()), IsNan(*best_));
    const auto last = Splat<Position>(kHighest<Position>);
    return Layout::Fold(Select(wins, *position_, last), Least());
  }

 private:
  using Values = Pack<T, Layout::kParts>;
  using Positions = Pack<Position, Layout::kParts>;

  static HWY_INLINE Pack<T, 1> Worst() {
    return Splat<T>(Order::template kIdentity<T>);
  }

  HWY_INLINE auto Beats(const Values& value) const {
    return And(Order::MayBeat(value, *best_), Eq(*best_, *best_));
  }

  HWY_INLINE void Take(const Pack<Bool, Layout::kParts>& better,
                       const Values& value, const Positions& position) {
    best_ = Select(better, value, *best_);
    position_ = Select(better, position, *position_);
  }

  State<Values> best_;
  State<Positions> position_;
};

}  // namespace internal

template <class Layout, class T>
using Sum = std::conditional_t<kIsFloat<T>, internal::FloatSum<Layout, T>,
                               internal::Fold<Layout, T, internal::Plus>>;
template <class Layout, class T>
using Product = internal::Fold<Layout, T, internal::Times>;
template <class Layout, class T>
using Max = internal::Fold<Layout, T, internal::Greatest>;
template <class Layout, class T>
using Min = internal::Fold<Layout, T, internal::Least>;
template <class Layout, class T, class Position>
using ArgMax = internal::Extreme<Layout, T, Position, internal::Greatest>;
template <class Layout, class T, class Position>
using ArgMin = internal::Extreme<Layout, T, Position, internal::Least>;

// Welford's method, a block at a time. Within a block it only sums the
// deviations from a centre, and their squares; after each, the centre moves to
// the mean so far, which keeps the final subtraction from cancelling.
//
// The first centre is the mean of one step. If that has few inputs, one outlier
// puts it far from the rest, so the first block then ends early.
template <class Layout, class T>
class Moments {
 public:
  HWY_INLINE Moments() {}

  template <class Span, int N>
  HWY_INLINE void Feed(Span at, const Pack<T, N>& x) {
    if (HWY_UNLIKELY(*steps_ == 0)) {
      centre_ = Layout::Lead(x);
      centre_ = *centre_ + internal::RowSums<Layout>(Deviations(at, x)) /
                               Splat<T>(Layout::Count(at));
    }
    const Lanes deviations = Deviations(at, x);
    linear_ = *linear_ + deviations;
    squares_ = MulAdd(deviations, deviations, *squares_);
    count_ = *count_ + Layout::Count(at);
    steps_ = *steps_ + 1;
    if (HWY_UNLIKELY(*steps_ % internal::kBlockSteps == kEarlySteps) &&
        (*steps_ > kEarlySteps || *count_ < internal::kBlockSteps))
      Recentre();
  }

  HWY_INLINE auto First() const {
    return *centre_ + Excess() / Splat<T>(*count_);
  }

  HWY_INLINE auto Second() const {
    if (*count_ == 0) return Zeros<Rows>();
    const Rows excess = Excess();
    const Rows sum =
        internal::Finish(*total_, internal::RowSums<Layout>(*squares_) -
                                      excess * (excess / Splat<T>(*count_)));
    const auto overflowed = And(IsNan(sum), IsFinite(First()));
    return Select(overflowed, Splat<T>(kHighest<T>), AtLeast(sum, 0));
  }

 private:
  using Lanes = Pack<T, Layout::kParts>;
  using Rows = Pack<T, Layout::kRowParts>;

  static constexpr int kEarlySteps = 4;

  template <class Span, int N>
  HWY_INLINE Lanes Deviations(Span at, const Pack<T, N>& x) const {
    return Layout::Pad(at, x - *centre_, Splat<T>(0));
  }

  // The sum of all deviations from the centre.
  HWY_INLINE Rows Excess() const {
    return *residue_ + internal::RowSums<Layout>(*linear_);
  }

  HWY_INLINE void Recentre() {
    const auto count = Splat<T>(*count_);
    const Rows excess = Excess();
    const Rows mean = *centre_ + excess / count;
    const Rows moved = mean - *centre_;
    centre_ = mean;
    residue_ = excess - count * moved;
    total_ = *total_ + (internal::RowSums<Layout>(*squares_) -
                        moved * (excess + *residue_));
    linear_ = Zeros<Lanes>();
    squares_ = Zeros<Lanes>();
  }

  State<uint64_t> steps_;
  State<int64_t> count_;
  State<Lanes> linear_;
  State<Lanes> squares_;
  State<Rows> centre_;
  // What the centre's rounding left of the deviations in earlier blocks.
  State<Rows> residue_;
  State<DoubleWord<T, Layout::kRowParts>> total_;
};

// The online softmax. It sums exp(x - ceiling), and rescales only when the
// maximum passes the ceiling. Each new ceiling leaves some headroom, so that
// inputs which rise slowly do not pile up the rounding errors of rescaling.
template <class Layout, class T>
class Softmax {
 public:
  HWY_INLINE Softmax()
      : max_(Broadcast<Layout::kRowParts>(Splat<T>(kLowest<T>))),
        ceiling_(AtLeast(*max_, Limits<T>::lowest())) {}

  template <class Span, int N>
  HWY_INLINE void Feed(Span at, const Pack<T, N>& x) {
    const auto padded = Layout::Pad(at, x, Splat<T>(kLowest<T>));
    if (HWY_UNLIKELY(!All(Le(padded, *max_)))) Raise(padded);
    sum_.Feed(at, BoundedExp(x - *ceiling_));
  }

  HWY_INLINE auto First() const { return Layout::Lead(*max_); }

  // Dividing makes the term of the maximum exactly 1.
  HWY_INLINE auto Second() const {
    const Rows sum = sum_.First() / BoundedExp(*max_ - *ceiling_);
    return Select(IsFinite(*max_), sum,
                  Splat<T>(sum_.empty() ? 0 : Limits<T>::quiet_NaN()));
  }

 private:
  using Rows = Pack<T, Layout::kRowParts>;

  HWY_INLINE void Raise(const Pack<T, Layout::kParts>& x) {
    max_ = Maximum(*max_, Layout::Fold(x, internal::Greatest()));
    const auto passed = Lt(*ceiling_, *max_);
    if (!Any(passed)) return;
    const Rows raised = Select(passed, *max_ + Splat<T>(1), *ceiling_);
    sum_.Rescale(BoundedExp(*ceiling_ - raised));
    ceiling_ = raised;
  }

  State<Rows> max_;
  // Finite at first, so that an input of -inf adds zero and not NaN.
  State<Rows> ceiling_;
  internal::FloatSum<Layout, T> sum_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_REDUCE_INL_H_
