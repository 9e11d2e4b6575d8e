// The running state of each reduction that ir/ops.h defines.
//
// A combiner accumulates N separate rows, one to a lane, and starts empty:
//
//   Add(x...)             takes one more point of each row
//   AddLanes(live, x...)  for N = 1: takes the live lanes as points of the one
//                         row; at least one must be
//   Merge(other)          takes all points of another state
//   First(), Second()     the results
//   kCommutes             true if a.Merge(b) and b.Merge(a) give the same bits

#ifndef FERRITE_CODEGEN_GPU_DEVICE_COMBINERS_H_
#define FERRITE_CODEGEN_GPU_DEVICE_COMBINERS_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/math.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// Associative operations, with their identities.
#define FERRITE_MONOID(Name, Operation, identity)              \
  struct Name {                                                \
    template <typename T>                                      \
    FERRITE_INLINE static T Identity() {                       \
      return identity;                                         \
    }                                                          \
    template <typename A, typename B>                          \
    FERRITE_INLINE static auto Apply(const A& a, const B& b) { \
      return Operation(a, b);                                  \
    }                                                          \
  };
FERRITE_MONOID(Plus, Add, 0)
FERRITE_MONOID(Times, Mul, 1)
FERRITE_MONOID(Greatest, Maximum, Lowest<T>())
FERRITE_MONOID(Least, Minimum, Highest<T>())
#undef FERRITE_MONOID

// Combines all lanes, as a tree.
template <typename Monoid, typename T, int N>
FERRITE_INLINE Pack<T, 1> FoldLanes(const Pack<T, N>& x) {
  if constexpr (N == 1) {
    return x;
  } else {
    return FoldLanes<Monoid>(Monoid::Apply(
        Generate<N / 2>([&](int lane) { return x[lane]; }),
        Generate<N / 2>([&](int lane) { return x[lane + N / 2]; })));
  }
}

// Combines the live lanes, of which there must be one.
template <typename Monoid, typename Lanes, typename T, int N>
FERRITE_INLINE Pack<T, 1> FoldLanes(Lanes live, const Pack<T, N>& x) {
  if (live.all()) return FoldLanes<Monoid>(Broadcast<Lanes::kLanes>(x));
  return FoldLanes<Monoid>(Generate<Lanes::kLanes>([&](int lane) {
    return live[lane] ? x[lane] : Monoid::template Identity<T>();
  }));
}

// AddLanes, one lane after another.
template <typename Combiner, typename Lanes, typename... Packs>
FERRITE_INLINE void AddEachLane(Combiner& combiner, Lanes live,
                                const Packs&... packs) {
  FERRITE_UNROLL
  for (int lane = 0; lane < Lanes::kLanes; ++lane) {
    if (live[lane]) combiner.Add(Splat<1>(packs[lane])...);
  }
}

template <typename Monoid, typename T, int N>
struct Fold {
  static constexpr bool kCommutes = true;

  template <int M>
  FERRITE_INLINE void Add(const Pack<T, M>& x) {
    value = Monoid::Apply(value, x);
  }
  template <typename Lanes, int M>
  FERRITE_INLINE void AddLanes(Lanes live, const Pack<T, M>& x) {
    Add(FoldLanes<Monoid>(live, x));
  }
  FERRITE_INLINE void Merge(const Fold& other) { Add(other.value); }
  FERRITE_INLINE Pack<T, N> First() const { return value; }

  Pack<T, N> value = Splat<N>(Monoid::template Identity<T>());
};

template <typename T, int N>
using Sum = Fold<Plus, T, N>;
template <typename T, int N>
using Product = Fold<Times, T, N>;
template <typename T, int N>
using Max = Fold<Greatest, T, N>;
template <typename T, int N>
using Min = Fold<Least, T, N>;

// Whether a thread meets positions in rising order, so that a tie never wins.
enum Order : U8 { kAnyOrder, kAscending };

template <typename Monoid, typename T, int N, typename Position, Order kOrder>
struct Extremum {
  static constexpr bool kCommutes = false;

  FERRITE_INLINE static bool Beats(T a, T b) {
    const bool no_better = kSame<Monoid, Greatest> ? a <= b : a >= b;
    if constexpr (Float<T>) return !no_better && !isnan(b);
    return !no_better;
  }

  template <bool kBreakTies = kOrder == kAnyOrder, int M, int K>
  FERRITE_INLINE void Add(const Pack<T, M>& x, const Pack<Position, K>& at) {
    const auto wins = Generate<N>([&](int lane) {
      return Beats(x[lane], value[lane]) ||
             (kBreakTies && !Beats(value[lane], x[lane]) &&
              at[lane] < position[lane]);
    });
    value = Select(wins, x, value);
    position = Select(wins, at, position);
  }
  template <typename Lanes, int M, int K>
  FERRITE_INLINE void AddLanes(Lanes live, const Pack<T, M>& x,
                               const Pack<Position, K>& at) {
    AddEachLane(*this, live, x, at);
  }
  FERRITE_INLINE void Merge(const Extremum& other) {
    Add</*kBreakTies=*/true>(other.value, other.position);
  }
  FERRITE_INLINE Pack<T, N> First() const { return value; }
  FERRITE_INLINE Pack<Position, N> Second() const { return position; }

