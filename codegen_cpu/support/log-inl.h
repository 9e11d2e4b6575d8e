// Logarithms and powers, on F32 and F64.
//
// With x = 2^e (1 + f) and s = f / (2 + f), log(x) = e log(2) + 2 atanh(s).
// Their error bounds are in docs/cpu.md.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_LOG_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_LOG_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_LOG_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_LOG_INL_H_
#endif

#include <numbers>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/double_word-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/exp-inl.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// x = 2^exponent (1 + fraction), where 1 + fraction is within sqrt(2) of 1.
template <class T, int N>
struct Factored {
  Pack<T, N> exponent, fraction;
};

// For a positive, finite x.
template <class T, int N>
HWY_INLINE Factored<T, N> Factor(const Pack<T, N>& x) {
  constexpr int kShift = kFractionBits<T>;
  const auto denormal = Lt(x, Splat<T>(Limits<T>::min()));
  const auto normal = Select(denormal, x * Splat<T>(0x1p64), x);
  const auto one = Bitcast<Bits<T>>(Splat<T>(1));
  const auto least = Bitcast<Bits<T>>(Splat<T>(std::numbers::sqrt2 / 2));
  const auto bits = Bitcast<Bits<T>>(normal);
  const auto field = ShiftRightBy<kShift>(bits + (one - least));
  const auto rounder = Bitcast<Bits<T>>(Splat<T>(kRounder<T>));
  constexpr Lane<T> kOffset = kRounder<T> + kExponentBias<T>;
  return {Bitcast<T>(field + rounder) -
              Select(denormal, Splat<T>(kOffset + 64), Splat<T>(kOffset)),
          Bitcast<T>(bits - ShiftLeftBy<kShift>(field) + one) - Splat<T>(1)};
}

// log(1 + f) - f. As 2 s = f - s f, the rounding of s affects only this part.
template <class T, int N>
HWY_INLINE Pack<T, N> LogCorrection(const Pack<T, N>& f) {
  const auto s = f / (Splat<T>(2) + f);
  const auto z = s * s;
  return s * MulSub(z, Horner(z, Coefficients<T>::kLog), f);
}

// log(x) + small, for a positive, finite x.
template <class T, int N, int M>
HWY_INLINE Pack<T, N> LogPlus(const Pack<T, N>& x, const Pack<T, M>& small) {
  const auto [e, f] = Factor(x);
  const auto rest = LogCorrection(f) + MulAdd(e, Splat<T>(kLn2Low<T>), small);
  return MulAdd(e, Splat<T>(kLn2High<T>), f + rest);
}

// `log` where x is positive and finite; elsewhere, what any logarithm gives.
template <class T, int N>
HWY_INLINE Pack<T, N> WithSpecialLogs(const Pack<T, N>& log,
                                      const Pack<T, N>& x) {
  const auto zero = Splat<T>(0);
  return Select(Lt(zero, x), Select(Lt(x, Splat<T>(kHighest<T>)), log, x),
                Select(Eq(x, zero), Splat<T>(kLowest<T>),
                       Splat<T>(Limits<T>::quiet_NaN())));
}

// A power multiplies the error of the logarithm by up to several hundred.
template <class T>
HWY_INLINE DoubleWord<T, 1> PreciseLog(const Pack<T, 1>& x) {
  using Double = DoubleWord<T, 1>;
  const auto zero = Splat<T>(0);
  const auto [e, f] = Factor(x);
  const Double divisor = Double{Splat<T>(2), zero} + f;
  const auto quotient = f / divisor.high;
  const auto rest =
      Fma(Neg(quotient), divisor.high, f) - quotient * divisor.low;
  const Double s = {quotient, rest / divisor.high};
  const Double z = s * s;
  const Double two_thirds = {Splat<T>(2.0 / 3),
                             Splat<T>(kIsWide<T> ? 0x1p-53 / 3 : -0x1p-24 / 3)};
  const auto tail = z.high * Horner(z.high, Coefficients<T>::kPreciseLog);
  const Double whole =
      Double{e * Splat<T>(kLn2High<T>), zero} + e * Splat<T>(kLn2Low<T>);
  return whole + s * (z * (two_thirds + tail) + Splat<T>(2));
}

// |x|^y, except where that is 0^0, inf^0 or a power of 1.
template <class T>
HWY_INLINE Pack<T, 1> PowOfMagnitude(const Pack<T, 1>& x, const Pack<T, 1>& y) {
  const auto zero = Splat<T>(0);
  const auto precise = PreciseLog(Abs(x));
  const auto log =
      DoubleWord<T, 1>{WithSpecialLogs(precise.high, Abs(x)), precise.low} *
      DoubleWord<T, 1>{y, zero};
  const auto moderate = Lt(Abs(log.high), Splat<T>(kExponentLimit<T>));
  const auto [n, rest] = ReduceAnyArgument(log.high);
  return Scale(ExpOfRest(rest + Select(moderate, log.low, zero)), n);
}

template <class T>
HWY_NOINLINE Pack<T, 1> PowOfPart(Pack<T, 1> x, Pack<T, 1> y) {
  const auto zero = Splat<T>(0);
  const auto one = Splat<T>(1);
  const auto is_one =
      Or(Or(Eq(y, zero), Eq(x, one)), And(Eq(x, Neg(one)), Eq(y, y)));
  const auto magnitude = Select(is_one, one, PowOfMagnitude(x, y));
  const auto half = y * Splat<T>(0.5);
  const auto integer = Eq(Trunc(y), y);
  const auto odd = And(integer, Ne(Trunc(half), half));
  const auto undefined = And(And(Lt(x, zero), IsFinite(x)), Not(integer));
  return Select(undefined, Splat<T>(Limits<T>::quiet_NaN()),
                Select(odd, Copysign(magnitude, x), magnitude));
}

}  // namespace internal

template <class T, int N>
HWY_INLINE Pack<T, N> Log(const Pack<T, N>& x) {
  return internal::WithSpecialLogs(internal::LogPlus(x, Splat<T>(0)), x);
}

// Exact on powers of two.
template <class T, int N>
HWY_INLINE Pack<T, N> Log2(const Pack<T, N>& x) {
  const auto [e, f] = internal::Factor(x);
  const auto log = f + internal::LogCorrection(f);
  return internal::WithSpecialLogs(
      MulAdd(log, Splat<T>(std::numbers::log2e), e), x);
}

// What rounding drops from u = 1 + x comes back by the derivative, 1 / u.
template <class T, int N>
HWY_INLINE Pack<T, N> Log1p(const Pack<T, N>& x) {
  const auto one = Splat<T>(1);
  const auto u = one + x;
  const auto log = internal::LogPlus(u, (x - (u - one)) / u);
  return Select(Eq(u, one), x, internal::WithSpecialLogs(log, u));
}

template <class T, int N, int M>
HWY_INLINE auto Pow(const Pack<T, N>& x, const Pack<T, M>& y) {
  return CallByParts(internal::PowOfPart<T>, x, y);
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_LOG_INL_H_
