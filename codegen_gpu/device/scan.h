// The running state of a scan. Feed takes the next vector of each operand, and
// returns a Tuple with the combination of the row up to each lane.
//
// A combiner makes a Tuple of packs from an earlier and a later one. It needs
// no identity, and lanes that are not live need no care if they come last.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_SCAN_H_
#define FERRITE_CODEGEN_GPU_DEVICE_SCAN_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/tuple.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The combination of the tuples appended so far, of N lanes each.
template <int N, typename... T>
struct Prefix {
  using Value = Tuple<Pack<T, N>...>;

  // The prefix followed by `later`.
  template <typename Combine>
  FERRITE_INLINE Value Then(Combine combine, Value later) const {
    if (!is_empty) {
      ForEachPair(later, combine(value, later),
                  [](auto& to, const auto& from) { to = Broadcast<N>(from); });
    }
    return later;
  }

  template <typename Combine>
  FERRITE_INLINE void Append(Combine combine, const Value& later) {
    value = Then(combine, later);
    is_empty = false;
  }

  Value value = {};
  bool is_empty = true;
};

// Each of N lanes has a row of its own.
template <int N, typename... T>
class ColumnScan {
 public:
  template <typename Combine, typename... Packs>
  FERRITE_INLINE auto Feed(Combine combine, const Packs&... x) {
    carry_.Append(combine, MakeTuple(Broadcast<N>(x)...));
    return carry_.value;
  }

 private:
  Prefix<N, T...> carry_;
};

// Scans within each group of kThreads neighbours, a power of two up to a warp.
template <int kThreads, typename Combine, typename Value>
FERRITE_INLINE Value ScanInWarp(Combine combine, Value value) {
  const int self = ThreadIndex() % kWarp;
  FERRITE_UNROLL
  for (int distance = 1; distance < kThreads; distance *= 2) {
    const bool follows = self % kThreads >= distance;
    const Value earlier = Shuffle(value, follows ? self - distance : self);
    if (follows) value = combine(earlier, value);
  }
  return value;
}

// kThreads neighbours share a row, and have N points each. All of them must
// call: a power of two within a warp, or the whole block.
template <int N, int kThreads, typename... T>
class RowScan {
 public:
  // The lanes before `begin` precede the row. The last never does.
  template <typename Combine, typename Index, typename... Packs>
  FERRITE_INLINE auto Feed(Combine combine, Index begin, const Packs&... x) {
    Value own[N];
    FERRITE_UNROLL
    for (int lane = 0; lane < N; ++lane) {
      own[lane] = MakeTuple(Splat<1>(x[lane])...);
      if (lane > 0 && lane > begin)
        own[lane] = combine(own[lane - 1], own[lane]);
    }
    const Prefix<1, T...> before = Exchange(combine, own[N - 1]);
    Tuple<Pack<T, N>...> result = {};
    FERRITE_UNROLL
    for (int lane = 0; lane < N; ++lane) {
      ForEachPair(
          result, before.Then(combine, own[lane]),
          [&](auto& all, const auto& one) { all.lanes[lane] = one[0]; });
    }
    return result;
  }

 private:
  using Value = Tuple<Pack<T, 1>...>;
  static constexpr int kGroup = Smaller(kThreads, kWarp);
  static constexpr int kWarps = kThreads / kGroup;

  // Returns what comes before this thread's points, whose total is `total`.
  template <typename Combine>
  FERRITE_INLINE Prefix<1, T...> Exchange(Combine combine, const Value& total) {
    const int self = ThreadIndex() % kWarp;
    const Value through = ScanInWarp<kGroup>(combine, total);
    Prefix<1, T...> before = carry_;
    if constexpr (kWarps == 1) {
      carry_.Append(combine, Shuffle(through, self | (kGroup - 1)));
    } else {
      // Each combiner has a type of its own, and so an array. With two turns, a
      // warp cannot overwrite what another has yet to read.
      FERRITE_SHARED Words<Value> totals[2][kWarps];
      constexpr int kSpan = PowerOfTwoAbove(kWarps);
      const int warp = ThreadIndex() / kWarp;
      turn_ ^= 1;
      if (self == kWarp - 1) totals[turn_][warp] = Words<Value>::Of(through);
      Barrier();
      const Value warps = ScanInWarp<kSpan>(
          combine, totals[turn_][Smaller(self % kSpan, kWarps - 1)].Restore());
      const Value earlier = Shuffle(warps, Larger(warp - 1, 0));
      if (warp > 0) before.Append(combine, earlier);
      carry_.Append(combine, Shuffle(warps, kWarps - 1));
    }
    const bool follows = self % kGroup > 0;
    const Value earlier = Shuffle(through, self - follows);
    if (follows) before.Append(combine, earlier);
    return before;
  }

  Prefix<1, T...> carry_;
  int turn_ = 0;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_SCAN_H_
