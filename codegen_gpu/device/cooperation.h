// Merges the combiners of blocks that share a row but no cluster, through
// global memory. All of them must be running, as a cooperative launch ensures.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_COOPERATION_H_
#define FERRITE_CODEGEN_GPU_DEVICE_COOPERATION_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// Serves once. All threads call Publish and then Collect.
template <typename Combiner, int kBlocks, int kSlotBytes>
class GridExchange {
 public:
  // `memory` starts as zeros, and has 1 + kBlocks slots for each `number`.
  FERRITE_INLINE GridExchange(U8* memory, int number)
      : slots_(reinterpret_cast<Slot*>(memory) + number * (1 + kBlocks)) {}

  // `combiner` is the whole block's.
  FERRITE_INLINE void Publish(const Combiner& combiner) const {
    if (ThreadIndex() != 0) return;
    const auto image = Words<Combiner>::Of(combiner);
    FERRITE_UNROLL
    for (int word = 0; word < image.kCount; ++word)
      slots_[1 + BlockIndex() % kBlocks].words[word] = image.words[word];
    CountArrival(slots_[0].words);
  }

  // Every warp merges all the partials, in the same order.
  FERRITE_INLINE Combiner Collect() const {
    WaitForArrivals(slots_[0].words, kBlocks);
    Combiner combiner;
    FERRITE_UNROLL
    for (int first = 0; first < kBlocks; first += kWarp) {
      const int block = first + ThreadIndex() % kWarp;
      if (block >= kBlocks) break;
      const volatile U32* words = slots_[1 + block].words;
      Words<Combiner> image;
      FERRITE_UNROLL
      for (int word = 0; word < image.kCount; ++word)
        image.words[word] = words[word];
      combiner.Merge(image.Restore());
    }
    MergeInWarp<kWarp>(combiner);
    return combiner;
  }

 private:
  struct Slot {
    U32 words[kSlotBytes / sizeof(U32)];
  };
  static_assert(sizeof(Words<Combiner>) <= sizeof(Slot));

  Slot* slots_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_COOPERATION_H_
