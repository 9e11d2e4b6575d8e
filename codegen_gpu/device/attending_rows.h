// The 64 rows of attention that one warpgroup has.
//
// Scores never leave the registers: each row keeps the greatest so far, and
// relative to it the total weight and the weighted sum of the values.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_ATTENDING_ROWS_H_
#define FERRITE_CODEGEN_GPU_DEVICE_ATTENDING_ROWS_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/gemm.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/math.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// In place of a callback that only multiplies the scores by a positive number.
struct ScaledScores {
  F32 scale;
};

// Combines over each kCount neighbouring threads.
template <int kCount, typename Value, typename Combine>
FERRITE_INLINE Value Among(Value x, Combine combine) {
  FERRITE_UNROLL
  for (int distance = 1; distance < kCount; distance *= 2)
    x = combine(x, Shuffle(x, ThreadIndex() % kWarp ^ distance));
  return x;
}

// The lesser of `limit` and what `bound` yields for the same row.
template <typename Limit, typename Bound>
FERRITE_INLINE auto Bounded(const Limit& limit, const Bound& bound) {
  return [&](auto batch, auto row) {
    using Index = decltype(limit(batch, row));
    const I64 keys = bound.code(batch, row, 0, WholeLanes<1>{true})[0];
    return IndexMin(limit(batch, row), static_cast<Index>(keys));
  };
}

// How many keys a row sees, from the first: at most `limit(batch, row)`.
template <typename Limit, typename Index>
struct Sight {
  FERRITE_INLINE Index Of(Index row) const {
    return row < extents.m ? IndexMin(limit(batch, row), extents.k) : 0;
  }

  // The blocks of kKeys that any of kRows sees. The whole warp must ask.
  template <int kRows, int kKeys>
  FERRITE_INLINE Index Steps(Index top) const {
    Index most = 0;
    FERRITE_UNROLL
    for (int row = 0; row < kRows; row += kWarp)
      most = Larger(most, Isolate(Of(top + row + ThreadIndex() % kWarp)));
    most = Among<kWarp>(most, [](Index a, Index b) { return Larger(a, b); });
    // Taking it from one thread shows the compiler that no loop diverges.
    return Shuffle((most + kKeys - 1) / kKeys, 0);
  }

  const Limit& limit;
  Extents<Index> extents;
  Index batch;
};

// It takes kKeys at a time.
template <typename T, int kKeys, int kColumns, typename Index>
class AttendingRows {
 public:
  using Scores = Fragment<T, kKeys>;

  template <typename Limit>
  FERRITE_INLINE AttendingRows(const Sight<Limit, Index>& sight, Index top)
      : extents_(sight.extents),
        batch_(sight.batch),
        top_(top),
        limits_{sight.Of(top + Scores::Row(0)),
                sight.Of(top + Scores::Row(1))} {
    means_.Clear();
  }

  // Turns the products with the current keys of `walk` into weights.
  template <typename ScoreCallback, typename Walk>
  FERRITE_INLINE void Weigh(Scores& scores, const ScoreCallback& callback,
                            const Walk& walk) {
    Modify(scores, callback, walk.key());
    walk.Hide(Lowest<Sum>(), &scores);
    Sum shift[2], offset[2];
    FERRITE_UNROLL
    for (int half = 0; half < 2; ++half) {
      Sum most[2] = {greatest_[half], Lowest<Sum>()};
      FERRITE_UNROLL
      for (int i = 2 * half; i < Scores::kCount; i += 4) {
        most[0] = scalar::Maximum(most[0], scores.sums[i]);
        most[1] = scalar::Maximum(most[1], scores.sums[i + 1]);
      }
      const Sum greatest =
          Among<4>(scalar::Maximum(most[0], most[1]),
                   [](Sum a, Sum b) { return scalar::Maximum(a, b); });
      shift[half] = greatest == Lowest<Sum>() ? 0 : greatest;
      offset[half] = shift[half] * RateOf(callback);
      decay_[half] =
          scalar::Decay((greatest_[half] - shift[half]) * ScaleOf(callback));
      greatest_[half] = greatest;
      total_[half] *= decay_[half];
    }
    // Narrow weights hide the rounding of a small offset, so that subtracting
    // it can be fused.
    if (!Half<T> || !(fabs(offset[0]) + fabs(offset[1]) < 512)) {
      FERRITE_UNROLL
      for (int i = 0; i < Scores::kCount; ++i)
        scores.sums[i] -= shift[Scores::HalfOf(i)];
      offset[0] = offset[1] = 0;
    }
    FERRITE_UNROLL
    for (int i = 0; i < Scores::kCount; ++i) {
      Sum& score = scores.sums[i];
      if constexpr (Half<T>) {
        score =
            QuickExp2(fma(score, RateOf(callback), -offset[Scores::HalfOf(i)]));
      } else {
        score = scalar::Decay(score * ScaleOf(callback));
      }
      total_[Scores::HalfOf(i)] += score;
    }
  }

