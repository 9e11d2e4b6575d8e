// Numbers held as the unevaluated sum of two floats, for twice the precision.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_DOUBLE_WORD_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_DOUBLE_WORD_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_DOUBLE_WORD_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_DOUBLE_WORD_INL_H_
#endif

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// If `high` is not finite, `low` means nothing.
template <class T, int N>
struct DoubleWord {
  Pack<T, N> high, low;
};

// The second term recovers the rounding error of the first (Knuth's TwoSum).
template <class T, int N>
HWY_INLINE DoubleWord<T, N> operator+(const DoubleWord<T, N>& a,
                                      const Pack<T, N>& b) {
  const auto sum = a.high + b;
  const auto from_b = sum - a.high;
  return {sum, a.low + ((a.high - (sum - from_b)) + (b - from_b))};
}

template <class T, int N>
HWY_INLINE DoubleWord<T, N> operator+(const DoubleWord<T, N>& a,
                                      const DoubleWord<T, N>& b) {
  return DoubleWord<T, N>{a.high, a.low + b.low} + b.high;
}

template <class T, int N>
HWY_INLINE DoubleWord<T, N> operator*(const DoubleWord<T, N>& a,
                                      const DoubleWord<T, N>& b) {
  const auto product = a.high * b.high;
  const auto error = Fma(a.high, b.high, Neg(product));
  return {product, MulAdd(a.high, b.low, MulAdd(a.low, b.high, error))};
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_DOUBLE_WORD_INL_H_