  Pack<T, N> value = Splat<N>(Monoid::template Identity<T>());
  Pack<Position, N> position = {};
};

template <typename T, int N, typename Position, Order kOrder>
using ArgMax = Extremum<Greatest, T, N, Position, kOrder>;
template <typename T, int N, typename Position, Order kOrder>
using ArgMin = Extremum<Least, T, N, Position, kOrder>;

// Welford's update, and Chan's for merging. The rows share one count.
template <typename T, int N>
struct Moments {
  static constexpr bool kCommutes = false;

  template <int M>
  FERRITE_INLINE void Add(const Pack<T, M>& x) {
    count += 1;
    const auto step = Sub(x, mean);
    mean = Fma(step, Splat<1>(scalar::Reciprocal(count)), mean);
    squares = Fma(step, Sub(x, mean), squares);
  }

  template <typename Lanes, int M>
  FERRITE_INLINE void AddLanes(Lanes live, const Pack<T, M>& x) {
    if (Lanes::kLanes == 1 || !live.all()) return AddEachLane(*this, live, x);
    // Two passes over the lanes need no reciprocal.
    Moments vector;
    vector.count = Lanes::kLanes;
    vector.mean = FoldLanes<Plus>(live, Mul(x, Splat<1>(1 / vector.count)));
    const auto deviation = Sub(x, vector.mean);
    vector.squares = FoldLanes<Plus>(live, Mul(deviation, deviation));
    Merge(vector);
  }

  FERRITE_INLINE void Merge(const Moments& other) {
    const T total = count + other.count;
    // Exactly 1 and 0 where a side is empty, which must change nothing.
    const T share = count == 0 ? 1 : other.count * scalar::Reciprocal(total);
    const auto step = Sub(other.mean, mean);
    mean = Fma(step, Splat<1>(share), mean);
    squares = Fma(Mul(step, Splat<1>(share * count)), step,
                  device::Add(squares, other.squares));
    count = total;
  }

  FERRITE_INLINE Pack<T, N> First() const {
    return count == 0 ? Splat<N>(NotANumber<T>()) : mean;
  }
  FERRITE_INLINE Pack<T, N> Second() const { return squares; }

  T count = 0;
  Pack<T, N> mean = {};
  Pack<T, N> squares = {};
};

// The sum is rescaled whenever the maximum grows. While that is -inf, the sum
// only records whether there was an input; the first number scales it to zero.
template <typename T, int N>
struct Softmax {
  static constexpr bool kCommutes = true;

  template <int M>
  FERRITE_INLINE void Add(const Pack<T, M>& x) {
    const auto top = Maximum(max, x);
    Advance(top, Decay(Sub(x, top)));
  }

  template <typename Lanes, int M>
  FERRITE_INLINE void AddLanes(Lanes live, const Pack<T, M>& x) {
    const auto top = Maximum(max, FoldLanes<Greatest>(live, x));
    Advance(top, FoldLanes<Plus>(live, Decay(Sub(x, top))));
  }

  FERRITE_INLINE void Merge(const Softmax& other) {
    const auto top = Maximum(max, other.max);
    sum = Select(IsLowest(top), Maximum(sum, other.sum),
                 device::Add(ScaledTo(top), other.ScaledTo(top)));
    max = top;
  }

  FERRITE_INLINE Pack<T, N> First() const { return max; }
  FERRITE_INLINE Pack<T, N> Second() const {
    const auto undefined = And(IsLowest(max), Ne(sum, Splat<1, T>(0)));
    return Select(undefined, Splat<1>(NotANumber<T>()), sum);
  }

  FERRITE_INLINE static Pack<Bool, N> IsLowest(const Pack<T, N>& x) {
    return Eq(x, Splat<1>(Lowest<T>()));
  }
  FERRITE_INLINE Pack<T, N> ScaledTo(const Pack<T, N>& top) const {
    return Mul(sum, Decay(Sub(max, top)));
  }
  FERRITE_INLINE void Advance(const Pack<T, N>& top, const Pack<T, N>& terms) {
    sum = Select(IsLowest(top), Splat<1, T>(1),
                 device::Add(ScaledTo(top), terms));
    max = top;
  }

  Pack<T, N> max = Splat<N>(Lowest<T>());
  Pack<T, N> sum = {};
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_COMBINERS_H_
