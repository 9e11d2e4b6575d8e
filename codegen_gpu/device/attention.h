// The template for attention.
//
// A block's queries stay in shared memory, while tiles of keys and values pass
// through a ring of stages. Scores never leave the registers: each row keeps
// the greatest so far, and relative to it the total weight and the weighted sum
// of the values.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_
#define FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/math.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/product.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The block's columns are all of them, and its depth counts keys. kFeatures is
// padded.
template <typename T, BlockShape kBlock, int kFeatures, typename Index>
class AttentionTemplate {
 public:
  // Later rows tend to see more keys, so their blocks come first.
  FERRITE_INLINE AttentionTemplate(Extents<Index> extents, Index features)
      : extents_(extents), features_(features) {
    const int down = (extents.rows + kBlock.rows - 1) / kBlock.rows;
    batch_ = BlockIndex() / down;
    top_ = Index{down - 1 - BlockIndex() % down} * kBlock.rows;
  }

  // A row sees the first `limit(batch, row)` keys.
  template <typename Queries, typename Values, typename Result, typename Keys,
            typename ScoreSlot, typename Limit>
  FERRITE_INLINE void Attend(const Queries& queries, const Values& values,
                             const Result& result, const Keys& keys,
                             const ScoreSlot& score, const Limit& limit) {
    using QueryTile =
        OperandTile<T, kBlock.rows, kFeatures, Queries::kIsFlipped>;
    using KeyTile = OperandTile<T, kBlock.depth, kFeatures, Keys::kIsFlipped>;
    using ValueTile =
        OperandTile<T, kBlock.columns, kBlock.depth, Values::kIsFlipped>;
    U8* const memory = AlignedSharedMemory();
    const auto stage = [&](Index step) {
      return memory + QueryTile::kBytes +
             static_cast<U32>(step) % kBlock.stages *
                 (KeyTile::kBytes + ValueTile::kBytes);
    };
    const auto seen = [&](int row) -> Index {
      return top_ + row < extents_.rows
                 ? IndexMin(limit(batch_, top_ + row), extents_.depth)
                 : 0;
    };
    const Index most = MostSeen(seen);
    const Index steps = (most + kBlock.depth - 1) / kBlock.depth;
    const Stretch<Index> features = {0, features_};
    const auto fill = [&](Index step) {
      if (step < steps) {
        const Stretch<Index> block = {step * kBlock.depth, extents_.depth};
        KeyTile(stage(step))
            .template Fill<kThreads>(keys, batch_, block, features);
        ValueTile(stage(step) + KeyTile::kBytes)
            .template Fill<kThreads>(values, batch_, {0, extents_.columns},
                                     block);
      }
      CommitCopies();
    };

    const Index limits[2] = {seen(Scores::Row(0)), seen(Scores::Row(1))};
    means_.Clear();
    if (steps > 0)
      QueryTile(memory).template Fill<kThreads>(
          queries, batch_, {top_, extents_.rows}, features);
    FERRITE_NO_UNROLL
    for (int step = 0; step < kAhead; ++step) fill(step);
    FERRITE_NO_UNROLL
    for (Index step = 0; step < steps; ++step) {
      WaitForCopies<kAhead - 1>();
      Barrier();
      Scores scores;
      scores.Multiply(QueryTile(memory), KeyTile(stage(step)), /*adds=*/false);
      fill(step + kAhead);
      scores.Wait();
      Modify(scores, score, step * kBlock.depth, limits);
      Weigh(scores);
      means_.Add(scores, ValueTile(stage(step) + KeyTile::kBytes));
      means_.Wait();
    }
    Finish(result);
  }

 private:
  using Scores = Fragment<T, kBlock.depth>;
  using Means = Fragment<T, kBlock.columns>;
  using Sum = typename Scores::Sum;
  static constexpr int kThreads = kBlock.rows / kGroupRows * kGroupThreads;
  static constexpr int kAhead = kBlock.stages - 1;

  // Combines over each kCount neighbouring threads.
  template <int kCount, typename Value, typename Combine>
  FERRITE_INLINE static Value Among(Value x, Combine combine) {
    FERRITE_UNROLL
    for (int distance = 1; distance < kCount; distance *= 2)
      x = combine(x, Shuffle(x, ThreadIndex() % kWarp ^ distance));
    return x;
  }

