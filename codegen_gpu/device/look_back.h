// Tells a block the combination of the totals of the blocks before it, while
// all of them run. Blocks start in order, so none waits for one that has no
// place.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_LOOK_BACK_H_
#define FERRITE_CODEGEN_GPU_DEVICE_LOOK_BACK_H_

#include "ferrite/codegen_gpu/device/combiners.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// Each word has a state above 32 bits of a combiner, so that neither needs a
// fence.
template <typename Combiner, int kBytes>
struct alignas(kBytes) LookBackSlot {
  // It is empty, or holds a block's own total, or that of all up to the block.
  enum State : U8 { kEmpty, kOwn, kThrough };

  FERRITE_INLINE void Publish(State state, const Combiner& combiner) {
    const auto image = Words<Combiner>::Of(combiner);
    FERRITE_UNROLL
    for (int i = 0; i < image.kCount; ++i)
      words[i] = U64{state} << 32 | image.words[i];
  }

  FERRITE_INLINE State Await(Combiner& combiner) const {
    while (true) {
      Words<Combiner> image;
      U32 states = 0;
      FERRITE_UNROLL
      for (int i = 0; i < image.kCount; ++i) {
        const U64 word = words[i];
        image.words[i] = static_cast<U32>(word);
        states |= 1U << (word >> 32);
      }
      combiner = image.Restore();
      if (states == 1U << kOwn) return kOwn;
      if (states == 1U << kThrough) return kThrough;
    }
  }

  volatile U64 words[Words<Combiner>::kCount];
};

// Combines the `count` blocks before this one, whose `total` all threads have.
// `memory` starts as zeros, and has a slot for each block. The order of
// combining varies from run to run.
template <int kSlotBytes, typename Combiner>
FERRITE_INLINE Combiner LookBack(U8* memory, int count, Combiner total) {
  using Slot = LookBackSlot<Combiner, kSlotBytes>;
  static_assert(sizeof(Slot) == kSlotBytes);
  FERRITE_SHARED Words<Combiner> answer;
  if (const int lane = ThreadIndex(); lane < kWarp) {
    Slot* const own = reinterpret_cast<Slot*>(memory) + BlockIndex();
    if (lane == 0) own->Publish(Slot::kOwn, total);
    Combiner before;
    for (int skipped = 0; skipped < count; skipped += kWarp) {
      Combiner part;
      const bool is_through =
          skipped + lane < count &&
          own[-1 - skipped - lane].Await(part) == Slot::kThrough;
      Min<I32, 1> nearest = {{is_through ? lane : kWarp}};
      MergeInWarp<kWarp>(nearest);
      if (lane > nearest.First()[0]) part = {};
      MergeInWarp<kWarp>(part);
      before.Merge(part);
      if (nearest.First()[0] < kWarp) break;
    }
    total.Merge(before);
    if (lane == 0) {
      own->Publish(Slot::kThrough, total);
      answer = Words<Combiner>::Of(before);
    }
  }
  Barrier();
  return answer.Restore();
}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_LOOK_BACK_H_
