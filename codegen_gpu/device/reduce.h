// Merges the combiners of the threads that share a row. Each function leaves
// the same bits in all of them, and merges in a fixed order.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_REDUCE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_REDUCE_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

inline constexpr int kWarp = 32;

FERRITE_INLINE constexpr int PowerOfTwoAbove(int count) {
  int power = 1;
  while (power < count) power *= 2;
  return power;
}

// A combiner's bytes, in the form in which threads exchange them.
template <typename Combiner>
struct Words {
  static constexpr int kCount = (sizeof(Combiner) + 3) / 4;

  FERRITE_INLINE static Words Of(const Combiner& combiner) {
    Words result = {};
    memcpy(result.words, &combiner, sizeof(combiner));
    return result;
  }
  FERRITE_INLINE Combiner Restore() const {
    Combiner combiner;
    memcpy(static_cast<void*>(&combiner), words, sizeof(combiner));
    return combiner;
  }

  U32 words[kCount];
};

template <typename Combiner>
FERRITE_INLINE Combiner Shuffle(const Combiner& combiner, int source) {
  auto image = Words<Combiner>::Of(combiner);
  FERRITE_UNROLL
  for (U32& word : image.words) word = ShuffleWord(word, source);
  return image.Restore();
}

// Merges within each group of kThreads neighbours, a power of two up to a warp.
template <int kThreads, typename Combiner>
FERRITE_INLINE void MergeInWarp(Combiner& combiner) {
  const int self = ThreadIndex() % kWarp;
  FERRITE_UNROLL
  for (int distance = kThreads / 2; distance > 0; distance /= 2) {
    combiner.Merge(Shuffle(combiner, self ^ distance));
  }
  if constexpr (kThreads > 1 && !Combiner::kCommutes) {
    combiner = Shuffle(combiner, self & -kThreads);
  }
}

// Every warp merges all the partials, at most 32, which saves a broadcast.
template <typename Combiner, int kCount>
FERRITE_INLINE Combiner
MergePartials(const Words<Combiner> (&partials)[kCount]) {
  constexpr int kGroup = PowerOfTwoAbove(kCount);
  const int mine = ThreadIndex() % kGroup;
  Combiner combiner = mine < kCount ? partials[mine].Restore() : Combiner();
  MergeInWarp<kGroup>(combiner);
  return combiner;
}

// Merges across a block of kWarps warps that share one row: Publish, Barrier,
// Collect. Several reductions can share the barrier. Lives in shared memory,
// and serves again only after a further barrier.
template <typename Combiner, int kWarps>
struct RowExchange {
  FERRITE_INLINE void Publish(Combiner combiner) {
    MergeInWarp<kWarp>(combiner);
    if (ThreadIndex() % kWarp == 0) {
      partials[ThreadIndex() / kWarp] = Words<Combiner>::Of(combiner);
    }
  }

  FERRITE_INLINE Combiner Collect() const { return MergePartials(partials); }

  Words<Combiner> partials[kWarps];
};

// Merges down the columns of a block of kDown rows of kAcross threads, all of
// which must call. Lives in shared memory, and serves any number of times.
template <int kAcross, int kDown>
struct ColumnExchange {
  template <typename Combiner>
  FERRITE_INLINE void Merge(Combiner& combiner) {
    const int self = ThreadIndex();
    const int row = self / kAcross;
    FERRITE_NO_UNROLL
    for (int half = PowerOfTwoAbove(kDown) / 2; half > 0; half /= 2) {
      const bool receives = row < half && row + half < kDown;
      const Combiner other = Pass(combiner, row >= half && row < 2 * half,
                                  receives, self + half * kAcross);
      if (receives) combiner.Merge(other);
    }
    combiner = Pass(combiner, row == 0, true, self % kAcross);
  }

  // The combiner of thread `source`, if this one `receives`. A large one goes
  // in several rounds, which bounds the memory.
  template <typename Combiner>
  FERRITE_INLINE Combiner Pass(const Combiner& combiner, bool sends,
                               bool receives, int source) {
    auto image = Words<Combiner>::Of(combiner);
    FERRITE_UNROLL
    for (int first = 0; first < image.kCount; first += kRound) {
      const int count = Smaller(image.kCount - first, kRound);
      FERRITE_UNROLL
      for (int word = 0; word < count; ++word) {
        if (sends) slots[word][ThreadIndex()] = image.words[first + word];
      }
      Barrier();
      FERRITE_UNROLL
      for (int word = 0; word < count; ++word) {
        if (receives) image.words[first + word] = slots[word][source];
      }
      Barrier();
    }
    return image.Restore();
  }

  static constexpr int kRound = 9;
  U32 slots[kRound][kAcross * kDown];
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_REDUCE_H_
