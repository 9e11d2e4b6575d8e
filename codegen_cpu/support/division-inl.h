// Integer quotients, and remainders. ir/ops.h defines them. Nothing here traps.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_DIVISION_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_DIVISION_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_DIVISION_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_DIVISION_INL_H_
#endif

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/libm.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

template <class T>
HWY_NOINLINE Pack<T, 1> TruncDivOfPart(Pack<T, 1> x, Pack<T, 1> y) {
  // Highway leaves a zero divisor and an overflow undefined.
  const auto negates = kIsSigned<T> ? Eq(y, Splat<T>(-1)) : Splat<Bool>(false);
  const auto safe = Select(Or(negates, Eq(y, Splat<T>(0))), Splat<T>(1), y);
  return Select(negates, Neg(x), x / safe);
}

template <class T>
HWY_NOINLINE Pack<T, 1> FloatFmodOfPart(Pack<T, 1> x, Pack<T, 1> y) {
  const auto dividend = Abs(x);
  const auto divisor = Abs(y);
  const auto quotient = Trunc(dividend / divisor);
  const auto integers = Splat<T>(1 / Limits<T>::epsilon());
  if (HWY_UNLIKELY(!All(And(Lt(quotient, integers), IsFinite(y))))) {
    return MapLanes(Libm<Lane<T>>::Fmod, x, y);
  }
  // The quotient is right or, if the division rounded up, one too large. The
  // remainder is exact either way.
  const auto rest = Fma(Neg(quotient), divisor, dividend);
  return Copysign(Select(Lt(rest, Splat<T>(0)), rest + divisor, rest), x);
}

// True where rounding a quotient down differs from truncating it.
template <class T, int N, int M>
HWY_INLINE auto HasOppositeSign(const Pack<T, N>& remainder,
                                const Pack<T, M>& divisor) {
  const auto zero = Splat<T>(0);
  return And(Ne(remainder, zero), Lt(Xor(remainder, divisor), zero));
}

}  // namespace internal

template <class T, int N, int M>
HWY_INLINE auto TruncDiv(const Pack<T, N>& x, const Pack<T, M>& y) {
  return CallByParts(internal::TruncDivOfPart<T>, x, y);
}

template <class T, int N, int M>
HWY_INLINE auto Fmod(const Pack<T, N>& x, const Pack<T, M>& y) {
  if constexpr (kIsFloat<T>) {
    return CallByParts(internal::FloatFmodOfPart<T>, x, y);
  } else {
    return x - TruncDiv(x, y) * y;
  }
}

template <class T, int N, int M>
HWY_INLINE auto FloorDiv(const Pack<T, N>& x, const Pack<T, M>& y) {
  const auto quotient = TruncDiv(x, y);
  return Select(internal::HasOppositeSign(x - quotient * y, y),
                quotient - Splat<T>(1), quotient);
}

template <class T, int N, int M>
HWY_INLINE auto Mod(const Pack<T, N>& x, const Pack<T, M>& y) {
  const auto rest = Fmod(x, y);
  return Select(internal::HasOppositeSign(rest, y), rest + y, rest);
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_DIVISION_INL_H_
