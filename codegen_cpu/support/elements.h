// The element types, as kernels name them.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_ELEMENTS_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_ELEMENTS_H_

#include <cstdint>
#include <limits>
#include <type_traits>

namespace ferrite::cpu {

// Types narrower than 32 bits ride in 32-bit lanes, so that values of all types
// line up. A lane then holds the integer's value, or the float's bits.
template <class InMemory, class InRegister = InMemory>
struct Element {
  using Stored = InMemory;
  using Lane = InRegister;
};

struct Bool : Element<uint8_t, int32_t> {};
struct I8 : Element<int8_t, int32_t> {};
struct I16 : Element<int16_t, int32_t> {};
struct I32 : Element<int32_t> {};
struct I64 : Element<int64_t> {};
struct U8 : Element<uint8_t, int32_t> {};
struct U16 : Element<uint16_t, int32_t> {};
struct U32 : Element<uint32_t> {};
struct U64 : Element<uint64_t> {};
struct F16 : Element<uint16_t, int32_t> {};
struct BF16 : Element<uint16_t, int32_t> {};
struct F32 : Element<float> {};
struct F64 : Element<double> {};

// What is too large becomes kLimit: the largest number, infinity or NaN.
template <int kFractionBits, int kExponentBias, int kLimitBits>
struct Float8 : Element<uint8_t, int32_t> {
  static constexpr int kFraction = kFractionBits;
  static constexpr int kBias = kExponentBias;
  static constexpr int kLimit = kLimitBits;
  // The bits of a negative zero are then the only NaN.
  static constexpr bool kHasOneZero = kLimit == 0x80;
};
struct F8E4M3FN : Float8<3, 7, 0x7e> {};
struct F8E5M2 : Float8<2, 15, 0x7c> {};
struct F8E4M3FNUZ : Float8<3, 8, 0x80> {};
struct F8E5M2FNUZ : Float8<2, 16, 0x80> {};

template <class T>
using Stored = typename T::Stored;
template <class T>
using Lane = typename T::Lane;
template <class T>
using Limits = std::numeric_limits<Stored<T>>;

template <class T>
inline constexpr bool kIsBool = std::is_same_v<T, Bool>;
template <class T>
inline constexpr bool kIsHalf =
    std::is_same_v<T, F16> || std::is_same_v<T, BF16>;
template <class T>
inline constexpr bool kIsFloat8 = requires { T::kHasOneZero; };
// F32 or F64: the floats that have arithmetic.
template <class T>
inline constexpr bool kIsFloat = std::is_floating_point_v<Lane<T>>;
template <class T>
inline constexpr bool kIsSigned = std::is_signed_v<Stored<T>>;
template <class T>
inline constexpr bool kIsNarrow = sizeof(Stored<T>) < 4;
template <class T>
inline constexpr bool kIsWide = sizeof(Stored<T>) == 8;

// The unsigned type that fills the same lane.
template <class T>
using Bits = std::conditional_t<kIsWide<T>, U64, U32>;

// The layout of a float.
template <class T>
inline constexpr int kFractionBits = Limits<T>::digits - 1;
template <class T>
inline constexpr int kExponentBias = Limits<T>::max_exponent - 1;

// The extreme values, which for floats are infinite.
template <class T>
inline constexpr Lane<T> kHighest =
    kIsFloat<T> ? Limits<T>::infinity() : Limits<T>::max();
template <class T>
inline constexpr Lane<T> kLowest =
    kIsFloat<T> ? -Limits<T>::infinity() : Limits<T>::min();

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_ELEMENTS_H_