  template <typename Seen>
  FERRITE_INLINE static Index MostSeen(const Seen& seen) {
    Index most = 0;
    FERRITE_UNROLL
    for (int row = 0; row < kBlock.rows; row += kWarp)
      most = Larger(most, Isolate(seen(row + ThreadIndex() % kWarp)));
    return Among<kWarp>(most, [](Index a, Index b) { return Larger(a, b); });
  }

  // Applies the slot, and hides what a row does not see.
  template <typename ScoreSlot>
  FERRITE_INLINE void Modify(Scores& scores, const ScoreSlot& slot, Index first,
                             const Index (&limits)[2]) const {
    const auto apply = [&](auto lanes_of) {
      FERRITE_UNROLL
      for (int i = 0; i < Scores::kCount; i += 2) {
        const int half = Scores::HalfOf(i);
        const Index key = first + Scores::Column(i);
        const auto live = lanes_of(limits[half] - key);
        const auto pair =
            slot.code(batch_, top_ + Scores::Row(half), key, live,
                      Given<Sum, 2>{{scores.sums[i], scores.sums[i + 1]}});
        scores.sums[i] = live[0] ? pair[0] : Lowest<Sum>();
        scores.sums[i + 1] = live[1] ? pair[1] : Lowest<Sum>();
      }
    };
    if (first + kBlock.depth <= Smaller(limits[0], limits[1])) {
      apply([](Index) { return WholeLanes<2>{true}; });
    } else {
      apply([](Index count) { return LaneRange<2, Index>{0, count}; });
    }
  }

  // Turns scores into weights, and rescales what came before.
  FERRITE_INLINE void Weigh(Scores& scores) {
    Sum shift[2], scale[2];
    FERRITE_UNROLL
    for (int half = 0; half < 2; ++half) {
      Sum greatest = greatest_[half];
      FERRITE_UNROLL
      for (int i = 2 * half; i < Scores::kCount; i += 4)
        greatest = scalar::Maximum(
            greatest, scalar::Maximum(scores.sums[i], scores.sums[i + 1]));
      greatest = Among<4>(greatest,
                          [](Sum a, Sum b) { return scalar::Maximum(a, b); });
      shift[half] = greatest == Lowest<Sum>() ? 0 : greatest;
      scale[half] = scalar::Decay(greatest_[half] - shift[half]);
      greatest_[half] = greatest;
      total_[half] *= scale[half];
    }
    FERRITE_UNROLL
    for (int i = 0; i < Scores::kCount; ++i) {
      scores.sums[i] = scalar::Decay(scores.sums[i] - shift[Scores::HalfOf(i)]);
      total_[Scores::HalfOf(i)] += scores.sums[i];
    }
    FERRITE_UNROLL
    for (int i = 0; i < Means::kCount; ++i)
      means_.sums[i] *= scale[Means::HalfOf(i)];
  }

  // As in a softmax, scores that are all -inf give NaN. No keys at all give
  // zeros.
  template <typename Result>
  FERRITE_INLINE void Finish(const Result& result) {
    Sum share[2];
    FERRITE_UNROLL
    for (int half = 0; half < 2; ++half) {
      Sum& total = total_[half];
      total = Among<4>(total, [](Sum a, Sum b) { return a + b; });
      if (total == 0 && extents_.depth > 0) total = NotANumber<Sum>();
      share[half] = total == 0 ? 0 : 1 / total;
    }
    FERRITE_UNROLL
    for (int i = 0; i < Means::kCount; i += 2) {
      const int half = Means::HalfOf(i);
      const Index row = top_ + Means::Row(half);
      const Index column = Means::Column(i);
      result.code(batch_, row, column,
                  LaneRange<2, Index>{0, extents_.columns - column,
                                      row < extents_.rows},
                  Given<Sum, 2>{{means_.sums[i] * share[half],
                                 means_.sums[i + 1] * share[half]},
                                {greatest_[half]},
                                {total_[half]}});
    }
  }

  Extents<Index> extents_;
  Index features_;
  Index batch_;
  Index top_;
  Means means_;
  // For each of this thread's rows. A total counts only the thread's own
  // columns.
  Sum greatest_[2] = {Lowest<Sum>(), Lowest<Sum>()};
  Sum total_[2] = {};
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_
