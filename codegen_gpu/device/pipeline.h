// A block whose last group of warps supplies tiles, while the others use them.
//
// Tiles pass through rings of stages in shared memory. Each stage has a barrier
// that says it is full, and one that says it is free again.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_PIPELINE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_PIPELINE_H_

#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/pipeline_machine.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/tile.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// An operand that the copy engine fetches. `origin(batch)` is the element at
// which that matrix starts.
template <bool kFlipped, typename Origin>
struct MappedSlot {
  static constexpr bool kIsFlipped = kFlipped;
  const TensorMap& map;
  Origin origin;
};
template <bool kFlipped, typename Origin>
FERRITE_INLINE MappedSlot<kFlipped, Origin> MakeMappedSlot(const TensorMap& map,
                                                           Origin origin) {
  return {map, origin};
}

// How a block's operands reach it, from the least work to the most.
enum Supply : U8 { kByEngine, kByCopies, kByStores };

template <bool kFlipped, typename Origin>
FERRITE_INLINE constexpr Supply SupplyOf(const MappedSlot<kFlipped, Origin>*) {
  return kByEngine;
}
template <bool kFlipped, typename Code>
FERRITE_INLINE constexpr Supply SupplyOf(const Slot<kFlipped, Code>*) {
  constexpr bool kCopies =
      requires(Code code) { code(0, 0, 0, WholeLanes<8>{}).address; };
  return kCopies ? kByCopies : kByStores;
}

template <typename... Slots>
FERRITE_INLINE constexpr Supply SupplyOfAll() {
  Supply most = kByEngine;
  ((most = Larger(most, SupplyOf(static_cast<const Slots*>(nullptr)))), ...);
  return most;
}

// The same in all threads of a warp, and the compiler knows it.
FERRITE_INLINE int GroupIndex() {
  return ShuffleWord(ThreadIndex() / kGroupThreads, 0);
}

// Runs `supply` in the last group and `use(group)` in the kGroups before it,
// which get most of the registers. Thread 0 has made the barriers.
template <int kGroups, int kBlocks, Supply kSupply, typename Supplier,
          typename User>
FERRITE_INLINE void RunPipeline(const Supplier& supply, const User& use) {
  constexpr int kAll = 512 / (kGroups + 1) / 8 * 8 * (kGroups + 1);
  constexpr int kFew = kSupply == kByEngine ? 32 : kGroups == 2 ? 88 : 56;
  PublishBarriers();
  Barrier();
  if constexpr (kBlocks > 1) {
    ArriveAtCluster();
    WaitForCluster();
  }
  if (const int group = GroupIndex(); group == kGroups) {
    ShrinkRegistersTo<kFew>();
    if (kSupply != kByEngine || ThreadIndex() % kGroupThreads < kWarp) supply();
  } else {
    GrowRegistersTo<(kAll - kFew) / kGroups / 8 * 8>();
    use(group);
  }
}

// One thread's place in a ring, which the kBlocks of a cluster go through in
// step.
template <int kStages, int kStageBytes, Supply kSupply, int kBlocks = 1>
class Ring {
 public:
  static constexpr int kBytes = kStages * kStageBytes;
  static constexpr int kBarriers = 2 * kStages;

  // Each stage is used by `groups` of each block.
  FERRITE_INLINE Ring(U8* memory, U64* barriers, int groups)
      : memory_(memory), barriers_(barriers) {
    if (ThreadIndex() != 0) return;
    FERRITE_UNROLL
    for (int i = 0; i < kStages; ++i) {
      MakeBarrier(barriers + i, kSupply == kByEngine ? 1 : kGroupThreads);
      MakeBarrier(barriers + kStages + i,
                  kBlocks * groups * kGroupThreads / kWarp);
    }
  }

  FERRITE_INLINE U8* stage() const {
    return memory_ + turn_ % kStages * kStageBytes;
  }
  FERRITE_INLINE void Skip(U32 stages) { turn_ += stages; }

  // For the suppliers: `fetch()` calls Fetch for each tile of the next stage.
  template <typename Fetcher>
  FERRITE_INLINE void Fill(const Fetcher& fetch) {
    if (kSupply != kByEngine || IsFirst()) {
      WaitUntilFree();
      fetch();
      if constexpr (kSupply == kByStores) {
        CommitCopies();
        WaitForCopies<0>();
      }
      kSupply == kByCopies ? ArriveAfterCopies(full()) : Arrive(full());
    }
    ++turn_;
  }

  // If all blocks want the same tile, each fetches a share of its lines.
  template <bool kIsCommon = false, typename Tile, typename Operand,
            typename Index>
  FERRITE_INLINE void Fetch(const Tile& tile, const Operand& slot, Index batch,
                            Stretch<Index> own, Stretch<Index> depth) const {
    if constexpr (SupplyOfAll<Operand>() != kByEngine) {
      tile.template Fill<kGroupThreads>(slot, batch, own, depth);
    } else if (kSupply == kByEngine || IsFirst()) {
      constexpr int kShares = kIsCommon ? kBlocks : 1;
      constexpr bool kFlipped = Tile::kIsFlipped;
      const int line = BlockIndex() % kShares * (Tile::kLines / kShares);
      const int origin = slot.origin(batch) / Tile::kLanes;
      ExpectBytes(full(), Tile::kBytes);
      FERRITE_UNROLL
      for (int along = 0; along < Tile::kLength; along += Tile::kLineLength) {
        StartBoxCopy<kShares>(
            kFlipped ? tile.At(along, line) : tile.At(line, along), slot.map,
            (kFlipped ? own : depth).first + along,
            (kFlipped ? depth : own).first + line, origin, full());
      }
    }
  }

  // A block must not end while another may still arrive at its barriers.
  FERRITE_INLINE void Close() {
    if constexpr (kBlocks > 1) {
      for (int i = 0; IsFirst() && i < kStages; ++i, ++turn_) WaitUntilFree();
    }
  }

  // For the users: waits for the next stage.
  FERRITE_INLINE U8* Take() {
    WaitForPhase(full(), turn_ / kStages % 2);
    if constexpr (kSupply != kByEngine) ShowToTensorCores();
    // So that the compiler computes addresses once for the warp.
    U8* const taken = memory_ + ShuffleWord(turn_ % kStages, 0) * kStageBytes;
    ++turn_;
    return taken;
  }

  // Says that this warp is done with the last stage but `later` that it took.
  FERRITE_INLINE void Release(int later = 0) const {
    U64* const barrier = barriers_ + kStages + (turn_ - 1 - later) % kStages;
    const int lane = ThreadIndex() % kWarp;
    WarpBarrier();
    if constexpr (kBlocks == 1) {
      if (lane == 0) Arrive(barrier);
    } else {
      if (lane < kBlocks) ArriveAt(lane, barrier);
    }
  }

  // Lets a stage go by that is only for others.
  FERRITE_INLINE void Pass() {
    Take();
    Release();
  }

 private:
  FERRITE_INLINE static bool IsFirst() {
    return ThreadIndex() % kGroupThreads == 0;
  }
  FERRITE_INLINE U64* full() const { return barriers_ + turn_ % kStages; }
  FERRITE_INLINE void WaitUntilFree() const {
    WaitForPhase(full() + kStages, 1 - turn_ / kStages % 2);
  }

  U8* memory_;
  U64* barriers_;
  U32 turn_ = 0;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_PIPELINE_H_
