// The template for a GEMM with a few rows.
//
// A block has 16 rows of B, the weights, and its warps take turns along K. Each
// thread loads vectors of two of those rows straight into registers, where they
// are the wide operand of the tensor cores. The order of K does not matter to a
// sum, so no thread needs what another has loaded. The warps' sums meet in
// shared memory.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_THIN_GEMM_H_
#define FERRITE_CODEGEN_GPU_DEVICE_THIN_GEMM_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/dequantize.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/gemm.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/memory.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// B yields kLanes at a time, and kBlock.stages steps of it are in flight.
template <typename T, BlockShape kBlock, int kThreads, int kLanes,
          typename Index>
class ThinGemm {
 public:
  FERRITE_INLINE explicit ThinGemm(Extents<Index> extents) : extents_(extents) {
    const int down = (extents.m + kBlock.m - 1) / kBlock.m;
    const int across = (extents.n + kBlock.n - 1) / kBlock.n;
    batch_ = BlockIndex() / down / across;
    top_ = Index{BlockIndex() % down} * kBlock.m;
    left_ = Index{BlockIndex() / down % across} * kBlock.n;
  }

  template <typename A, typename B, typename Epilogue, typename... OtherB>
  FERRITE_INLINE void Multiply(const A& a, const B& b, const Epilogue& epilogue,
                               const OtherB&... other) const {
    constexpr int kDots = 1 + sizeof...(other);
    Sums sums[kDots] = {};
    constexpr int kRound = kBlock.stages * kWarps * kBlock.k;
    const Index whole = extents_.k / kRound * kRound;
    FERRITE_NO_UNROLL
    for (Index k = 0; k < whole; k += kRound)
      Round<false>(k, sums, a, Fetch<false>(k, b), Fetch<false>(k, other)...);
    if (whole < extents_.k)
      Round<true>(whole, sums, a, Fetch<true>(whole, b),
                  Fetch<true>(whole, other)...);
    Finish<kDots>(sums, epilogue);
  }

 private:
  static constexpr int kWarps = kThreads / kWarp;
  static constexpr int kLanesOfA = kChunkBytes / sizeof(T);
  static constexpr bool kUsesCores = Half<T> && kCores != kNoCores;
  // The rows of A that the tensor cores take at once.
  static constexpr int kGroup = 8;
  static constexpr int kGroups = (kBlock.m + kGroup - 1) / kGroup;

  // With tensor cores, their fragment for each group of rows. Without, this
  // thread's part of the sum for each row and each of its two rows of B.
  using Sums = F32[kUsesCores ? kGroups : kBlock.m][kUsesCores ? 4 : 2];

  // Four neighbouring threads share their rows.
  FERRITE_INLINE static int Row() { return ThreadIndex() % kWarp / 4; }
  FERRITE_INLINE static int Quarter() { return ThreadIndex() % 4; }
  FERRITE_INLINE static int Warp() { return ThreadIndex() / kWarp; }

  // Where this thread's vector starts in a stage of the round from `k`.
  FERRITE_INLINE static Index Depth(Index k, int stage) {
    return k + (stage * kWarps + Warp()) * kBlock.k + Quarter() * kLanes;
  }

  template <bool kIsLast, int N>
  FERRITE_INLINE auto Live(Index depth, bool exists) const {
    if constexpr (kIsLast) {
      return LaneRange<N, Index>{0, extents_.k - depth, exists};
    } else {
      return WholeLanes<N>{exists};
    }
  }

  // A vector as the tensor cores take it, and zeros beyond the end of K, where
  // a callback may yield anything.
  template <int N>
  struct Vector {
    FERRITE_INLINE U32 Pair(int i) const { return packed.words[i]; }
    Packed<T, N> packed;
  };
  template <typename Lanes, int N>
  FERRITE_INLINE static auto Hold(const Pack<T, N>& yielded, Lanes live) {
    return Vector<Lanes::kLanes>{Compact<Lanes::kLanes>(Generate<Lanes::kLanes>(
        [&](int lane) { return live[lane] ? yielded[lane] : T{}; }))};
  }
  // Where nothing is loaded, these still stand for finite numbers.
  template <typename Unpacked, typename Lanes>
  FERRITE_INLINE static Unpacked Hold(const Unpacked& codes, Lanes) {
    return codes;
  }

  // Both rows of `b`, for each stage. Rows beyond N repeat the last.
  template <bool kIsLast, typename B>
  FERRITE_INLINE auto Fetch(Index k, const B& b) const {
    return Generate<2 * kBlock.stages>([&](int i) {
      const Index depth = Depth(k, i / 2);
      const Index row = IndexMin(left_ + Row() + i % 2 * 8, extents_.n - 1);
      const auto live = Live<kIsLast, kLanes>(depth, true);
      return Hold(b.code(batch_, row, depth, live), live);
    });
  }

