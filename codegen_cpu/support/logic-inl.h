// Bitwise operations, comparisons and selection. ir/ops.h defines them.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_LOGIC_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_LOGIC_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_LOGIC_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_LOGIC_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// Restores a narrow integer, whose lane may have overflowed, to its range.
template <class T, int N>
HWY_INLINE Pack<T, N> Wrap(const Pack<T, N>& x) {
  if constexpr (!kIsNarrow<T> || kIsBool<T>) {
    return x;
  } else {
    return Map<T>(
        [](Register<T> v) FERRITE_LAMBDA {
          constexpr int kSpare = 32 - 8 * sizeof(Stored<T>);
          return kIsSigned<T> ? hn::ShiftRight<kSpare>(hn::ShiftLeft<kSpare>(v))
                              : hn::And(v, hn::Set(Tag<T>(), Limits<T>::max()));
        },
        x);
  }
}

// Between types whose lanes are equally wide.
template <class To, class T, int N>
HWY_INLINE Pack<To, N> Bitcast(const Pack<T, N>& x) {
  return Wrap(Map<To>([](Register<T> v)
                          FERRITE_LAMBDA { return hn::BitCast(Tag<To>(), v); },
                      x));
}

template <class T, int N>
HWY_INLINE Pack<T, N> Not(const Pack<T, N>& x) {
  return Wrap(Map<T>([](auto v) FERRITE_LAMBDA { return hn::Not(v); }, x));
}

template <class T, int N, int M>
HWY_INLINE auto And(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Map<T>([](auto a, auto b) FERRITE_LAMBDA { return hn::And(a, b); }, x,
                y);
}

template <class T, int N, int M>
HWY_INLINE auto Or(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Map<T>([](auto a, auto b) FERRITE_LAMBDA { return hn::Or(a, b); }, x,
                y);
}

template <class T, int N, int M>
HWY_INLINE auto Xor(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Map<T>([](auto a, auto b) FERRITE_LAMBDA { return hn::Xor(a, b); }, x,
                y);
}

// Whether some lane is true, and whether all are.
template <int N>
HWY_INLINE bool Any(const Pack<Bool, N>& x) {
  return !hn::AllFalse(Tag<Bool>(), FoldParts(x, Or<Bool, 1, 1>).parts[0]);
}
template <int N>
HWY_INLINE bool All(const Pack<Bool, N>& x) {
  return hn::AllTrue(Tag<Bool>(), FoldParts(x, And<Bool, 1, 1>).parts[0]);
}

namespace internal {

// Masks always have 32-bit lanes. These convert those of a 64-bit type T.
template <class T>
HWY_INLINE Mask NarrowMask(hn::Mask<Tag<T>> low, hn::Mask<Tag<T>> high) {
  const Tag<I64> wide;
  return hn::OrderedDemote2MasksTo(Tag<I32>(), wide, hn::RebindMask(wide, low),
                                   hn::RebindMask(wide, high));
}
template <class T>
HWY_INLINE Halves<hn::Mask<Tag<T>>> WidenMask(Mask mask) {
  const hn::Half<Tag<I32>> half;
  const Tag<I64> wide;
  const auto low =
      hn::PromoteMaskTo(wide, half, hn::LowerHalfOfMask(half, mask));
  const auto high =
      hn::PromoteMaskTo(wide, half, hn::UpperHalfOfMask(half, mask));
  return {hn::RebindMask(Tag<T>(), low), hn::RebindMask(Tag<T>(), high)};
}

// Applies `test`, which compares two registers.
template <class F, class T, int N, int M>
HWY_INLINE auto Compare(F test, const Pack<T, N>& x, const Pack<T, M>& y) {
  return MapParts<Bool>(
      [test](const Part<T>& a, const Part<T>& b) FERRITE_LAMBDA {
        const Tag<Bool> d;
        if constexpr (kIsBool<T>) {
          // True is all ones, and so the lesser: the operands change places.
          return test(hn::VecFromMask(d, b), hn::VecFromMask(d, a));
        } else if constexpr (kIsWide<T>) {
          return NarrowMask<T>(test(a.low, b.low), test(a.high, b.high));
        } else {
          return hn::RebindMask(d, test(a, b));
        }
      },
      x, y);
}

}  // namespace internal

