// Sine, cosine and arctangent, on F32 and F64. Their error bounds are in
// docs/cpu.md.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_TRIGONOMETRY_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_TRIGONOMETRY_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_TRIGONOMETRY_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_TRIGONOMETRY_INL_H_
#endif

#include <numbers>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/exp-inl.h"
#include "ferrite/codegen_cpu/support/libm.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// pi / 2 in three pieces.
template <class T>
inline constexpr Lane<T> kHalfPi[] = {
    std::numbers::pi / 2, kIsWide<T> ? 0x1.1a62633145c07p-54 : -0x1.777a5cp-25,
    kIsWide<T> ? -0x1.f1976b7ed8fbcp-110 : -0x1.ee59dap-50};

// Those pieces are too few for larger arguments, which go to the C library.
template <class T>
inline constexpr Lane<T> kLargestAngle = kIsWide<T> ? 0x1p36 : 0x1p17;

// sin(a + quarter_turns * pi / 2), for a in [0, kLargestAngle].
template <class T>
HWY_INLINE Pack<T, 1> SinOfTurned(const Pack<T, 1>& a, int quarter_turns) {
  const auto n =
      Exponent<T, 1>::Nearest(a, Splat<T>(2 / std::numbers::pi), quarter_turns);
  auto r = Fma(n.value, Splat<T>(-kHalfPi<T>[0]), a);
  r = Fma(n.value, Splat<T>(-kHalfPi<T>[1]), r);
  r = MulAdd(n.value, Splat<T>(-kHalfPi<T>[2]), r);
  const auto z = r * r;
  const auto sin = MulAdd(Horner(z, Coefficients<T>::kSin), z * r, r);
  const auto cos =
      MulAdd(MulAdd(Horner(z, Coefficients<T>::kCos), z, Splat<T>(-0.5)), z,
             Splat<T>(1));
  // Bit 0 of the quadrant chooses the function, and bit 1 the sign.
  const auto bit = Splat<Bits<T>>(1);
  const auto sign =
      ShiftLeftBy<8 * sizeof(Lane<T>) - 1>(ShiftRightBy<1>(n.biased));
  return Xor(Select(Eq(And(n.biased, bit), bit), cos, sin), Bitcast<T>(sign));
}

// A lane's result must not depend on its neighbours, so only the huge ones
// take that of `function`.
template <class T, class F>
HWY_INLINE Pack<T, 1> WithHugeAngles(const Pack<T, 1>& result,
                                     const Pack<T, 1>& x, F function) {
  const auto huge = Lt(Splat<T>(kLargestAngle<T>), Abs(x));
  if (HWY_LIKELY(!Any(huge))) return result;
  return Select(huge, MapLanes(function, x), result);
}

template <class T>
HWY_NOINLINE Pack<T, 1> SinOfPart(Pack<T, 1> x) {
  const auto sin = Xor(SinOfTurned(Abs(x), 0), And(x, Splat<T>(-0.0)));
  return WithHugeAngles(sin, x, Libm<Lane<T>>::Sin);
}

template <class T>
HWY_NOINLINE Pack<T, 1> CosOfPart(Pack<T, 1> x) {
  return WithHugeAngles(SinOfTurned(Abs(x), 1), x, Libm<Lane<T>>::Cos);
}

// Finds the angle in the first octant, and reflects it into place.
template <class T>
HWY_NOINLINE Pack<T, 1> Atan2OfPart(Pack<T, 1> y, Pack<T, 1> x) {
  const auto zero = Splat<T>(0);
  const auto one = Splat<T>(1);
  const auto steep = Lt(Abs(x), Abs(y));
  const auto ratio = Abs(Select(steep, x, y) / Select(steep, y, x));
  const auto t =
      Select(Eq(Abs(x), Abs(y)), Select(Eq(x, zero), zero, one), ratio);
  const auto z = t * t;
  auto angle = MulAdd(Horner(z, Coefficients<T>::kAtan), z * t, t);
  const auto reflect = [](const Pack<T, 1>& a, int quarters) FERRITE_LAMBDA {
    return Splat<T>(quarters * kHalfPi<T>[0]) -
           (a - Splat<T>(quarters * kHalfPi<T>[1]));
  };
  angle = Select(steep, reflect(angle, 1), angle);
  angle = Select(Lt(Copysign(one, x), zero), reflect(angle, 2), angle);
  return Copysign(angle, y);
}

}  // namespace internal

template <class T, int N>
HWY_INLINE Pack<T, N> Sin(const Pack<T, N>& x) {
  return CallByParts(internal::SinOfPart<T>, x);
}

template <class T, int N>
HWY_INLINE Pack<T, N> Cos(const Pack<T, N>& x) {
  return CallByParts(internal::CosOfPart<T>, x);
}

template <class T, int N, int M>
HWY_INLINE auto Atan2(const Pack<T, N>& y, const Pack<T, M>& x) {
  return CallByParts(internal::Atan2OfPart<T>, y, x);
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_TRIGONOMETRY_INL_H_
