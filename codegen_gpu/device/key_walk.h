// Goes through the blocks of keys that a tile of queries sees.
//
// Every warpgroup that has a part in the tile finds them for itself, so none
// waits for another.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_KEY_WALK_H_
#define FERRITE_CODEGEN_GPU_DEVICE_KEY_WALK_H_

#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/gemm.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/pipeline_machine.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// As in scheduler/plan/callback.h.
inline constexpr int kMaskBlock = 64;
enum BlockKind : U8 { kHiddenBlock, kPartialBlock, kFullBlock };

struct NoMask {};
template <typename Kinds, typename Visible>
struct BlockMask {
  const Kinds& kinds;
  const Visible& visible;
};
template <typename Kinds, typename Visible>
FERRITE_INLINE BlockMask<Kinds, Visible> MakeBlockMask(const Kinds& kinds,
                                                       const Visible& visible) {
  return {kinds, visible};
}

// Calls `visit(i, row, key, live)` for sums i and i + 1 of a fragment of
// scores, in a tile of kRows. Rows that do not exist pass for the last one, so
// that only the last keys need the slow code for an edge.
template <int kRows, typename Scores, typename Index, typename Visit>
FERRITE_INLINE void ForEachPair(Corner<Index> corner, Extents<Index> extents,
                                const Visit& visit) {
  const auto apply = [&](auto lanes_at) {
    FERRITE_UNROLL
    for (int i = 0; i < Scores::kCount; i += 2) {
      Index row = corner.row + Scores::Row(Scores::HalfOf(i));
      if (extents.m % kRows != 0) row = Smaller(row, extents.m - 1);
      const Index key = corner.column + Scores::Column(i);
      visit(i, row, key, lanes_at(key));
    }
  };
  // With static sizes, the remainders spare the compiler copies of the code.
  constexpr int kKeys = 2 * Scores::kCount;
  if (extents.k % kKeys == 0 || corner.column + kKeys <= extents.k) {
    apply([](Index) { return WholeLanes<2>{true}; });
  } else if (extents.k % 2 == 0) {
    apply([&](Index key) { return WholeLanes<2>{key < extents.k}; });
  } else {
    apply([&](Index key) { return LaneRange<2, Index>{0, extents.k - key}; });
  }
}

// A tile of queries, and the part of it that one warpgroup has.
template <typename Index>
struct RowTile {
  Extents<Index> extents;
  Index batch, top;
  // No row of the tile sees more steps than these.
  Index steps;
  // The warpgroup's first row within the tile, and the same bound for it.
  int first = 0;
  Index own_steps = steps;
};

// The tile has kRows, and a step has kKeys. The whole warp must take part. If
// kIsShared, so must the warpgroup, whose warps each classify a block of rows.
template <int kRows, int kKeys, typename Mask, typename Index,
          bool kIsShared = false>
class KeyWalk {
 public:
  FERRITE_INLINE KeyWalk(const Mask& mask, const RowTile<Index>& tile)
      : mask_(mask), tile_(tile) {
    Next();
  }

  FERRITE_INLINE bool is_done() const { return step_ >= tile_.steps; }
  FERRITE_INLINE Index key() const { return step_ * kKeys; }
  // True if it is not done, and the warpgroup sees any of these keys.
  FERRITE_INLINE bool is_own() const {
    return step_ < tile_.own_steps && (!kIsMasked || Has(kOwn));
  }

  FERRITE_INLINE void Next() {
    if constexpr (kIsMasked) {
      while (flags_ % (1 << kLanes) == 0) {
        if (!NextLane()) {
          step_ = tile_.steps;
          return;
        }
      }
      step_ = step_ / kSteps * kSteps + LowestBit(flags_);
      flags_ &= flags_ - 1;
    } else {
      ++step_;
    }
  }

  // Gives the warpgroup's scores that the mask hides this value, in `count`
  // fragments.
  template <typename Scores>
  FERRITE_INLINE void Hide(typename Scores::Sum hidden, Scores* scores,
                           int count = 1) const {
    if constexpr (kIsMasked) {
      if (!Has(kPartial)) return;
      ForEachPair<kRows, Scores, Index>(
          {tile_.batch, tile_.top + tile_.first, key()}, tile_.extents,
          [&](int i, Index row, Index key, auto live) {
            const auto seen = mask_.visible.code(tile_.batch, row, key, live);
            FERRITE_UNROLL
            for (int number = 0; number < count; ++number) {
              if (!seen[0]) scores[number].sums[i] = hidden;
              if (!seen[1]) scores[number].sums[i + 1] = hidden;
            }
          });
    }
  }