template <class T, int N, int M>
HWY_INLINE auto Eq(const Pack<T, N>& x, const Pack<T, M>& y) {
  return internal::Compare(
      [](auto a, auto b) FERRITE_LAMBDA { return hn::Eq(a, b); }, x, y);
}

// Highway's own Ne is false for NaN on some targets.
template <class T, int N, int M>
HWY_INLINE auto Ne(const Pack<T, N>& x, const Pack<T, M>& y) {
  return Not(Eq(x, y));
}

template <class T, int N, int M>
HWY_INLINE auto Lt(const Pack<T, N>& x, const Pack<T, M>& y) {
  return internal::Compare(
      [](auto a, auto b) FERRITE_LAMBDA { return hn::Lt(a, b); }, x, y);
}

template <class T, int N, int M>
HWY_INLINE auto Le(const Pack<T, N>& x, const Pack<T, M>& y) {
  return internal::Compare(
      [](auto a, auto b) FERRITE_LAMBDA { return hn::Le(a, b); }, x, y);
}

template <class T, int K, int N, int M>
HWY_INLINE auto Select(const Pack<Bool, K>& condition, const Pack<T, N>& yes,
                       const Pack<T, M>& no) {
  return MapParts<T>(
      [](Mask mask, const Part<T>& a, const Part<T>& b) FERRITE_LAMBDA {
        if constexpr (kIsBool<T>) {
          return hn::Or(hn::And(mask, a), hn::AndNot(mask, b));
        } else if constexpr (kIsWide<T>) {
          const auto wide = internal::WidenMask<T>(mask);
          return Part<T>{hn::IfThenElse(wide.low, a.low, b.low),
                         hn::IfThenElse(wide.high, a.high, b.high)};
        } else {
          return hn::IfThenElse(hn::RebindMask(Tag<T>(), mask), a, b);
        }
      },
      condition, yes, no);
}

// Shifts by a constant count, without wrapping.
template <int kCount, class T, int N>
HWY_INLINE Pack<T, N> ShiftLeftBy(const Pack<T, N>& x) {
  return Map<T>(
      [](Register<T> v) FERRITE_LAMBDA { return hn::ShiftLeft<kCount>(v); }, x);
}
template <int kCount, class T, int N>
HWY_INLINE Pack<T, N> ShiftRightBy(const Pack<T, N>& x) {
  return Map<T>([](Register<T> v)
                    FERRITE_LAMBDA { return hn::ShiftRight<kCount>(v); },
                x);
}

namespace internal {

// Applies `shift` where `count` is below T's width, and gives `beyond`
// elsewhere.
template <class F, class T, int N, int M, int K>
HWY_INLINE auto Shift(F shift, const Pack<T, N>& x, const Pack<T, M>& count,
                      const Pack<T, K>& beyond) {
  constexpr int kLast = 8 * sizeof(Stored<T>) - 1;
  const auto valid = And(count, Splat<T>(kLast));
  return Select(Eq(valid, count), Map<T>(shift, x, valid), beyond);
}

}  // namespace internal

template <class T, int N, int M>
HWY_INLINE auto ShiftLeft(const Pack<T, N>& x, const Pack<T, M>& count) {
  return Wrap(internal::Shift([](auto v, auto bits)
                                  FERRITE_LAMBDA { return hn::Shl(v, bits); },
                              x, count, Splat<T>(0)));
}

template <class T, int N, int M>
HWY_INLINE auto ShiftRight(const Pack<T, N>& x, const Pack<T, M>& count) {
  return internal::Shift([](auto v, auto bits)
                             FERRITE_LAMBDA { return hn::Shr(v, bits); },
                         x, count,
                         kIsSigned<T> ? ShiftRightBy<8 * sizeof(Lane<T>) - 1>(x)
                                      : Broadcast<N>(Splat<T>(0)));
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_LOGIC_INL_H_
