// The operations whose results are exact or rounded once. ir/ops.h defines
// them.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_ARITHMETIC_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_ARITHMETIC_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_ARITHMETIC_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_ARITHMETIC_INL_H_
#endif

#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/libm.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

template <class T, int N, int M>
HWY_INLINE auto Add(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Wrap(Map<T>(
      [](auto a, auto b) FERRITE_LAMBDA { return hn::Add(a, b); }, x, y));
}

template <class T, int N, int M>
HWY_INLINE auto Sub(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Wrap(Map<T>(
      [](auto a, auto b) FERRITE_LAMBDA { return hn::Sub(a, b); }, x, y));
}

template <class T, int N, int M>
HWY_INLINE auto Mul(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Wrap(Map<T>(
      [](auto a, auto b) FERRITE_LAMBDA { return hn::Mul(a, b); }, x, y));
}

template <class T, int N, int M>
HWY_INLINE auto Div(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Map<T>([](auto a, auto b) FERRITE_LAMBDA { return hn::Div(a, b); }, x,
                y);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Neg(const Pack<T, N>& x) {
  if constexpr (kIsFloat<T>) {
    return Xor(x, Splat<T>(-0.0));
  } else {
    return Sub(Splat<T>(0), x);
  }
}

// The same as operators, for formulas.
template <class T, int N, int M>
HWY_INLINE auto operator+(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Add(x, y);
}
template <class T, int N, int M>
HWY_INLINE auto operator-(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Sub(x, y);
}
template <class T, int N, int M>
HWY_INLINE auto operator*(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Mul(x, y);
}
template <class T, int N, int M>
HWY_INLINE auto operator/(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Div(x, y);
}

// x * y + z, rounded once if that is as fast as rounding twice.
template <class T, int N, int M, int K>
HWY_INLINE auto MulAdd(const Pack<T, N>& x, const Pack<T, M>& y,
                       const Pack<T, K>& z) {
  return Map<T>([](auto a, auto b, auto c)
                    FERRITE_LAMBDA { return hn::MulAdd(a, b, c); },
                x, y, z);
}

// x * y - z, likewise.
template <class T, int N, int M, int K>
HWY_INLINE auto MulSub(const Pack<T, N>& x, const Pack<T, M>& y,
                       const Pack<T, K>& z) {
  return Map<T>([](auto a, auto b, auto c)
                    FERRITE_LAMBDA { return hn::MulSub(a, b, c); },
                x, y, z);
}

// x * y + z, rounded once on every target.
template <class T, int N, int M, int K>
HWY_INLINE auto Fma(const Pack<T, N>& x, const Pack<T, M>& y,
                    const Pack<T, K>& z) {
  if constexpr (HWY_NATIVE_FMA) {
    return MulAdd(x, y, z);
  } else {
    return CallByParts(
        [](const auto&... part)
            FERRITE_LAMBDA { return MapLanes(Libm<Lane<T>>::Fma, part...); },
        x, y, z);
  }
}

template <class T, int N>
HWY_INLINE Pack<T, N> Abs(const Pack<T, N>& x) {
  if constexpr (kIsSigned<T>) {
    return Wrap(Map<T>([](auto v) FERRITE_LAMBDA { return hn::Abs(v); }, x));
  } else {
    return x;
  }
}

template <class T, int N, int M>
HWY_INLINE auto Copysign(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Map<T>(
      [](auto a, auto b) FERRITE_LAMBDA { return hn::CopySign(a, b); }, x, y);
}

template <class T, int N>
HWY_INLINE Pack<Bool, N> IsNan(const Pack<T, N>& x) {
  return Ne(x, x);
}

template <class T, int N>
HWY_INLINE Pack<Bool, N> IsFinite(const Pack<T, N>& x) {
  return Lt(Abs(x), Splat<T>(kHighest<T>));
}

namespace internal {

// `result`, or all ones, which is a NaN, where `a` or `b` is one.
template <class V>
HWY_INLINE V SpreadNan(V result, V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    const hn::DFromV<V> d;
    return hn::Or(result, hn::VecFromMask(d, hn::IsEitherNaN(a, b)));
  } else {
    return result;
  }
}

// Where Highway has to emulate rounding, it loses the sign of a zero.
template <class T, int N>
HWY_INLINE Pack<T, N> KeepSign(const Pack<T, N>& rounded, const Pack<T, N>& x) {
  return HWY_TARGET <= HWY_SSE4 ? rounded : Copysign(rounded, x);
}

}  // namespace internal

template <class T, int N, int M>
HWY_INLINE auto Maximum(const Pack<T, N>& x, const Pack<T, M>& y) {
  if constexpr (kIsBool<T>) {
    return Or(x, y);
  } else {
    return Map<T>(
        [](auto a, auto b)
            FERRITE_LAMBDA { return internal::SpreadNan(hn::Max(a, b), a, b); },
        x, y);
  }
}

template <class T, int N, int M>
HWY_INLINE auto Minimum(const Pack<T, N>& x, const Pack<T, M>& y) {
  if constexpr (kIsBool<T>) {
    return And(x, y);
  } else {
    return Map<T>(
        [](auto a, auto b)
            FERRITE_LAMBDA { return internal::SpreadNan(hn::Min(a, b), a, b); },
        x, y);
  }
}

// Maximum and Minimum, given that `bound` is no NaN. Then x86 needs one
// instruction, which gives its second operand for a NaN.
template <class T, int N>
HWY_INLINE Pack<T, N> AtLeast(const Pack<T, N>& x, const Pack<T, 1>& bound) {
  if constexpr (!HWY_ARCH_X86) return Maximum(x, bound);
  return Map<T>([](auto a, auto b) FERRITE_LAMBDA { return hn::Max(b, a); }, x,
                bound);
}

template <class T, int N>
HWY_INLINE Pack<T, N> AtMost(const Pack<T, N>& x, const Pack<T, 1>& bound) {
  if constexpr (!HWY_ARCH_X86) return Minimum(x, bound);
  return Map<T>([](auto a, auto b) FERRITE_LAMBDA { return hn::Min(b, a); }, x,
                bound);
}

template <class T, int N>
HWY_INLINE Pack<T, N> AtLeast(const Pack<T, N>& x, Lane<T> bound) {
  return AtLeast(x, Splat<T>(bound));
}
template <class T, int N>
HWY_INLINE Pack<T, N> AtMost(const Pack<T, N>& x, Lane<T> bound) {
  return AtMost(x, Splat<T>(bound));
}

template <class T, int N>
HWY_INLINE Pack<T, N> Floor(const Pack<T, N>& x) {
  return internal::KeepSign(
      Map<T>([](auto v) FERRITE_LAMBDA { return hn::Floor(v); }, x), x);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Ceil(const Pack<T, N>& x) {
  return internal::KeepSign(
      Map<T>([](auto v) FERRITE_LAMBDA { return hn::Ceil(v); }, x), x);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Trunc(const Pack<T, N>& x) {
  return Map<T>([](auto v) FERRITE_LAMBDA { return hn::Trunc(v); }, x);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Round(const Pack<T, N>& x) {
  return internal::KeepSign(
      Map<T>([](auto v) FERRITE_LAMBDA { return hn::Round(v); }, x), x);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Sqrt(const Pack<T, N>& x) {
  return Map<T>([](auto v) FERRITE_LAMBDA { return hn::Sqrt(v); }, x);
}

// Rounds twice, as PyTorch does.
template <class T, int N>
HWY_INLINE Pack<T, N> Rsqrt(const Pack<T, N>& x) {
  return Splat<T>(1) / Sqrt(x);
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_ARITHMETIC_INL_H_
