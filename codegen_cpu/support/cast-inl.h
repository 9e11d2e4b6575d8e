// Conversions between all element types. ir/ops.h defines them.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_CAST_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_CAST_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_CAST_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_CAST_INL_H_
#endif

#include <cstdint>
#include <type_traits>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// Highway's conversion between types that fill their lanes. Floats saturate,
// and a NaN becomes an integer of the processor's choice.
template <class To, class T, int N>
HWY_INLINE Pack<To, N> Convert(const Pack<T, N>& x) {
  return MapParts<To>(
      [](const Part<T>& v) FERRITE_LAMBDA -> Part<To> {
        const Tag<To> d;
        if constexpr (kIsWide<T> && kIsWide<To>) {
          return {hn::ConvertTo(d, v.low), hn::ConvertTo(d, v.high)};
        } else if constexpr (kIsWide<To>) {
          return {hn::PromoteLowerTo(d, v), hn::PromoteUpperTo(d, v)};
        } else if constexpr (kIsWide<T>) {
          const hn::Half<Tag<To>> half;
          return hn::Combine(d, hn::DemoteTo(half, v.high),
                             hn::DemoteTo(half, v.low));
        } else {
          return hn::ConvertTo(d, v);
        }
      },
      x);
}

template <class To, class T, int N>
HWY_INLINE Pack<To, N> IntegerToInteger(const Pack<T, N>& x) {
  if constexpr (kIsWide<T> == kIsWide<To>) {
    return Bitcast<To>(x);
  } else if constexpr (kIsWide<To>) {
    using Extended = std::conditional_t<std::is_signed_v<Lane<T>>, I64, U64>;
    return Bitcast<To>(Convert<Extended>(x));
  } else {
    return Bitcast<To>(MapParts<U32>(
        [](const Part<U64>& v) FERRITE_LAMBDA {
          return hn::OrderedTruncate2To(Tag<U32>(), v.low, v.high);
        },
        Bitcast<U64>(x)));
  }
}

template <class To, class T, int N>
HWY_INLINE Pack<To, N> FloatToInteger(const Pack<T, N>& x) {
  using Saturated = std::conditional_t<
      std::is_same_v<To, U64>, U64,
      std::conditional_t<std::is_same_v<Lane<To>, int32_t>, I32, I64>>;
  // Processors turn a NaN into 0 or the lowest I32, whose low bits are the
  // same.
  const auto number =
      kIsNarrow<To> && !kIsWide<T> ? x : Select(Eq(x, x), x, Splat<T>(0));
  if constexpr (kIsWide<Saturated> && !kIsWide<T>) {
    return IntegerToInteger<To>(Convert<Saturated>(Convert<F64>(number)));
  } else {
    return IntegerToInteger<To>(Convert<Saturated>(number));
  }
}

using HalfBitsTag = hn::Rebind<uint16_t, Tag<F32>>;
using HalfTag = hn::Rebind<hwy::float16_t, Tag<F32>>;

template <int N>
HWY_INLINE Pack<F32, N> HalfToFloat(const Pack<F16, N>& x) {
  const auto value = Map<F32>(
      [](Register<F16> v) FERRITE_LAMBDA {
        const auto bits = hn::DemoteTo(HalfBitsTag(), v);
        return hn::PromoteTo(Tag<F32>(), hn::BitCast(HalfTag(), bits));
      },
      x);
  if constexpr (HWY_TARGET <= HWY_AVX2) return value;
  // Highway's emulation takes infinity and NaN for large numbers.
  return Select(Lt(Abs(value), Splat<F32>(0x1p16)), value,
                Or(value, Splat<F32>(kHighest<F32>)));
}

template <int N>
HWY_INLINE Pack<F32, N> HalfToFloat(const Pack<BF16, N>& x) {
  return Bitcast<F32>(ShiftLeftBy<16>(x));
}

template <class To, int N>
HWY_INLINE Pack<To, N> FloatToHalf(const Pack<F32, N>& x) {
  if constexpr (std::is_same_v<To, F16>) {
    return Map<F16>(
        [](Register<F32> v) FERRITE_LAMBDA {
          const auto half = hn::DemoteTo(HalfTag(), v);
          return hn::PromoteTo(Tag<F16>(), hn::BitCast(HalfBitsTag(), half));
        },
        x);
  } else {
    // Adding just under a half, or a half if the last kept bit is odd, rounds
    // to even. It could carry a NaN into the sign bit.
    const auto bits = Bitcast<U32>(x);
    const auto odd = And(ShiftRightBy<16>(bits), Splat<U32>(1));
    const auto rounded = ShiftRightBy<16>(bits + Splat<U32>(0x7fff) + odd);
    return Bitcast<To>(Select(Eq(x, x), rounded, Splat<U32>(0x7fc0)));
  }
}

