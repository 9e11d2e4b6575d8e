// Turns integers of 4 or 8 bits into Halves, two at a time.
//
// A code goes into the fraction of a constant whose last place it fits, which
// gives their sum without a conversion. One subtraction takes away both that
// constant and the zero point.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_DEQUANTIZE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_DEQUANTIZE_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The loaded bits, with their top one flipped if `flips`, are `bias` more than
// the code.
struct Coding {
  int bits;
  bool flips;
  int bias;
};

// In place of a zero point or a scale.
struct Absent {};

#ifdef __CUDACC__

// Byte i of the result is the one of `low` and `high` that nibble i of `which`
// names.
FERRITE_INLINE U32 PickBytes(U32 low, U32 high, U32 which) {
  return __byte_perm(low, high, which);
}

// For two Halves in each word.
template <Half T>
FERRITE_INLINE U32 FmaPairs(U32 a, U32 b, U32 c) {
  U32 sum;
  if constexpr (kSame<T, F16>) {
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(c));
  } else {
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(c));
  }
  return sum;
}

// In one instruction, which the compiler does not find for two constants.
FERRITE_INLINE U32 AndXor(U32 x, U32 kept, U32 flipped) {
  asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(x) : "r"(kept), "r"(flipped));
  return x;
}

#else

inline U32 PickBytes(U32 low, U32 high, U32 which) {
  const U64 bytes = U64{high} << 32 | low;
  U32 picked = 0;
  for (int i = 0; i < 4; ++i)
    picked |= (bytes >> 8 * (which >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
}

// Products are exact in an F32, and so are the sums that are asked for here.
template <Half T>
U32 FmaPairs(U32 a, U32 b, U32 c) {
  const auto wide = [](U32 pair) {
    return Cast<F32>(Unpack(Packed<T, 2>{{pair}}));
  };
  return Compact<2>(Cast<T>(Add(Mul(wide(a), wide(b)), wide(c)))).words[0];
}

inline U32 AndXor(U32 x, U32 kept, U32 flipped) { return (x & kept) ^ flipped; }

#endif  // __CUDACC__

template <Half T>
FERRITE_INLINE U32 Twice(F32 x) {
  return Compact<2>(Cast<T>(Splat<2>(x))).words[0];
}

// A vector of codes, as it was loaded, that stands for (code - zero) * scale.
template <Half T, Coding kCoding, int kBytes, typename Zero, typename Scale>
struct Codes {
  // Lanes 2i and 2i + 1.
  FERRITE_INLINE U32 Pair(int i) const {
    const U32 difference = kCoding.bits == 4 ? OfNibbles(i) : OfBytes(i);
    if constexpr (kSame<Scale, Absent>) {
      return difference;
    } else {
      return FmaPairs<T>(difference, Twice<T>(scale[0]), kNegativeZeros);
    }
  }

  static constexpr bool kIsBrain = kSame<T, BF16>;
  static constexpr U32 kBoth = 0x10001;
  static constexpr U32 kOnes = (kIsBrain ? 0x3f80 : 0x3c00) * kBoth;
  static constexpr U32 kNegativeZeros = 0x8000 * kBoth;

  FERRITE_INLINE U32 LessZero(U32 pair, F32 excess) const {
    if constexpr (!kSame<Zero, Absent>) excess += Cast<F32>(zero)[0];
    return FmaPairs<T>(pair, kOnes, Twice<T>(-excess));
  }

  // The constant's last place is a half, as a zero point's may be.
  FERRITE_INLINE U32 OfNibbles(int i) const {
    constexpr U32 kConstant = kIsBrain ? 0x4280 : 0x6000;
    const U32 word = bytes.words[i / 4];
    const U32 spread =
        PickBytes(word << 1, word >> 3, 0x4400 + 0x1111 * (i % 4));
    return LessZero(AndXor(spread, 0x1e * kBoth,
                           (kConstant | (kCoding.flips ? 0x10 : 0)) * kBoth),
                    kIsBrain ? 64 : 512);
  }

  FERRITE_INLINE U32 OfBytes(int i) const {
    constexpr U32 kFlip = kCoding.flips ? 0x80 : 0;
    const U32 spread =
        PickBytes(bytes.words[i / 2], 0, i % 2 == 0 ? 0x4140 : 0x4342);
    if constexpr (!kIsBrain) {
      return LessZero(spread ^ (0x6400 | kFlip) * kBoth, 1024 + kCoding.bias);
    } else {
      // The fraction has room for seven bits. The eighth chooses between taking
      // away 128 and 256, which leaves 128 less than the byte.
      const U32 low = AndXor(spread, 0x7f * kBoth, 0x4300 * kBoth);
      const U32 top = AndXor(spread, 0x80 * kBoth, (0xc380 ^ kFlip) * kBoth);
      const U32 centred = FmaPairs<T>(low, kOnes, top);
      const bool is_done = kSame<Zero, Absent> && kCoding.bias == 128;
      return is_done ? centred : LessZero(centred, kCoding.bias - 128);
    }
  }

  Packed<U8, kBytes> bytes;
  Zero zero;
  Scale scale;
};

template <Half T, Coding kCoding, typename Byte, int kBytes, typename Zero,
          typename Scale>
FERRITE_INLINE auto Quantized(const Packed<Byte, kBytes>& loaded, Zero zero,
                              Scale scale) {
  Codes<T, kCoding, kBytes, Zero, Scale> codes = {{}, zero, scale};
  FERRITE_UNROLL
  for (int i = 0; i < kBytes / 4; ++i) codes.bytes.words[i] = loaded.words[i];
  return codes;
}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_DEQUANTIZE_H_
