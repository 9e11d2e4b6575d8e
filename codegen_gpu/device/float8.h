// Conversions of the 8-bit floats, as ir/ops.h defines them.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_FLOAT8_H_
#define FERRITE_CODEGEN_GPU_DEVICE_FLOAT8_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The bits of the f32 that is two to the `power`.
FERRITE_INLINE constexpr U32 PowerOfTwoBits(int power) {
  return static_cast<U32>(power + 127) << 23;
}

template <Quarter T>
FERRITE_INLINE F32 WidenFloat8(T x) {
  if constexpr (kSame<T, F8E5M2>) return WidenF16(x.bits << 8);
  const U32 magnitude = x.bits & 0x7f;
  if (T::kHasOneZero ? x.bits == 0x80 : magnitude == 0x7f)
    return NotANumber<F32>();
  // The product makes subnormal numbers normal, at full speed on a GPU.
  const U32 bits = (x.bits ^ magnitude) << 24 | magnitude
                                                    << (23 - T::kFraction);
  return FromBits<F32>(bits) * FromBits<F32>(PowerOfTwoBits(127 - T::kBias));
}

template <Quarter T>
FERRITE_INLINE T NarrowToFloat8(F32 x) {
  constexpr int kDropped = 23 - T::kFraction;
  const U32 bits = ToBits(x) & 0x7fffffff;
  const U32 odd = bits >> kDropped & 1;
  const U32 normal =
      (bits + odd + (1 << (kDropped - 1)) - 1 - PowerOfTwoBits(-T::kBias)) >>
      kDropped;
  // Beside this, an f32 has the spacing of the subnormal numbers.
  constexpr U32 kShift = PowerOfTwoBits(kDropped + 1 - T::kBias);
  const U32 subnormal =
      ToBits(FromBits<F32>(bits) + FromBits<F32>(kShift)) - kShift;
  U32 magnitude = bits < PowerOfTwoBits(1 - T::kBias)
                      ? subnormal
                      : Smaller(normal, U32{T::kLimit});
  if (!T::kHasOneZero && isnan(x)) magnitude = 0x7f;
  const U32 sign =
      T::kHasOneZero && magnitude == 0 ? 0 : ToBits(x) >> 24 & 0x80;
  return {static_cast<U8>(sign | magnitude)};
}

// Rounds two numbers to T, into the bytes of a half word.
template <Quarter T>
FERRITE_INLINE U32 NarrowPair(F32 low, F32 high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  if constexpr (kSame<T, F8E4M3FN>) return NarrowPairToE4M3(low, high);
#endif
  return NarrowToFloat8<T>(low).bits | NarrowToFloat8<T>(high).bits << 8;
}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_FLOAT8_H_
