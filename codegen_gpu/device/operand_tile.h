// A piece of a template's operand in shared memory, and the callbacks that fill
// it.
//
// A tile consists of *lines* of 128 bytes along its callback's vector loop. The
// 16-byte chunks of each line are permuted by the line's number, so that
// reading down a tile meets no bank twice. Hopper's tensor cores know this
// layout.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_OPERAND_TILE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_OPERAND_TILE_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

inline constexpr int kLineBytes = 128;
inline constexpr int kChunkBytes = 16;
// The permutation repeats after eight lines.
inline constexpr int kTileAlignment = 8 * kLineBytes;

// Generated code that is called as `code(batch, i, j, live)`, for a vector of
// kWidth along j. kTransposed is true if its two loops have changed places.
template <bool kTransposed, int kWidth, typename Code>
struct Callback {
  static constexpr bool kIsTransposed = kTransposed;
  static constexpr int kLanes = kWidth;
  Code code;
};
template <bool kTransposed, int kLanes, typename Code>
FERRITE_INLINE Callback<kTransposed, kLanes, Code> MakeCallback(Code code) {
  return {code};
}

template <int kLanes, typename Code>
FERRITE_INLINE auto RoundedToTf32(Callback<false, kLanes, Code> prologue) {
  return MakeCallback<false, kLanes>([prologue](auto... arguments) {
    const auto vector = prologue.code(arguments...);
    return Generate<kLanes>(
        [&](int lane) { return RoundToTf32(vector[lane]); });
  });
}

// What a callback returns in place of a vector that only has to be copied.
// kWhole promises that the end of its loop cuts no vector.
template <typename T, bool kWhole>
struct Source {
  const T* address;
  bool exists;
};

// A stretch of a loop: where a tile starts, and where the loop ends.
template <typename Index>
struct Stretch {
  Index first;
  Index extent;
};

FERRITE_INLINE U8* AlignedSharedMemory() {
  return SharedMemory() +
         (-SharedAddress(SharedMemory()) & (kTileAlignment - 1));
}

// It has kOwn rows or columns of the product by kDepth. Lines run along K,
// unless it is transposed.
template <typename T, int kOwn, int kDepth, bool kTransposed>
class OperandTile {
 public:
  using Element = T;
  static constexpr bool kIsTransposed = kTransposed;
  static constexpr int kOwnExtent = kOwn;
  static constexpr int kDeep = kDepth;
  static constexpr int kBytes = kOwn * kDepth * sizeof(T);
  static constexpr int kLanes = kChunkBytes / sizeof(T);
  static constexpr int kLineLength = kLineBytes / sizeof(T);
  // Its extents across the lines and along them.
  static constexpr int kLines = kTransposed ? kDepth : kOwn;
  static constexpr int kLength = kTransposed ? kOwn : kDepth;

  FERRITE_INLINE explicit OperandTile(U8* memory) : memory_(memory) {}

  FERRITE_INLINE void* At(int own, int depth) const {
    const int line = kTransposed ? depth : own;
    const int byte = (kTransposed ? own : depth) * sizeof(T);
    return memory_ + (byte / kLineBytes * kLines + line) * kLineBytes +
           (byte % kLineBytes ^ line % 8 * kChunkBytes);
  }

  // kLanes elements along K, from a multiple of that.
  FERRITE_INLINE Pack<T, kLanes> Chunk(int own, int depth) const {
    if constexpr (kTransposed) {
      return Generate<kLanes>(
          [&](int i) { return ReadAs<T>(At(own, depth + i)); });
    } else {
      return Unpack(ReadAs<Packed<T, kLanes>>(At(own, depth)));
    }
  }

#ifdef __CUDACC__
  // How Hopper is told of the part that starts here, at multiples of 64 and of
  // 32 bytes.
  FERRITE_INLINE U64 Describe(int own, int depth) const {
    constexpr U32 kPermuted = 1U << 30;
    constexpr U32 kHigh = kPermuted | kTileAlignment / kChunkBytes;
    constexpr U32 kPitch = kLines * kLineBytes / kChunkBytes << 16;
    const int line = kTransposed ? depth : own;
    const int along = kTransposed ? own : depth;
    const U32 start = SharedAddress(memory_) / kChunkBytes % (1 << 14);
    return Join(
        start + kPitch +
            (along / kLineLength * kLines + line) * (kLineBytes / kChunkBytes) +
            along % kLineLength / kLanes,
        kHigh);
  }
#endif

  // kThreads take part, from a multiple of that on. What lies outside the
  // operand becomes zero. Copies are only started.
  template <int kThreads, typename Code, typename Index>
  FERRITE_INLINE void Fill(const Callback<kTransposed, kLanes, Code>& callback,
                           Index batch, Stretch<Index> own,
                           Stretch<Index> depth) const {
    // Threads go across a line, or a third of one that is not a power of two.
    constexpr int kPieces = kLength % 3 == 0 ? 3 : 1;
    constexpr int kAcross = kLength / kPieces / kLanes;
    constexpr int kDown = kThreads / kAcross;
    constexpr int kCount = kLines / kDown * kPieces;
    static_assert(kAcross * kDown == kThreads && kLines % kDown == 0);
    const Stretch<Index> lines = kTransposed ? depth : own;
    const Stretch<Index> along = kTransposed ? own : depth;
    const int thread = ThreadIndex() % kThreads;
    const auto offset = [&](int i) {
      return (thread % kAcross + i % kPieces * kAcross) * kLanes;
    };
    const auto line = [&](int i) {
      return thread / kAcross + i / kPieces * kDown;
    };
    const auto place = [&](int i) {
      return kTransposed ? At(offset(i), line(i)) : At(line(i), offset(i));
    };
    const auto live = [&](int i) {
      return LaneRange<kLanes, Index>{0, along.extent - along.first - offset(i),
                                      lines.first + line(i) < lines.extent};
    };
    const auto call = [&](int i) {
      return callback.code(batch, lines.first + line(i),
                           along.first + offset(i), live(i));
    };

    if constexpr (kSame<decltype(call(0)), Source<T, true>>) {
      FERRITE_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const auto source = call(i);
        StartWholeCopy(place(i), source.address,
                       source.exists && live(i).any());
      }
    } else if constexpr (kSame<decltype(call(0)), Source<T, false>>) {
      FERRITE_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const auto source = call(i);
        const int bytes =
            Smaller(Larger(live(i).end, Index{0}), Index{kLanes}) * sizeof(T);
        StartCopy(place(i), source.address,
                  source.exists && live(i).live ? bytes : 0);
      }
    } else {
      // A few loads are in flight before the first is stored.
      constexpr int kBatch = Smaller(kCount, 4);
      static_assert(kCount % kBatch == 0);
      FERRITE_NO_UNROLL
      for (int first = 0; first < kCount; first += kBatch) {
        const auto vectors = Generate<kBatch>([&](int i) {
          const auto vector = call(first + i);
          return Compact<kLanes>(Generate<kLanes>([&](int lane) {
            return live(first + i)[lane] ? vector[lane] : T{};
          }));
        });
        FERRITE_UNROLL
        for (int i = 0; i < kBatch; ++i) WriteAs(place(first + i), vectors[i]);
      }
    }
  }

 private:
  U8* memory_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_OPERAND_TILE_H_