  template <bool kIsLast, typename A, typename... Fetched>
  FERRITE_INLINE void Round(Index k, Sums* sums, const A& a,
                            const Fetched&... weights) const {
    constexpr int kParts = kLanes / kLanesOfA;
    FERRITE_UNROLL
    for (int stage = 0; stage < kBlock.stages; ++stage) {
      FERRITE_UNROLL
      for (int i = 0; i < (kUsesCores ? kGroups : kBlock.m); ++i) {
        const Index first = top_ + (kUsesCores ? i * kGroup : i);
        if (i > 0 && first >= extents_.m) break;
        const Index row = first + (kUsesCores ? Row() : 0);
        FERRITE_UNROLL
        for (int part = 0; part < kParts; ++part) {
          const Index depth = Depth(k, stage) + part * kLanesOfA;
          const auto live = Live<kIsLast, kLanesOfA>(depth, row < extents_.m);
          const auto factors = Hold(a.code(batch_, row, depth, live), live);
          int dot = 0;
          (Add(sums[dot++][i], weights.lanes[2 * stage],
               weights.lanes[2 * stage + 1], part, factors),
           ...);
        }
      }
    }
  }

  template <typename Held>
  FERRITE_INLINE static F32 Lane(const Held& held, int lane) {
    if constexpr (Half<T>) {
      return Widened(Unpack(Packed<T, 2>{{held.Pair(lane / 2)}})[lane % 2]);
    } else {
      return Unpack(held.packed)[lane];
    }
  }

  // Multiplies a part of each vector of weights by `factors`.
  template <typename Weights>
  FERRITE_INLINE static void Add(F32* sums, const Weights& upper,
                                 const Weights& lower, int part,
                                 const Vector<kLanesOfA>& factors) {
    FERRITE_UNROLL
    for (int lane = 0; lane < kLanesOfA; lane += kUsesCores ? 4 : 1) {
      const int own = part * kLanesOfA + lane;
      if constexpr (kUsesCores) {
        Mma<T>(sums,
               {upper.Pair(own / 2), lower.Pair(own / 2),
                upper.Pair(own / 2 + 1), lower.Pair(own / 2 + 1)},
               factors.Pair(lane / 2), factors.Pair(lane / 2 + 1));
      } else {
        sums[0] = fma(Lane(upper, own), Lane(factors, lane), sums[0]);
        sums[1] = fma(Lane(lower, own), Lane(factors, lane), sums[1]);
      }
    }
  }

  // Leaves a warp's sums in `to`, by row of A and then of B.
  FERRITE_INLINE static void Deposit(const Sums& sums, F32* to) {
    FERRITE_UNROLL
    for (int i = 0; i < (kUsesCores ? 4 * kGroups : 2 * kBlock.m); ++i) {
      if constexpr (kUsesCores) {
        const int row = i / 4 * kGroup + 2 * Quarter() + i % 2;
        if (row < kBlock.m)
          to[row * kBlock.n + Row() + i % 4 / 2 * 8] = sums[i / 4][i % 4];
      } else {
        F32 sum = sums[i / 2][i % 2];
        sum += Shuffle(sum, ThreadIndex() % kWarp ^ 1);
        sum += Shuffle(sum, ThreadIndex() % kWarp ^ 2);
        if (Quarter() == 0) to[i / 2 * kBlock.n + Row() + i % 2 * 8] = sum;
      }
    }
  }

  template <int kDots, typename Epilogue>
  FERRITE_INLINE void Finish(const Sums* sums, const Epilogue& epilogue) const {
    constexpr int kResults = kBlock.m * kBlock.n;
    F32* const memory = SharedAt<F32>(0);
    FERRITE_UNROLL
    for (int dot = 0; dot < kDots; ++dot)
      Deposit(sums[dot], memory + (dot * kWarps + Warp()) * kResults);
    Barrier();
    for (int i = ThreadIndex(); i < kResults; i += kThreads) {
      F32 totals[2] = {};
      FERRITE_UNROLL
      for (int part = 0; part < kDots * kWarps; ++part)
        totals[part / kWarps] += memory[part * kResults + i];
      const Index row = top_ + i / kBlock.n, column = left_ + i % kBlock.n;
      epilogue.code(batch_, row, column,
                    WholeLanes<1>{row < extents_.m && column < extents_.n},
                    Given<F32, 1>{.value = {totals[0]}, .other = {totals[1]}});
    }
  }

  Extents<Index> extents_;
  Index batch_, top_, left_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_THIN_GEMM_H_
