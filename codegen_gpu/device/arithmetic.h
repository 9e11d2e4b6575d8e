// The exact pointwise operations on packs, as ir/ops.h defines them.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_ARITHMETIC_H_
#define FERRITE_CODEGEN_GPU_DEVICE_ARITHMETIC_H_

#include "ferrite/codegen_gpu/device/float8.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

// Defines `Name` on packs as `scalar::Name` in each lane.
#define FERRITE_LANEWISE(Name)                                                \
  template <typename... Packs>                                                \
  FERRITE_INLINE auto Name(const Packs&... packs) {                           \
    return Map([](auto... lane) { return scalar::Name(lane...); }, packs...); \
  }

// Defines `Name` on packs as an expression in the lanes `a` and `b`, converted
// to their type.
#define FERRITE_UNARY(Name, expression)                            \
  template <typename T, int N>                                     \
  FERRITE_INLINE auto Name(const Pack<T, N>& x) {                  \
    return Map([](T a) { return static_cast<T>(expression); }, x); \
  }
#define FERRITE_BINARY(Name, Result, expression)                            \
  template <typename T, int N, int M>                                       \
  FERRITE_INLINE auto Name(const Pack<T, N>& x, const Pack<T, M>& y) {      \
    return Map([](T a, T b) { return static_cast<Result>(expression); }, x, \
               y);                                                          \
  }

namespace ferrite::device {

// The vocabulary of index expressions, whose arguments may be int literals.
template <typename A, typename B>
FERRITE_INLINE auto IndexMin(A a, B b) {
  return Isolate(Smaller(a, b));
}
template <typename A, typename B>
FERRITE_INLINE auto IndexMax(A a, B b) {
  return Isolate(Larger(a, b));
}
template <typename A, typename B>
FERRITE_INLINE auto IndexFloorDiv(A a, B b) {
  return a / b - (a % b < 0 ? 1 : 0);
}
template <typename A, typename B>
FERRITE_INLINE auto IndexMod(A a, B b) {
  return a % b + (a % b < 0 ? b : 0);
}

// A positive size and its reciprocal, so that a division in 32 bits takes two
// multiplications. The dividend must not be negative.
template <typename Index>
class Divisor {
 public:
  FERRITE_INLINE explicit Divisor(Index value)
      : value_(value),
        reciprocal_(kIsWide ? 0 : ~U32{0} / static_cast<U32>(value)) {}

  FERRITE_INLINE friend Index operator/(Index dividend, const Divisor& by) {
    if constexpr (kIsWide) return dividend / by.value_;
    const U32 number = dividend, value = by.value_;
    // It is right, or 1 too low.
    const U32 estimate = U64{number} * by.reciprocal_ >> 32;
    return estimate + (number - estimate * value >= value ? 1 : 0);
  }
  FERRITE_INLINE friend Index operator%(Index dividend, const Divisor& by) {
    return dividend - dividend / by * by.value_;
  }

 private:
  static constexpr bool kIsWide = sizeof(Index) > sizeof(U32);

