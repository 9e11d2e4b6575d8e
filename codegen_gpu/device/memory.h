// Loads and stores of global memory. Each takes the lanes that are live, and
// touches nothing for the others, which load as zero, unless it says otherwise.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_MEMORY_H_
#define FERRITE_CODEGEN_GPU_DEVICE_MEMORY_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// Whether an address is known to suit the vector's widest access. If not, it is
// tested at run time, because it usually does all the same.
enum Alignment : U8 { kUnknown, kAligned };

template <typename Vector, Alignment kAlignment, typename T>
FERRITE_INLINE bool IsAligned(const T* address) {
  return kAlignment == kAligned || alignof(Vector) == sizeof(T) ||
         reinterpret_cast<U64>(address) % alignof(Vector) == 0;
}

// Lane l is `base[offsets[l]]`.
template <typename T, typename Offsets, typename Lanes>
FERRITE_INLINE auto Gather(const T* base, const Offsets& offsets, Lanes live) {
  Packed<T, Lanes::kLanes> packed = {};
  FERRITE_UNROLL
  for (int lane = 0; lane < Lanes::kLanes; ++lane) {
    packed.Put(lane, live[lane] ? ReadAs<Bits<T>>(base + offsets[lane]) : 0);
  }
  return packed;
}

template <typename T, typename Offsets, typename Lanes>
FERRITE_INLINE void Scatter(T* base, const Offsets& offsets, Lanes live,
                            const Packed<T, Lanes::kLanes>& value) {
  FERRITE_UNROLL
  for (int lane = 0; lane < Lanes::kLanes; ++lane) {
    if (live[lane]) WriteAs(base + offsets[lane], value.Get(lane));
  }
}

// True if a misaligned vector is worth trying as two halves, of whole words.
template <typename T, int N>
inline constexpr bool kHasHalves = N >= 4 && N * sizeof(T) >= 8 && N % 2 == 0;

// Lane l is `address[l]`.
template <Alignment kAlignment, typename T, typename Lanes>
FERRITE_INLINE auto Load(const T* address, Lanes live) {
  constexpr int kLanes = Lanes::kLanes;
  using Vector = Packed<T, kLanes>;
  Vector packed = {};
  if (live.all() && IsAligned<Vector, kAlignment>(address)) {
    return ReadAs<Vector>(address);
  }
  if constexpr (kHasHalves<T, kLanes>) {
    using Half = Packed<T, kLanes / 2>;
    if (live.all() && IsAligned<Half, kUnknown>(address)) {
      const Half halves[] = {ReadAs<Half>(address),
                             ReadAs<Half>(address + kLanes / 2)};
      memcpy(&packed, halves, sizeof(packed));
      return packed;
    }
  }
  if (live.any()) packed = Gather(address, Iota<int, kLanes>(0, 1), live);
  return packed;
}

template <Alignment kAlignment, typename T, typename Lanes>
FERRITE_INLINE void Store(T* address, Lanes live,
                          const Packed<T, Lanes::kLanes>& value) {
  constexpr int kLanes = Lanes::kLanes;
  if (live.all() && IsAligned<Packed<T, kLanes>, kAlignment>(address))
    return WriteAs(address, value);
  if constexpr (kHasHalves<T, kLanes>) {
    using Half = Packed<T, kLanes / 2>;
    if (live.all() && IsAligned<Half, kUnknown>(address)) {
      Half halves[2];
      memcpy(halves, &value, sizeof(value));
      WriteAs(address, halves[0]);
      return WriteAs(address + kLanes / 2, halves[1]);
    }
  }
  if (live.any()) Scatter(address, Iota<int, kLanes>(0, 1), live, value);
}

// The bytes that hold a nibble of `buffer` for each lane, from the even number
// `first` on. The live lanes come first.
template <Alignment kAlignment, typename T, typename Index, typename Lanes>
FERRITE_INLINE auto LoadNibbles(const T* buffer, Index first, Lanes live) {
  constexpr int kBytes = Lanes::kLanes / 2;
  const U8* const bytes = reinterpret_cast<const U8*>(buffer) + (first >> 1);
  if constexpr (kSame<Lanes, WholeLanes<2 * kBytes>>) {
    return Load<kAlignment>(bytes, WholeLanes<kBytes>{live.live});
  } else {
    return Load<kAlignment>(
        bytes, LaneRange<kBytes, Index>{0, (live.end + 1) >> 1, live.live});
  }
}