 private:
  static constexpr bool kIsMasked = !kSame<Mask, NoMask>;
  // A thread classifies so many blocks, or steps, at a time. Its flags have a
  // byte for each of these properties, with a bit for each step.
  static constexpr int kLanes = 8;
  static constexpr int kSteps = kLanes * kMaskBlock / kKeys;
  enum Property : U8 { kSeen = 0, kOwn = kLanes, kPartial = 2 * kLanes };

  FERRITE_INLINE bool Has(Property property) const {
    return (flags_ >> (property + static_cast<U32>(step_) % kSteps) & 1) != 0;
  }

  // Moves on to the next thread that has found steps. False if there is none.
  FERRITE_INLINE bool NextLane() {
    while (lanes_ == 0) {
      if (classified_ >= tile_.steps) return false;
      found_ = Classify(classified_ + ThreadIndex() % kWarp * kSteps);
      lanes_ = Ballot(found_ % (1 << kLanes) != 0);
      classified_ += kWarp * kSteps;
    }
    const int lane = LowestBit(lanes_);
    lanes_ &= lanes_ - 1;
    flags_ = ShuffleWord(found_, lane);
    step_ = classified_ - (kWarp - lane) * kSteps;
    return true;
  }

  // The flags of the steps from `first` on.
  FERRITE_INLINE U32 Classify(Index first) const {
    constexpr int kBlocks = kRows / kMaskBlock;
    U32 flags = 0;
    const auto add = [&](int block, U32 found) {
      flags |= found % (1 << kLanes) << kSeen;
      if (block * kMaskBlock == tile_.first) flags |= found << kOwn;
    };
    if constexpr (kIsShared) {
      static_assert(kBlocks * kWarp == kWarpgroupThreads);
      FERRITE_SHARED U16 exchange[kBlocks][kBlocks][kWarp];
      auto& found = exchange[ThreadIndex() / kWarpgroupThreads];
      const int own = ThreadIndex() / kWarp % kBlocks,
                lane = ThreadIndex() % kWarp;
      found[own][lane] = ClassifyRows(tile_.top + own * kMaskBlock, first);
      WarpgroupBarrier();
      FERRITE_UNROLL
      for (int block = 0; block < kBlocks; ++block)
        add(block, found[block][lane]);
      WarpgroupBarrier();
    } else {
      FERRITE_NO_UNROLL
      for (int block = 0; block < kBlocks; ++block)
        add(block, ClassifyRows(tile_.top + block * kMaskBlock, first));
    }
    return Isolate(flags);
  }

  // For the block of rows from `top`: a byte for the steps that it sees, and
  // then one for those that it does not see whole.
  FERRITE_INLINE U32 ClassifyRows(Index top, Index first) const {
    constexpr int kPerStep = kKeys / kMaskBlock;
    const Index blocks =
        Smaller(tile_.steps * kPerStep,
                (tile_.extents.k + kMaskBlock - 1) / kMaskBlock);
    const LaneRange<kLanes, Index> live = {
        0, Isolate(blocks - first * kPerStep), top < tile_.extents.m};
    const auto kinds =
        mask_.kinds.code(tile_.batch, top / kMaskBlock, first * kPerStep, live);
    U32 seen = 0, partial = 0;
    FERRITE_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      seen |= U32{live[i] && kinds[i] != kHiddenBlock} << i / kPerStep;
      partial |= U32{kinds[i] != kFullBlock} << i / kPerStep;
    }
    return seen | partial << kLanes;
  }

  const Mask& mask_;
  const RowTile<Index> tile_;
  Index step_ = -1;
  // The steps that the warp has classified; this thread's flags for the last of
  // those; the threads whose flags are still to come; and the current ones,
  // less the steps that have been.
  Index classified_ = 0;
  U32 found_ = 0;
  U32 lanes_ = 0;
  U32 flags_ = 0;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_KEY_WALK_H_
