// The exponential function and its relatives, on F32 and F64.
//
// All of them split the argument into an integer n and a small rest, evaluate
// a polynomial on the rest, and multiply by 2^n. Their error bounds are
// in docs/cpu.md.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_EXP_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_EXP_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_EXP_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_EXP_INL_H_
#endif

#include <cstddef>
#include <numbers>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/polynomials.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

template <class T>
using Coefficients = Polynomials<Lane<T>>;

// `scale` times the polynomial with coefficients `c`, from number kFirst on.
template <size_t kFirst = 0, class T, int N, size_t kTerms>
HWY_INLINE Pack<T, N> Horner(const Pack<T, N>& x, const Lane<T> (&c)[kTerms],
                             Lane<T> scale = 1) {
  const auto constant = Splat<T>(c[kFirst] * scale);
  if constexpr (kFirst + 1 == kTerms) {
    return Broadcast<N>(constant);
  } else {
    return MulAdd(Horner<kFirst + 1>(x, c, scale), x, constant);
  }
}

// Adding this to a float rounds it to an integer, which then is in the low
// bits of the sum.
template <class T>
inline constexpr Lane<T> kRounder = 1.5 / Limits<T>::epsilon();

// log(2) in two pieces. The first is short, so its multiples are exact.
template <class T>
inline constexpr Lane<T> kLn2High = kIsWide<T> ? 0x1.62e42feep-1 : 0x1.63p-1;
template <class T>
inline constexpr Lane<T> kLn2Low =
    kIsWide<T> ? 0x1.a39ef35793c76p-33 : -0x1.bd0106p-13;

// An integer n, in two forms.
template <class T, int N>
struct Exponent {
  // The integer nearest to x * y.
  template <int M>
  static HWY_INLINE Exponent Nearest(const Pack<T, N>& x, const Pack<T, M>& y,
                                     int bias) {
    const auto rounder = Splat<T>(kRounder<T> + bias);
    const auto sum = MulAdd(x, y, rounder);
    return {sum - rounder, Bitcast<Bits<T>>(sum)};
  }

  Pack<T, N> value;
  Pack<Bits<T>, N> biased;  // the low bits are n + bias
};

// The float whose exponent field is the low bits of `biased`.
template <class T, int N>
HWY_INLINE Pack<T, N> PowerOfTwo(const Pack<Bits<T>, N>& biased) {
  return Bitcast<T>(ShiftLeftBy<kFractionBits<T>>(biased));
}

// 2^x is zero or infinite long before x reaches this magnitude.
template <class T>
inline constexpr int kExponentLimit = 2 * kExponentBias<T> - 8;

// x * 2^n, for n within the limit and biased by 2 * kExponentBias. 2^n itself
// may be no float, so it is applied in two halves.
template <class T, int N>
HWY_INLINE Pack<T, N> Scale(const Pack<T, N>& x, const Exponent<T, N>& n) {
  if constexpr (HWY_TARGET <= HWY_AVX3) {
    return Map<T>([](auto a, auto b)
                      FERRITE_LAMBDA { return hn::MulByFloorPow2(a, b); },
                  x, n.value);
  } else {
    const auto half = ShiftRightBy<1>(n.biased);
    return x * PowerOfTwo<T>(half) * PowerOfTwo<T>(n.biased - half);
  }
}

// x = n log(2) + rest.
template <class T, int N>
struct ReducedArgument {
  HWY_INLINE ReducedArgument(const Pack<T, N>& x, int bias)
      : n(Exponent<T, N>::Nearest(x, Splat<T>(std::numbers::log2e), bias)),
        rest(MulAdd(n.value, Splat<T>(-kLn2Low<T>),
                    MulAdd(n.value, Splat<T>(-kLn2High<T>), x))) {}

  Exponent<T, N> n;
  Pack<T, N> rest;
};

// scale * exp(r), for a reduced argument.
template <class T, int N>
HWY_INLINE Pack<T, N> ExpOfRest(const Pack<T, N>& r, Lane<T> scale = 1) {
  const auto one = Splat<T>(scale);
  return MulAdd(MulAdd(Horner(r, Coefficients<T>::kExp, scale), r, one), r,
                one);
}

// x, reduced for Scale.
template <class T, int N>
HWY_INLINE ReducedArgument<T, N> ReduceAnyArgument(const Pack<T, N>& x) {
  constexpr Lane<T> kLimit = kExponentLimit<T> * std::numbers::ln2;
  return {AtMost(AtLeast(x, -kLimit), kLimit), 2 * kExponentBias<T>};
}

// (exp(x) - 1) / 2^kHalvings, where 2^(n - kHalvings) is a normal float.
template <int kHalvings, class T, int N>
HWY_INLINE Pack<T, N> BoundedExpm1(const Pack<T, N>& x) {
  const auto [n, r] = ReducedArgument<T, N>(x, kExponentBias<T> - kHalvings);
  const auto small = MulAdd(Horner(r, Coefficients<T>::kExp), r * r, r);
  const auto power = PowerOfTwo<T>(n.biased);
  return MulAdd(power, small, power - Splat<T>(1.0 / (1 << kHalvings)));
}