template <typename T, int kBytes>
FERRITE_INLINE Pack<T, 2 * kBytes> SpreadNibbles(
    const Packed<U8, kBytes> bytes) {
  return Generate<2 * kBytes>([&](int lane) {
    return static_cast<T>(bytes.Get(lane / 2) >> lane % 2 * 4 & 15);
  });
}

// Lane l is `address[l * kStride]`, and `address` lies kPhase elements into an
// aligned chunk of kChunk. All of each chunk that holds a live lane may be
// read.
template <int kChunk, int kPhase, int kStride, typename T, typename Lanes>
FERRITE_INLINE auto LoadFromChunks(const T* address, Lanes live) {
  constexpr int kLanes = Lanes::kLanes;
  constexpr int kCount = (kPhase + (kLanes - 1) * kStride) / kChunk + 1;
  Packed<T, kChunk> chunks[kCount] = {};
  bool wanted[kCount] = {};
  FERRITE_UNROLL
  for (int lane = 0; lane < kLanes; ++lane)
    wanted[(kPhase + lane * kStride) / kChunk] |= live[lane];
  FERRITE_UNROLL
  for (int i = 0; i < kCount; ++i) {
    if (wanted[i])
      chunks[i] = ReadAs<Packed<T, kChunk>>(address - kPhase + i * kChunk);
  }
  Packed<T, kLanes> packed = {};
  FERRITE_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    const int place = kPhase + lane * kStride;
    packed.Put(lane,
               live[lane] ? chunks[place / kChunk].Get(place % kChunk) : 0);
  }
  return packed;
}

// Lane l of value number v goes to `address[l * sizeof...(values) + v]`.
template <Alignment kAlignment, typename T, typename Lanes, int... N>
FERRITE_INLINE void StoreInterleaved(T* address, Lanes live,
                                     const Pack<T, N>&... values) {
  constexpr int kWays = sizeof...(N), kLanes = Lanes::kLanes;
  const Pack<T, kLanes> all[] = {Broadcast<kLanes>(values)...};
  const auto joined = Compact<kWays * kLanes>(Generate<kWays * kLanes>(
      [&](int i) { return all[i % kWays][i / kWays]; }));
  using Vector = Packed<T, kWays * kLanes>;
  if (live.all() && IsAligned<Vector, kAlignment>(address)) {
    WriteAs(address, joined);
    return;
  }
  FERRITE_UNROLL
  for (int i = 0; i < kWays * kLanes; ++i) {
    if (live[i / kWays]) WriteAs(address + i, joined.Get(i));
  }
}

// The part of dynamic shared memory that starts `offset` bytes in.
template <typename T>
FERRITE_INLINE T* SharedAt(int offset) {
  return reinterpret_cast<T*>(SharedMemory() + offset);
}

// Holds the vectors that each thread loads in its first kSteps steps along a
// row, for later sweeps. A thread gets only what it put, so there is no
// barrier.
template <typename Vector, int kThreads, int kSteps>
class SharedCache {
 public:
  // The cache starts `offset` bytes into dynamic shared memory.
  FERRITE_INLINE explicit SharedCache(int offset)
      : slots_(SharedAt<Vector>(offset) + ThreadIndex()) {}

  template <typename Index>
  FERRITE_INLINE void Put(Index step, const Vector& vector) const {
    if (step < kSteps) slots_[step * kThreads] = vector;
  }

  // Calls `load` for a step that there was no room for.
  template <typename Index, typename Function>
  FERRITE_INLINE Vector Get(Index step, Function load) const {
    return step < kSteps ? slots_[step * kThreads] : Vector(load());
  }

 private:
  Vector* slots_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_MEMORY_H_