// The bits of the f32 that is two to the `power`.
constexpr int32_t PowerOfTwoBits(int power) { return (power + 127) << 23; }

template <class T, int N>
HWY_INLINE Pack<F32, N> Float8ToFloat(const Pack<T, N>& x) {
  const auto bits = Bitcast<I32>(x);
  const auto magnitude = And(bits, Splat<I32>(0x7f));
  const auto normal = ShiftLeftBy<23 - T::kFraction>(magnitude) +
                      Splat<I32>(PowerOfTwoBits(-T::kBias));
  const auto step = Constant<F32>(PowerOfTwoBits(1 - T::kBias - T::kFraction));
  const auto number =
      Select(Lt(magnitude, Splat<I32>(1 << T::kFraction)),
             Bitcast<I32>(Convert<F32>(magnitude) * step), normal);
  const auto with_sign = Or(number, ShiftLeftBy<24>(Xor(bits, magnitude)));
  // A full exponent leaves an infinity, or with any fraction a NaN.
  const auto is_special =
      T::kHasOneZero
          ? Eq(bits, Splat<I32>(0x80))
          : Le(Splat<I32>(T::kFraction == 2 ? 0x7c : 0x7f), magnitude);
  const auto special = Splat<I32>(T::kHasOneZero ? 0x7fc00000 : 0x7f800000);
  return Bitcast<F32>(Select(is_special, Or(with_sign, special), with_sign));
}

template <class To, int N>
HWY_INLINE Pack<To, N> FloatToFloat8(const Pack<F32, N>& x) {
  constexpr int kDropped = 23 - To::kFraction;
  const auto bits = Bitcast<I32>(Abs(x));
  const auto odd = And(ShiftRightBy<kDropped>(bits), Splat<I32>(1));
  const auto normal = ShiftRightBy<kDropped>(
      bits + odd +
      Splat<I32>((1 << (kDropped - 1)) - 1 - PowerOfTwoBits(-To::kBias)));
  // Beside this, an f32 has the spacing of the subnormal numbers.
  const auto shift = Constant<F32>(PowerOfTwoBits(kDropped + 1 - To::kBias));
  const auto subnormal = Bitcast<I32>(Abs(x) + shift) - Bitcast<I32>(shift);
  const auto magnitude =
      Select(Lt(bits, Splat<I32>(PowerOfTwoBits(1 - To::kBias))), subnormal,
             Minimum(normal, Splat<I32>(To::kLimit)));
  const auto sign = And(ShiftRightBy<24>(Bitcast<I32>(x)), Splat<I32>(0x80));
  if constexpr (To::kHasOneZero) {
    return Bitcast<To>(
        Select(Eq(magnitude, Splat<I32>(0)), magnitude, Or(magnitude, sign)));
  } else {
    return Bitcast<To>(Or(Select(Eq(x, x), magnitude, Splat<I32>(0x7f)), sign));
  }
}

}  // namespace internal

template <class To, class T, int N>
HWY_INLINE Pack<To, N> Cast(const Pack<T, N>& x) {
  if constexpr (std::is_same_v<To, T>) {
    return x;
  } else if constexpr (kIsHalf<T>) {
    return Cast<To>(internal::HalfToFloat(x));
  } else if constexpr (kIsFloat8<T>) {
    return Cast<To>(internal::Float8ToFloat(x));
  } else if constexpr (kIsFloat8<To>) {
    return internal::FloatToFloat8<To>(Cast<F32>(x));
  } else if constexpr (kIsHalf<To>) {
    return internal::FloatToHalf<To>(Cast<F32>(x));
  } else if constexpr (kIsBool<To>) {
    return Ne(x, Splat<T>(0));
  } else if constexpr (kIsBool<T>) {
    return Select(x, Splat<To>(1), Splat<To>(0));
  } else if constexpr (kIsFloat<To>) {
    return internal::Convert<To>(x);
  } else if constexpr (kIsFloat<T>) {
    return internal::FloatToInteger<To>(x);
  } else {
    return internal::IntegerToInteger<To>(x);
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_CAST_INL_H_