// exp(-x) vanishes beside 1 from here on.
inline constexpr int kSaturation = 40;

template <class T, int N>
HWY_INLINE Pack<T, N> ExpOfAny(const Pack<T, N>& x) {
  const auto [n, rest] = ReduceAnyArgument(x);
  return Scale(ExpOfRest(rest), n);
}

template <class T>
HWY_NOINLINE Pack<T, 1> ExpOfPart(Pack<T, 1> x) {
  return ExpOfAny(x);
}

// The largest argument of BoundedExp.
template <class T>
inline constexpr Lane<T> kExpBound =
    (kExponentBias<T> - 65) * std::numbers::ln2;

// May overlook a NaN. Positive floats are in the order of their bits, and a
// maximum of integers is cheaper than one that has to mind NaN.
template <class T, int N>
HWY_INLINE bool AnyAbove(const Pack<T, N>& x, Lane<T> positive) {
  if constexpr (kIsWide<T>) {
    return Any(Lt(Splat<T>(positive), x));
  } else {
    return Any(Lt(Bitcast<I32>(Splat<T>(positive)),
                  FoldParts(Bitcast<I32>(x), Maximum<I32, 1, 1>)));
  }
}

}  // namespace internal

// The same bits as Exp(x), sooner, for x up to 42. Here 2^(n + 65) is a normal
// float wherever the result is not zero, and the polynomial takes the 2^-65.
template <class T, int N>
HWY_INLINE Pack<T, N> BoundedExp(const Pack<T, N>& x) {
  constexpr int kBias = kExponentBias<T> + 65;  // even, so ties round alike
  const auto [n, rest] = internal::ReducedArgument<T, N>(
      AtLeast(x, (1 - kBias) * std::numbers::ln2), kBias);
  return internal::ExpOfRest(rest, 0x1p-65) * internal::PowerOfTwo<T>(n.biased);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Exp(const Pack<T, N>& x) {
  if constexpr (HWY_TARGET <= HWY_AVX3) return internal::ExpOfAny(x);
  if (HWY_UNLIKELY(internal::AnyAbove(x, internal::kExpBound<T>))) {
    return CallByParts(internal::ExpOfPart<T>, x);
  }
  return BoundedExp(x);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Exp2(const Pack<T, N>& x) {
  constexpr int kLimit = internal::kExponentLimit<T>;
  const auto one = Splat<T>(1);
  const auto bounded = AtMost(AtLeast(x, -kLimit), kLimit);
  const auto n =
      internal::Exponent<T, N>::Nearest(bounded, one, 2 * kExponentBias<T>);
  const auto r = bounded - n.value;
  const auto slope = internal::Horner(r, internal::Coefficients<T>::kExp2);
  return internal::Scale(MulAdd(slope, r, one), n);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Expm1(const Pack<T, N>& x) {
  constexpr Lane<T> kOverflow = (kExponentBias<T> + 1.25) * std::numbers::ln2;
  const auto half = internal::BoundedExpm1<1>(
      AtMost(AtLeast(x, -internal::kSaturation), kOverflow));
  // Halving would lose a denormal's last bit, and the sum a zero's sign.
  const auto tiny = Lt(Abs(x), Splat<T>(Limits<T>::epsilon() / 4));
  return Select(tiny, x, half + half);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Tanh(const Pack<T, N>& x) {
  const auto e =
      internal::BoundedExpm1<0>(AtMost(Abs(x + x), internal::kSaturation));
  return Copysign(e / (e + Splat<T>(2)), x);
}

// Only the exponential of a negative number is taken, so none overflows.
template <class T, int N>
HWY_INLINE Pack<T, N> Sigmoid(const Pack<T, N>& x) {
  const auto one = Splat<T>(1);
  const auto e = BoundedExp(Or(x, Splat<T>(-0.0)));
  return Select(Lt(x, Splat<T>(0)), e, one) / (one + e);
}

// 1 - 2^(a P(a)) for a = |x|. Near zero, n is 0 and nothing cancels; far out,
// the exponential damps the error of the polynomial.
template <class T, int N>
HWY_INLINE Pack<T, N> Erf(const Pack<T, N>& x) {
  using Table = internal::Coefficients<T>;
  const auto a = AtMost(Abs(x), kIsWide<T> ? 6 : 4);
  const auto p = internal::Horner(a, Table::kErf);
  const auto n = internal::Exponent<T, N>::Nearest(a, p, kExponentBias<T>);
  const auto r = MulSub(a, p, n.value);
  const auto power = internal::PowerOfTwo<T>(n.biased);
  const auto slope = internal::Horner(r, Table::kExp2);
  return Copysign(MulAdd(power * r, slope, power - Splat<T>(1)), x);
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_EXP_INL_H_
