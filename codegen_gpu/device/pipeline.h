// A block whose last warpgroup supplies tiles, while the others use them.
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

// Where a line of an operand lies: the element at which its matrix starts, and
// its number in that.
template <typename Index>
struct TmaLine {
  Index origin, number;
};

// An operand that TMA fetches. `locate(batch, line)` gives a TmaLine.
template <bool kTransposed, typename Locate>
struct TmaOperand {
  static constexpr bool kIsTransposed = kTransposed;
  const TensorMap& map;
  Locate locate;
};
template <bool kTransposed, typename Locate>
FERRITE_INLINE TmaOperand<kTransposed, Locate> MakeTmaOperand(
    const TensorMap& map, Locate locate) {
  return {map, locate};
}

// How a block's operands reach it, from the least work to the most.
enum Supply : U8 { kByTma, kByCopies, kByStores };

template <bool kTransposed, typename Locate>
FERRITE_INLINE constexpr Supply SupplyOf(
    const TmaOperand<kTransposed, Locate>*) {
  return kByTma;
}
template <bool kTransposed, int kLanes, typename Code>
FERRITE_INLINE constexpr Supply SupplyOf(
    const Callback<kTransposed, kLanes, Code>*) {
  constexpr bool kCopies =
      requires(Code code) { code(0, 0, 0, WholeLanes<kLanes>{}).address; };
  return kCopies ? kByCopies : kByStores;
}

template <typename... Callbacks>
FERRITE_INLINE constexpr Supply SupplyOfAll() {
  Supply most = kByTma;
  ((most = Larger(most, SupplyOf(static_cast<const Callbacks*>(nullptr)))),
   ...);
  return most;
}

// The same in all threads of a warp, and the compiler knows it.
FERRITE_INLINE int WarpgroupIndex() {
  return ShuffleWord(ThreadIndex() / kWarpgroupThreads, 0);
}

// Runs `supply` in the last warpgroup and `use(warpgroup)` in the kWarpgroups
// before it, which get most of the registers. Thread 0 has made the barriers.
template <int kWarpgroups, int kBlocks, Supply kSupply, typename Supplier,
          typename User>
FERRITE_INLINE void RunPipeline(const Supplier& supply, const User& use) {
  constexpr int kAll = 512 / (kWarpgroups + 1) / 8 * 8 * (kWarpgroups + 1);
  constexpr int kFew = kSupply == kByTma ? 32 : kWarpgroups == 2 ? 88 : 56;
  PublishBarriers();
  Barrier();
  if constexpr (kBlocks > 1) {
    ArriveAtCluster();
    WaitForCluster();
  }
  if (const int warpgroup = WarpgroupIndex(); warpgroup == kWarpgroups) {
    ShrinkRegistersTo<kFew>();
    if (kSupply != kByTma || ThreadIndex() % kWarpgroupThreads < kWarp)
      supply();
  } else {
    GrowRegistersTo<(kAll - kFew) / kWarpgroups / 8 * 8>();
    use(warpgroup);
  }
}

// One thread's place in a ring, which the kBlocks of a cluster go through in
// step.
template <int kStages, int kStageBytes, Supply kSupply, int kBlocks = 1>
class Ring {
 public:
  static constexpr int kBytes = kStages * kStageBytes;
  static constexpr int kBarriers = 2 * kStages;

  // Each stage is used by `warpgroups` of each block.
  FERRITE_INLINE Ring(U8* memory, U64* barriers, int warpgroups)
      : memory_(memory), barriers_(barriers) {
    if (ThreadIndex() != 0) return;
    FERRITE_UNROLL
    for (int i = 0; i < kStages; ++i) {
      MakeBarrier(barriers + i, kSupply == kByTma ? 1 : kWarpgroupThreads);
      MakeBarrier(barriers + kStages + i,
                  kBlocks * warpgroups * kWarpgroupThreads / kWarp);
    }
  }

  FERRITE_INLINE U8* stage() const {
    return memory_ + turn_ % kStages * kStageBytes;
  }
  FERRITE_INLINE void Skip(U32 stages) { turn_ += stages; }

  // For the suppliers: `fetch()` calls Fetch for each tile of the next stage.
  template <typename Fetcher>
  FERRITE_INLINE void Fill(const Fetcher& fetch) {
    if (kSupply != kByTma || IsFirst()) {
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
  FERRITE_INLINE void Fetch(const Tile& tile, const Operand& callback,
                            Index batch, Stretch<Index> own,
                            Stretch<Index> depth) const {
    if constexpr (SupplyOfAll<Operand>() != kByTma) {
      tile.template Fill<kWarpgroupThreads>(callback, batch, own, depth);
    } else if (kSupply == kByTma || IsFirst()) {
      constexpr int kShares = kIsCommon ? kBlocks : 1;
      constexpr bool kTransposed = Tile::kIsTransposed;
      const int line = BlockIndex() % kShares * (Tile::kLines / kShares);
      const auto [origin, number] =
          callback.locate(batch, (kTransposed ? depth : own).first);
      ExpectBytes(full(), Tile::kBytes);
      FERRITE_UNROLL
      for (int along = 0; along < Tile::kLength; along += Tile::kLineLength) {
        StartBoxCopy<kShares>(
            kTransposed ? tile.At(along, line) : tile.At(line, along),
            callback.map, (kTransposed ? own : depth).first + along,
            number + line, origin / Tile::kLanes, full());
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
    if constexpr (kSupply != kByTma) ShowToTensorCores();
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
    return ThreadIndex() % kWarpgroupThreads == 0;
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
