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

  // Unless `terms` is Absent, M is 1, and A is given their sum along K.
  template <typename Terms, typename A, typename B, typename Epilogue,
            typename... OtherB>
  FERRITE_INLINE void Multiply(const Terms& terms, const A& a, const B& b,
                               const Epilogue& epilogue,
                               const OtherB&... other) const {
    constexpr int kDots = 1 + sizeof...(other);
    Sums sums[kDots] = {};
    Given<F32, 1> given = {};
    const auto factors = [&](Index row, Index depth, auto live) {
      if constexpr (kSame<Terms, Absent>) {
        return a.code(batch_, row, depth, live);
      } else {
        return a.code(batch_, row, depth, live, given);
      }
    };
    // The weights are on their way while the row is summed.
    const auto take = [&](Index k, auto is_last, const auto&... weights) {
      if constexpr (!kSame<Terms, Absent>) {
        if (k == 0)
          given.total = {
              SumRow(terms, SharedAt<F32>(0) + kDots * kWarps * kResults)};
      }
      Round<decltype(is_last)::kValue>(k, sums, factors, weights...);
    };
    constexpr int kRound = kBlock.stages * kWarps * kBlock.k;
    const Index whole = extents_.k / kRound * kRound;
    FERRITE_NO_UNROLL
    for (Index k = 0; k < whole; k += kRound)
      take(k, Flag<false>(), Fetch<false>(k, b), Fetch<false>(k, other)...);
    if (whole < extents_.k)
      take(whole, Flag<true>(), Fetch<true>(whole, b),
           Fetch<true>(whole, other)...);
    Finish<kDots>(sums, epilogue);
  }

 private:
  static constexpr int kWarps = kThreads / kWarp;
  static constexpr int kResults = kBlock.m * kBlock.n;
  static constexpr int kLanesOfA = kChunkBytes / sizeof(T);
  static constexpr bool kUsesCores = Half<T> && kCores != kNoCores;
  // A round has so many vectors of A for each row and each quarter of a step.
  static constexpr int kParts = kLanes / kLanesOfA;
  static constexpr int kSlots = kBlock.stages * kParts;

  // The tensor cores take 8 rows of A. If there are fewer, the threads of the
  // others load further slots, and hand in zeros until it is their turn.
  static constexpr int kGroup = kUsesCores ? Smaller(kBlock.m, 8) : 1;
  static constexpr int kGroups = kBlock.m / kGroup;
  static constexpr int kTurns = kUsesCores ? 8 / kGroup : 1;
  static constexpr int kLoads = (kSlots + kTurns - 1) / kTurns;

  // With tensor cores, their fragment for each group of rows. Without, this
  // thread's part of the sum for each row and each of its two rows of B.
  using Sums = F32[kGroups][kUsesCores ? 4 : 2];

  template <bool kIsSet>
  struct Flag {
    static constexpr bool kValue = kIsSet;
  };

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
  template <int N, int kYielded>
  FERRITE_INLINE static auto Hold(const Pack<T, kYielded>& x, WholeLanes<N>) {
    return Vector<N>{Compact<N>(x)};
  }
  template <int N, int kYielded>
  FERRITE_INLINE static auto Hold(const Pack<T, kYielded>& x,
                                  LaneRange<N, Index> live) {
    return Vector<N>{Compact<N>(
        Generate<N>([&](int lane) { return live[lane] ? x[lane] : T{}; }))};
  }
  // Where nothing is loaded, these still stand for finite numbers.
  template <typename Unpacked, typename Lanes>
  FERRITE_INLINE static Unpacked Hold(const Unpacked& codes, Lanes) {
    return codes;
  }

  // `room` has a place for each warp.
  template <typename Terms>
  FERRITE_INLINE F32 SumRow(const Terms& terms, F32* room) const {
    F32 sum = 0;
    for (Index k = ThreadIndex() * kLanesOfA; k < extents_.k;
         k += kThreads * kLanesOfA) {
      const auto live = Live<true, kLanesOfA>(k, true);
      const auto vector = terms.code(batch_, top_, k, live);
      FERRITE_UNROLL
      for (int lane = 0; lane < kLanesOfA; ++lane)
        sum += live[lane] ? vector[lane] : 0;
    }
    FERRITE_UNROLL
    for (int distance = 1; distance < kWarp; distance *= 2)
      sum += Shuffle(sum, ThreadIndex() % kWarp ^ distance);
    if (ThreadIndex() % kWarp == 0) room[Warp()] = sum;
    Barrier();
    sum = 0;
    FERRITE_UNROLL
    for (int warp = 0; warp < kWarps; ++warp) sum += room[warp];
    return sum;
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

  template <typename Held, int N>
  FERRITE_INLINE static U32 Sample(const Pack<Held, N>& vectors) {
    U32 bits = 0;
    FERRITE_UNROLL
    for (int i = 0; i < N; ++i) bits |= vectors.lanes[i].Pair(0);
    return bits;
  }

  template <bool kIsLast, typename A, typename... Fetched>
  FERRITE_INLINE void Round(Index k, Sums* sums, const A& a,
                            const Fetched&... weights) const {
    const int turn = kUsesCores ? Row() / kGroup : 0;
    auto factors = Generate<kGroups * kLoads>([&](int i) {
      const Index row = top_ + i / kLoads * kGroup + Row() % kGroup;
      const int slot = i % kLoads * kTurns + turn;
      const Index depth = Depth(k, slot / kParts) + slot % kParts * kLanesOfA;
      const auto live =
          Live<kIsLast, kLanesOfA>(depth, row < extents_.m && slot < kSlots);
      return Hold(a(row, depth, live), live);
    });
    if constexpr (kUsesCores) {
      // The assembler would save registers by putting loads off, and so have
      // few in flight, unless the first product seems to need them all.
      const U32 all = (Sample(factors) | ... | Sample(weights));
      factors.lanes[0].packed.words[0] |= all & HiddenZero();
    }
    FERRITE_UNROLL
    for (int slot = 0; slot < kSlots; ++slot) {
      FERRITE_UNROLL
      for (int group = 0; group < kGroups; ++group) {
        Vector<kLanesOfA> own = factors.lanes[group * kLoads + slot / kTurns];
        if (turn != slot % kTurns) own = {};
        const int upper = slot / kParts * 2;
        int dot = 0;
        (Add(sums[dot++][group], weights.lanes[upper], weights.lanes[upper + 1],
             slot % kParts, own),
         ...);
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
    constexpr int kCount = kUsesCores ? 4 : 2;
    FERRITE_UNROLL
    for (int i = 0; i < kGroups * kCount; ++i) {
      const F32* own = sums[i / kCount];
      // A thread has two of the 8 columns of the tensor cores' result.
      const int column = 2 * Quarter() + (kUsesCores ? i % 2 : 0);
      F32 sum = own[i % kCount];
      if (kUsesCores && kGroup == 1) sum += own[i % kCount ^ 1];
      if (kGroup <= 2) sum += Shuffle(sum, ThreadIndex() % kWarp ^ 1);
      if (kGroup <= 4) sum += Shuffle(sum, ThreadIndex() % kWarp ^ 2);
      const int row = i / kCount * kGroup + column;
      if (column < kGroup)
        to[row * kBlock.n + Row() + i % kCount / (kCount / 2) * 8] = sum;
    }
  }

  template <int kDots, typename Epilogue>
  FERRITE_INLINE void Finish(const Sums* sums, const Epilogue& epilogue) const {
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
