// Several packs as one value: the state of a scan. std::tuple will not do,
// because GCC compiles its members for the wrong target.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_TUPLE_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_TUPLE_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_TUPLE_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_TUPLE_INL_H_
#endif

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

template <class... T>
struct Tuple;

template <class Head>
struct Tuple<Head> {
  Head head;
};

template <class Head, class Next, class... Rest>
struct Tuple<Head, Next, Rest...> {
  Head head;
  Tuple<Next, Rest...> rest;
};

template <class Head, class... Rest>
HWY_INLINE Tuple<Head, Rest...> MakeTuple(const Head& head,
                                          const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return {head};
  } else {
    return {head, MakeTuple(rest...)};
  }
}

template <int kIndex, class... T>
HWY_INLINE auto Get(const Tuple<T...>& tuple) {
  if constexpr (kIndex == 0) {
    return tuple.head;
  } else {
    return Get<kIndex - 1>(tuple.rest);
  }
}

template <class Head, class... Rest>
HWY_INLINE Tuple<Head, Rest...> Prepend(const Head& head,
                                        const Tuple<Rest...>& rest) {
  return {head, rest};
}

// Applies `f` to corresponding members.
template <class F, class... T, class... More>
HWY_INLINE auto MapTuples(const F& f, const Tuple<T...>& x,
                          const More&... more) {
  if constexpr (sizeof...(T) == 1) {
    return MakeTuple(f(x.head, more.head...));
  } else {
    return Prepend(f(x.head, more.head...), MapTuples(f, x.rest, more.rest...));
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_TUPLE_INL_H_
