// The two kernels of a sort, as scheduler/launch/sort.h describes them.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_SORT_H_
#define FERRITE_CODEGEN_GPU_DEVICE_SORT_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/memory.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// How many of the first `count` words of the merge of two sorted lists come
// from `a`. Each kThreads neighbours of a warp search together, so that it
// takes fewer trips to memory; no list of the warp may then exceed `longest`.
template <int kThreads, typename Index, typename List>
FERRITE_INLINE Index SplitMerge(const List& a, Index a_count, const List& b,
                                Index b_count, Index count, Index longest = 0) {
  Index low = IndexMax(count - b_count, 0);
  Index high = IndexMin(count, a_count);
  const auto precedes = [&](Index i) { return a[i] <= b[count - 1 - i]; };
  if constexpr (kThreads == 1) {
    while (low < high) {
      const Index middle = (low + high) / 2;
      if (precedes(middle)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
  } else {
    // The threads of a warp must leave together.
    for (Index most = longest; most > 0; most /= kThreads) {
      const Index step = (high - low + kThreads - 1) / kThreads;
      const Index probe = low + (ThreadIndex() % kThreads + 1) * step - 1;
      U32 passed = step > 0 && probe < high && precedes(probe) ? 1 : 0;
      FERRITE_UNROLL
      for (int distance = kThreads / 2; distance > 0; distance /= 2)
        passed += ShuffleWord(passed, (ThreadIndex() % kWarp) ^ distance);
      low += passed * step;
      high = IndexMax(IndexMin(high, low + step - 1), low);
    }
  }
  return low;
}

// A block has kTile words in dynamic shared memory, with one spare after each
// kOwn, and each thread kOwn of them in its registers.
template <int kTile, int kOwn>
class Sorter {
 public:
  FERRITE_INLINE Sorter(U64* words, U64* result, I64 length, I64 count, I64 run,
                        I64 to_result, I64 rows)
      : words_(words),
        to_(to_result != 0 ? result : words),
        other_(to_result != 0 ? words : result),
        length_(length),
        count_(count),
        run_(run),
        rows_(rows) {}

  FERRITE_INLINE void SortRuns() {
    // A block has one run of a long row, or several short rows.
    const int run = run_;
    const U32 runs = (length_ + kTile - 1) / kTile;
    const I64 first_row = I64{BlockIndex() / runs} * (kTile / run);
    const I64 start = I64{BlockIndex() % runs} * kTile;
    const auto for_each_word = [&](I64 most, auto visit) {
      FERRITE_UNROLL
      for (int step = 0; step < kOwn; ++step) {
        const int slot = step * kThreads + ThreadIndex();
        const I64 row = first_row + slot / run;
        const int within = slot & (run - 1);
        visit(slot, row * length_ + start + within,
              row < rows_ && start + within < length_ && within < most);
      }
    };
    for_each_word(run, [&](int slot, I64 at, bool exists) {
      Shared()[slot] = exists ? words_[at] : kLast;
    });
    Barrier();

    const int mine = ThreadIndex() * kOwn;
    SortOwn(Shared{mine});
    Publish();
    const int kept = Smaller(count_, I64{kTile});
    FERRITE_NO_UNROLL
    for (int width = kOwn; width < run; width *= 2) {
      const int within = mine & (2 * width - 1);
      const int size = Smaller(width, kept);
      if (within < kept)
        MergeOwn(Shared{mine - within}, size, Shared{mine - within + width},
                 size, within);
      Barrier();
      Publish();
    }
    for_each_word(count_, [&](int slot, I64 at, bool exists) {
      if (exists) to_[at] = Shared()[slot];
    });
  }

  FERRITE_INLINE void MergeRuns() {
    const U32 pairs = (length_ + 2 * run_ - 1) / (2 * run_);
    const U32 chunks = (Smaller(count_, 2 * run_) + kTile - 1) / kTile;
    const I64 start = I64{BlockIndex() / chunks % pairs} * 2 * run_;
    const I64 at = I64{BlockIndex() / chunks / pairs} * length_ + start;
    const I64 a_count = Kept(start), b_count = Kept(start + run_);
    const I64 begin = I64{BlockIndex() % chunks} * kTile;
    const I64 end = Smaller(begin + kTile, Smaller(count_, a_count + b_count));
    if (begin >= end) return;

    // The halves of each warp look for the two ends of the block's part.
    const U64* const a = other_ + at;
    const U64* const b = a + run_;
    const I64 split = SplitMerge<kWarp / 2>(
        a, a_count, b, b_count, ThreadIndex() % kWarp < kWarp / 2 ? begin : end,
        a_count);
    const I64 a_begin = Shuffle(split, 0);
    const int from_a = Shuffle(split, kWarp / 2) - a_begin;
    const int size = end - begin;
    FERRITE_UNROLL
    for (int step = 0; step < kOwn; ++step) {
      const int slot = step * kThreads + ThreadIndex();
      if (slot < size)
        Shared()[slot] = slot < from_a ? a[a_begin + slot]
                                       : b[begin - a_begin + slot - from_a];
    }
    Barrier();
    const int mine = ThreadIndex() * kOwn;
    if (mine < size)
      MergeOwn(Shared(), from_a, Shared{from_a}, size - from_a, mine);
    Barrier();
    Publish();
    FERRITE_UNROLL
    for (int step = 0; step < kOwn; ++step) {
      const int slot = step * kThreads + ThreadIndex();
      if (slot < size) to_[at + begin + slot] = Shared()[slot];
    }
  }

 private:
  static constexpr int kThreads = kTile / kOwn;
  static constexpr U64 kLast = ~U64{0};

  // The tile from `first` on. Padding puts the threads' words in different
  // banks.
  struct Shared {
    FERRITE_INLINE U64& operator[](int i) const {
      const U32 slot = first + i;
      return SharedAt<U64>(0)[slot + slot / kOwn];
    }

    int first = 0;
  };

  // How many sorted words the run at `start` has.
  FERRITE_INLINE I64 Kept(I64 start) const {
    return IndexMax(IndexMin(Smaller(run_, count_), length_ - start), 0);
  }

  FERRITE_INLINE void SortOwn(Shared words) {
    FERRITE_UNROLL
    for (int i = 0; i < kOwn; ++i) own_[i] = words[i];
    FERRITE_UNROLL
    for (int round = 0; round < kOwn; ++round) {
      FERRITE_UNROLL
      for (int i = round % 2; i + 1 < kOwn; i += 2) {
        const U64 least = Smaller(own_[i], own_[i + 1]);
        own_[i + 1] = Larger(own_[i], own_[i + 1]);
        own_[i] = least;
      }
    }
  }

  // Takes the words of the merge of `a` and `b` from position `first` on.
  FERRITE_INLINE void MergeOwn(Shared a, int a_count, Shared b, int b_count,
                               int first) {
    int i = SplitMerge<1>(a, a_count, b, b_count, first);
    int j = first - i;
    U64 next_a = i < a_count ? a[i] : kLast;
    U64 next_b = j < b_count ? b[j] : kLast;
    FERRITE_UNROLL
    for (U64& word : own_) {
      const bool takes_a = next_a <= next_b;
      word = takes_a ? next_a : next_b;
      if (takes_a) {
        next_a = ++i < a_count ? a[i] : kLast;
      } else {
        next_b = ++j < b_count ? b[j] : kLast;
      }
    }
  }

  FERRITE_INLINE void Publish() const {
    FERRITE_UNROLL
    for (int i = 0; i < kOwn; ++i) Shared()[ThreadIndex() * kOwn + i] = own_[i];
    Barrier();
  }

  U64* const words_;
  U64* const to_;
  const U64* const other_;
  const I64 length_, count_, run_, rows_;
  U64 own_[kOwn] = {};
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_SORT_H_