  Index value_;
  U32 reciprocal_;
};

namespace scalar {

// `x` in a type whose arithmetic wraps around, if it is an integer.
template <typename T>
FERRITE_INLINE auto Wrapping(T x) {
  if constexpr (Float<T>) {
    return x;
  } else {
    return static_cast<Unsigned<Larger(sizeof(T), 4U)>>(x);
  }
}

template <typename T>
FERRITE_INLINE bool IsNegative(T x) {
  if constexpr (Signed<T>) return x < 0;
  return false;
}

template <typename T>
FERRITE_INLINE T Abs(T x) {
  if constexpr (Float<T>) {
    return fabs(x);
  } else {
    return IsNegative(x) ? static_cast<T>(-Wrapping(x)) : x;
  }
}

template <typename T>
FERRITE_INLINE T TruncDiv(T a, T b) {
  if (b == 0) return 0;
  if (Signed<T> && b == static_cast<T>(-1)) return -Wrapping(a);
  return a / b;
}

template <typename T>
FERRITE_INLINE T Fmod(T a, T b) {
  if constexpr (Float<T>) {
    return fmod(a, b);
  } else {
    return Wrapping(a) - Wrapping(TruncDiv(a, b)) * Wrapping(b);
  }
}

// True if the quotient is negative and not whole.
template <typename T>
FERRITE_INLINE bool TruncationRoundsUp(T a, T b) {
  return Fmod(a, b) != 0 && IsNegative(a) != IsNegative(b);
}

template <typename T>
FERRITE_INLINE T FloorDiv(T a, T b) {
  return TruncDiv(a, b) - (TruncationRoundsUp(a, b) ? 1 : 0);
}

template <typename T>
FERRITE_INLINE T Mod(T a, T b) {
  return Fmod(a, b) + (TruncationRoundsUp(a, b) ? b : 0);
}

// Both give the same bits whichever way round the operands are, NaNs apart.
template <typename T>
FERRITE_INLINE T Maximum(T a, T b) {
  if constexpr (kSame<T, F32>) {
    return MaxOrNan(a, b);
  } else if constexpr (kSame<T, F64>) {
    return isnan(a) || isnan(b) ? a + b : fmax(a, b);
  } else {
    return a < b ? b : a;
  }
}
template <typename T>
FERRITE_INLINE T Minimum(T a, T b) {
  if constexpr (kSame<T, F32>) {
    return MinOrNan(a, b);
  } else if constexpr (kSame<T, F64>) {
    return isnan(a) || isnan(b) ? a + b : fmin(a, b);
  } else {
    return a < b ? a : b;
  }
}

template <typename T>
FERRITE_INLINE T Not(T x) {
  if constexpr (kSame<T, Bool>) {
    return !x;
  } else {
    return ~x;
  }
}

template <typename T>
FERRITE_INLINE bool ShiftsAllOut(T count) {
  return ToBits(count) >= 8 * sizeof(T);
}
template <typename T>
FERRITE_INLINE T ShiftLeft(T x, T count) {
  return ShiftsAllOut(count) ? 0 : Wrapping(x) << count;
}
template <typename T>
FERRITE_INLINE T ShiftRight(T x, T count) {
  if (ShiftsAllOut(count)) return IsNegative(x) ? -1 : 0;
  return x >> count;
}

template <Float T>
FERRITE_INLINE T Fma(T a, T b, T c) {
  return fma(a, b, c);
}

template <typename T>
FERRITE_INLINE T Select(bool condition, T a, T b) {
  return condition ? a : b;
}

FERRITE_INLINE U64 Philox(U64 key, U64 counter) {
  U32 k0 = key, k1 = key >> 32;
  U32 c0 = counter, c1 = counter >> 32, c2 = 0, c3 = 0;
  FERRITE_UNROLL
  for (int round = 0; round < 10; ++round) {
    const U64 first = U64{0xd2511f53} * c0, second = U64{0xcd9e8d57} * c2;
    c0 = static_cast<U32>(second >> 32) ^ c1 ^ k0;
    c2 = static_cast<U32>(first >> 32) ^ c3 ^ k1;
    c1 = second;
    c3 = first;
    k0 += 0x9e3779b9;
    k1 += 0xbb67ae85;
  }
  return U64{c1} << 32 | c0;
}

// To any type but a Half or a Quarter.
template <typename To, typename From>
FERRITE_INLINE To Cast(From x) {
  if constexpr (kSame<From, F16>) {
    return Cast<To>(WidenF16(x.bits));
  } else if constexpr (Quarter<From>) {
    return Cast<To>(WidenFloat8(x));
  } else if constexpr (kSame<From, BF16>) {
    return Cast<To>(FromBits<F32>(static_cast<U32>(x.bits) << 16));
  } else if constexpr (!Float<From> || Float<To> || kSame<To, Bool>) {
    return static_cast<To>(x);
  } else if constexpr (kSame<To, U64>) {
    return isnan(x) ? 0 : Saturate<U64>(x);
  } else if constexpr (kSame<To, I64> || kSame<To, U32>) {
    return isnan(x) ? 0 : Saturate<I64>(x);
  } else {
    return isnan(x) ? 0 : Saturate<I32>(x);
  }
}

}  // namespace scalar

FERRITE_UNARY(Neg, -scalar::Wrapping(a))
FERRITE_UNARY(Floor, floor(a))
FERRITE_UNARY(Ceil, ceil(a))
FERRITE_UNARY(Trunc, trunc(a))
FERRITE_UNARY(Round, rint(a))
FERRITE_UNARY(Sqrt, sqrt(a))
FERRITE_BINARY(Add, T, scalar::Wrapping(a) + scalar::Wrapping(b))
FERRITE_BINARY(Sub, T, scalar::Wrapping(a) - scalar::Wrapping(b))
FERRITE_BINARY(Mul, T, scalar::Wrapping(a) * scalar::Wrapping(b))
FERRITE_BINARY(Copysign, T, copysign(a, b))
FERRITE_BINARY(And, T, (a & b))
FERRITE_BINARY(Or, T, a | b)
FERRITE_BINARY(Xor, T, a ^ b)
FERRITE_BINARY(Eq, Bool, a == b)
FERRITE_BINARY(Ne, Bool, a != b)
FERRITE_BINARY(Lt, Bool, a < b)
FERRITE_BINARY(Le, Bool, a <= b)
FERRITE_LANEWISE(Abs)
FERRITE_LANEWISE(Fma)
FERRITE_LANEWISE(FloorDiv)
FERRITE_LANEWISE(TruncDiv)
FERRITE_LANEWISE(Mod)
FERRITE_LANEWISE(Fmod)
FERRITE_LANEWISE(Maximum)
FERRITE_LANEWISE(Minimum)
FERRITE_LANEWISE(Not)
FERRITE_LANEWISE(ShiftLeft)
FERRITE_LANEWISE(ShiftRight)
FERRITE_LANEWISE(Select)
FERRITE_LANEWISE(Philox)

template <typename To, typename From, int N>
FERRITE_INLINE Pack<To, N> Cast(const Pack<From, N>& x) {
  if constexpr (Half<To>) {
    const Pack<F32, N> wide = Cast<F32>(x);
    Packed<To, N> narrow;
    FERRITE_UNROLL
    for (int lane = 0; lane < N; lane += 2) {
      narrow.words[lane / 2] = NarrowPair<To>(wide[lane], wide[lane + 1]);
    }
    return Unpack(narrow);
  } else if constexpr (Quarter<To>) {
    const Pack<F32, N> wide = Cast<F32>(x);
    Packed<To, N> narrow = {};
    FERRITE_UNROLL
    for (int lane = 0; lane < N; lane += 2) {
      narrow.words[lane / 4] |= NarrowPair<To>(wide[lane], wide[lane + 1])
                                << narrow.Shift(lane);
    }
    return Unpack(narrow);
  } else {
    return Map([](From a) { return scalar::Cast<To>(a); }, x);
  }
}

template <typename To, typename From, int N>
FERRITE_INLINE Pack<To, N> Bitcast(const Pack<From, N>& x) {
  return Map([](From a) { return FromBits<To>(ToBits(a)); }, x);
}

namespace scalar {

// Within these, no step of NewtonDivide underflows.
inline constexpr F32 kTiny = 0x1p-60F;
inline constexpr F32 kHuge = 0x1p60F;

// Orders numbers by magnitude, but with zero last.
FERRITE_INLINE U32 NonzeroMagnitude(F32 x) { return ToBits(x) * 2 - 1; }

// If `b` is neither tiny nor huge, and `a` is zero or not tiny, this is either
// correctly rounded or, after an overflow, NaN: the residual is exact, and the
// refined reciprocal is close enough to apply it.
FERRITE_INLINE F32 NewtonDivide(F32 a, F32 b) {
  const F32 estimate = QuickReciprocal(b);
  const F32 reciprocal = fma(estimate, fma(-b, estimate, 1.0F), estimate);
  const F32 quotient = a * reciprocal;
  // The correction would lose the sign of a zero.
  return copysign(fma(fma(-b, quotient, a), reciprocal, quotient), quotient);
}

}  // namespace scalar

// The built-in f32 division takes the same steps, but it branches in every
// lane, takes its slow path for a zero, and cannot share a reciprocal.
template <typename T, int N, int M>
FERRITE_INLINE auto Div(const Pack<T, N>& x, const Pack<T, M>& y) {
  if constexpr (kSame<T, F32> && N * M > 1) {
    const auto quick =
        Map([](F32 a, F32 b) { return scalar::NewtonDivide(a, b); }, x, y);
    bool exact = true;
    U32 least = ~0U;
    FERRITE_UNROLL
    for (int lane = 0; lane < quick.kLanes; ++lane) {
      const F32 divisor = fabs(y[lane]);
      exact &= divisor >= scalar::kTiny && divisor <= scalar::kHuge;
      exact &= !isnan(quick[lane]);
      least = Smaller(least, scalar::NonzeroMagnitude(x[lane]));
    }
    if (exact && least >= scalar::NonzeroMagnitude(scalar::kTiny)) return quick;
  }
  return Map([](T a, T b) { return a / b; }, x, y);
}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_ARITHMETIC_H_
