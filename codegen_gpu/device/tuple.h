// Several packs as one value: the state of a scan.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_TUPLE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_TUPLE_H_

#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

template <typename... T>
struct Tuple;

template <typename Head>
struct Tuple<Head> {
  Head head;
};

template <typename Head, typename Next, typename... Rest>
struct Tuple<Head, Next, Rest...> {
  Head head;
  Tuple<Next, Rest...> rest;
};

template <typename Head, typename... Rest>
FERRITE_INLINE Tuple<Head, Rest...> MakeTuple(const Head& head,
                                              const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return {head};
  } else {
    return {head, MakeTuple(rest...)};
  }
}

template <int kIndex, typename... T>
FERRITE_INLINE auto Get(const Tuple<T...>& tuple) {
  if constexpr (kIndex == 0) {
    return tuple.head;
  } else {
    return Get<kIndex - 1>(tuple.rest);
  }
}

// Calls `visit` on corresponding members.
template <typename Visit, typename... T, typename... U>
FERRITE_INLINE void ForEachPair(Tuple<T...>& a, const Tuple<U...>& b,
                                Visit visit) {
  visit(a.head, b.head);
  if constexpr (sizeof...(T) > 1) ForEachPair(a.rest, b.rest, visit);
}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_TUPLE_H_
