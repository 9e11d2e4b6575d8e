// The values of a kernel: the lanes of one vector, in a thread's registers.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_PACK_H_
#define FERRITE_CODEGEN_GPU_DEVICE_PACK_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// A value that is the same in all lanes has N = 1, and combines with any other.
template <typename T, int N>
struct Pack {
  static constexpr int kLanes = N;

  FERRITE_INLINE T operator[](int lane) const {
    return lanes[N == 1 ? 0 : lane];
  }

  T lanes[N];
};

template <int... kLane>
struct LaneNumbers {};

// LaneNumbers<0, 1, ..., N - 1>. NVRTC compiles a kernel a quarter sooner with
// these than with loops that it has to unroll.
template <int N, int... kRest>
struct CountTo : CountTo<N - 1, N - 1, kRest...> {};
template <int... kRest>
struct CountTo<0, kRest...> : LaneNumbers<kRest...> {};

template <typename Function, int... kLane>
FERRITE_INLINE auto GenerateLanes(const Function& function,
                                  LaneNumbers<kLane...>) {
  return Pack<decltype(function(0)), sizeof...(kLane)>{{function(kLane)...}};
}

// The pack whose lane l is `function(l)`.
template <int N, typename Function>
FERRITE_INLINE auto Generate(const Function& function) {
  return GenerateLanes(function, CountTo<N>());
}

template <int N, typename T>
FERRITE_INLINE Pack<T, N> Splat(T value) {
  return Generate<N>([&](int) { return value; });
}

template <int N, typename T, int M>
FERRITE_INLINE Pack<T, N> Broadcast(const Pack<T, M>& value) {
  return Generate<N>([&](int lane) { return value[lane]; });
}

// `x`, but if it is an integer, the compiler cannot see how it was computed.
//
// For sm_90, the assembler of CUDA 13.0 fuses an integer minimum or maximum and
// a clamp at zero into one instruction, and then gets comparisons with the
// result wrong. Optimisers find that pair in selects, shifts and masks too, so
// every integer operation is isolated from the next, for one more instruction.
template <typename T>
FERRITE_INLINE T Isolate(T x) {
  if constexpr (Integer<T>) {
    return x | static_cast<T>(HiddenZero());
  } else {
    return x;
  }
}

// Applies `function` lane by lane.
template <typename Function, typename... Packs>
FERRITE_INLINE auto Map(Function function, const Packs&... packs) {
  // Each count is 1 or the same power of two.
  constexpr int kVarying = (Packs::kLanes | ...) & ~1;
  return Generate<Larger(kVarying, 1)>(
      [&](int lane) { return Isolate(function(packs[lane]...)); });
}

template <typename T>
FERRITE_INLINE Pack<T, 1> Constant(U64 bits) {
  return {FromBits<T>(static_cast<Bits<T>>(bits))};
}

// first, first + stride, and so on.
template <typename T, int N, typename Index, typename Stride>
FERRITE_INLINE Pack<T, N> Iota(Index first, Stride stride) {
  return Generate<N>(
      [&](int lane) { return static_cast<T>(first + lane * stride); });
}

template <int N, typename Index, typename Stride>
FERRITE_INLINE Pack<Bool, N> NonNegative(Index first, Stride stride) {
  return Generate<N>([&](int lane) { return first + lane * stride >= 0; });
}

// A pack as it lies in memory. Narrow types take fewer registers in this form,
// so values wait in it: while their loads are in flight, and between sweeps.
template <typename T, int N>
struct alignas(Smaller(sizeof(T) * N, 16U)) Packed {
  static constexpr int kLanesPerWord =
      Smaller(N, sizeof(T) < 4 ? 4 / static_cast<int>(sizeof(T)) : 1);
  using Word = Unsigned<sizeof(T) * kLanesPerWord>;

  FERRITE_INLINE Bits<T> Get(int lane) const {
    return words[lane / kLanesPerWord] >> Shift(lane);
  }

  // The lane must hold zero.
  FERRITE_INLINE void Put(int lane, Bits<T> bits) {
    words[lane / kLanesPerWord] |= static_cast<Word>(bits) << Shift(lane);
  }

  FERRITE_INLINE static int Shift(int lane) {
    return lane % kLanesPerWord * 8 * sizeof(T);
  }

  Word words[N / kLanesPerWord];
};

template <typename T, int N>
FERRITE_INLINE Pack<T, N> Unpack(const Packed<T, N> packed) {
  return Generate<N>([&](int lane) { return FromBits<T>(packed.Get(lane)); });
}

template <int N, typename T, int M>
FERRITE_INLINE Packed<T, N> Compact(const Pack<T, M>& value) {
  Packed<T, N> packed = {};
  FERRITE_UNROLL
  for (int lane = 0; lane < N; ++lane) packed.Put(lane, ToBits(value[lane]));
  return packed;
}

// Which lanes of a vector take part, where it is known that all do or none.
template <int N>
struct WholeLanes {
  static constexpr int kLanes = N;

  FERRITE_INLINE bool operator[](int /*lane*/) const { return live; }
  FERRITE_INLINE bool all() const { return live; }
  FERRITE_INLINE bool any() const { return live; }

  bool live;
};

// The same for a vector that the ends of its loop may cut: the lanes from
// `begin` up to `end`, if `live`. Those may lie outside [0, N], but begin < N.
template <int N, typename Index>
struct LaneRange {
  static constexpr int kLanes = N;

  FERRITE_INLINE bool operator[](int lane) const {
    return live && begin <= lane && lane < end;
  }
  FERRITE_INLINE bool all() const { return live && begin <= 0 && end >= N; }
  FERRITE_INLINE bool any() const { return live && end > 0 && end > begin; }

  Index begin;
  Index end;
  bool live = true;
};

// The same for any set of lanes.
template <int N>
struct LaneMask {
  static constexpr int kLanes = N;

  FERRITE_INLINE bool operator[](int lane) const {
    return (bits >> lane & 1) != 0;
  }
  // The assembler of CUDA 13.0 turns these back into logic on the lanes'
  // conditions, and may lose a negation on the way.
  FERRITE_INLINE bool all() const { return Isolate(bits) == (1U << N) - 1; }
  FERRITE_INLINE bool any() const { return Isolate(bits) != 0; }

  U32 bits;
};

// The lanes l for which 0 <= first + l < extent, given that first > -N.
template <int N, typename Index, typename Extent>
FERRITE_INLINE LaneRange<N, Index> LanesWithin(Index first, Extent extent) {
  return {-first, extent - first};
}

// Those of `lanes` in which a condition holds.
template <int N>
FERRITE_INLINE WholeLanes<N> Where(WholeLanes<N> lanes, bool condition) {
  return {lanes.live && condition};
}
template <int N, typename Index>
FERRITE_INLINE auto Where(LaneRange<N, Index> lanes, bool condition) {
  return LaneRange<N, Index>{lanes.begin, lanes.end, lanes.live && condition};
}
template <typename Lanes, int N>
FERRITE_INLINE auto Where(Lanes lanes, const Pack<Bool, N>& condition) {
  if constexpr (N == 1) {
    return Where(lanes, condition[0]);
  } else {
    LaneMask<N> result = {};
    FERRITE_UNROLL
    for (int lane = 0; lane < N; ++lane) {
      result.bits |= lanes[lane] && condition[lane] ? 1U << lane : 0;
    }
    return result;
  }
}

// For what is the same in all lanes: one lane, which takes part if any does.
template <typename Lanes>
FERRITE_INLINE WholeLanes<1> Once(Lanes lanes) {
  return {lanes.any()};
}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_PACK_H_