  // Starts to add the values, by the last weights as an operand.
  template <typename Weights, typename Values>
  FERRITE_INLINE void Add(const Weights& weights, const Values& values) {
    means_.Add(weights, values);
  }
  FERRITE_INLINE void Wait() { means_.Wait(); }

  // Brings what has been added to the scale of the last weights.
  FERRITE_INLINE void Rescale() {
    FERRITE_UNROLL
    for (int i = 0; i < Means::kCount; ++i)
      means_.sums[i] *= decay_[Means::HalfOf(i)];
  }

  // As in a softmax, scores that are all -inf give NaN. No keys at all give
  // zeros.
  template <typename ScoreCallback, typename Epilogue>
  FERRITE_INLINE void Finish(const ScoreCallback& callback,
                             const Epilogue& epilogue) {
    Sum share[2];
    FERRITE_UNROLL
    for (int half = 0; half < 2; ++half) {
      Sum& total = total_[half];
      total = Among<4>(total, [](Sum a, Sum b) { return a + b; });
      if (total == 0 && extents_.k > 0) total = NotANumber<Sum>();
      share[half] = total == 0 ? 0 : 1 / total;
    }
    FERRITE_UNROLL
    for (int i = 0; i < Means::kCount; i += 2) {
      const int half = Means::HalfOf(i);
      const Index row = top_ + Means::Row(half);
      const Index column = Means::Column(i);
      epilogue.code(
          batch_, row, column,
          LaneRange<2, Index>{0, extents_.n - column, row < extents_.m},
          Given<Sum, 2>{
              {means_.sums[i] * share[half], means_.sums[i + 1] * share[half]},
              {greatest_[half] * ScaleOf(callback)},
              {total_[half]}});
    }
  }

 private:
  using Means = Fragment<T, kColumns>;
  using Sum = typename Scores::Sum;

  // What the scores are still to be multiplied by, after Modify.
  template <typename ScoreCallback>
  FERRITE_INLINE static Sum ScaleOf(const ScoreCallback& callback) {
    if constexpr (kSame<ScoreCallback, ScaledScores>) {
      return callback.scale;
    } else {
      return 1;
    }
  }
  // The same, for powers of two.
  template <typename ScoreCallback>
  FERRITE_INLINE static Sum RateOf(const ScoreCallback& callback) {
    return ScaleOf(callback) * 1.44269504F;
  }

  // Applies the callback, and hides what a row does not see.
  template <typename ScoreCallback>
  FERRITE_INLINE void Modify(Scores& scores, const ScoreCallback& callback,
                             Index first) const {
    const Index ahead[2] = {Isolate(limits_[0] - first - Scores::Column(0)),
                            Isolate(limits_[1] - first - Scores::Column(0))};
    const auto apply = [&](auto lanes_of) {
      FERRITE_UNROLL
      for (int i = 0; i < Scores::kCount; i += 2) {
        const int half = Scores::HalfOf(i);
        const Index key = first + Scores::Column(i);
        const auto live =
            lanes_of(ahead[half], Scores::Column(i) - Scores::Column(0));
        Pack<Sum, 2> pair = {scores.sums[i], scores.sums[i + 1]};
        if constexpr (!kSame<ScoreCallback, ScaledScores>) {
          const auto changed = callback.code(batch_, top_ + Scores::Row(half),
                                             key, live, Given<Sum, 2>{pair});
          pair = {changed[0], changed[1]};
        }
        scores.sums[i] = live[0] ? pair[0] : Lowest<Sum>();
        scores.sums[i + 1] = live[1] ? pair[1] : Lowest<Sum>();
      }
    };
    if (first + kKeys <= Smaller(limits_[0], limits_[1])) {
      apply([](Index, int) { return WholeLanes<2>{true}; });
    } else {
      apply([](Index count, int passed) {
        return LaneRange<2, Index>{0, count - passed};
      });
    }
  }

  Extents<Index> extents_;
  Index batch_;
  Index top_;
  Means means_;
  // For each of this thread's rows. A total counts only the thread's own
  // columns.
  Index limits_[2];
  Sum greatest_[2] = {Lowest<Sum>(), Lowest<Sum>()};
  Sum total_[2] = {};
  Sum decay_[2] = {};
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_ATTENDING_ROWS_H_
