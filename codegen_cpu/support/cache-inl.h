// Accesses that steer the caches, for data that comes from or goes to memory.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_CACHE_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_CACHE_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_CACHE_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_CACHE_INL_H_
#endif

#include <cstddef>
#include <cstdint>

#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

inline constexpr int kLineBytes = 64;

template <class E>
HWY_INLINE void PrefetchLine(const E* buffer, int64_t index) {
  __builtin_prefetch(reinterpret_cast<const void*>(
      reinterpret_cast<uintptr_t>(buffer) + index * sizeof(E)));
}

template <int kCount, class E>
HWY_INLINE void PrefetchRun(const E* buffer, int64_t index) {
  constexpr int kLine = kLineBytes / sizeof(E);
#pragma GCC unroll 8
  for (int i = 0; i < kCount; i += kLine) PrefetchLine(buffer, index + i);
}

// Streams `v` in pieces of at most kBytes.
template <size_t kBytes, class V, class E>
HWY_INLINE void StreamRegister(V v, E* to) {
  const hn::Rebind<E, hn::DFromV<V>> d;
  if constexpr (d.MaxBytes() <= kBytes) {
    hn::Stream(Narrow(d, v), d, to);
  } else {
    const hn::Half<hn::DFromV<V>> half;
    StreamRegister<kBytes>(hn::LowerHalf(half, v), to);
    StreamRegister<kBytes>(hn::UpperHalf(half, v), to + hn::MaxLanes(half));
  }
}

// Fails unless `to` is aligned for such pieces.
template <size_t kBytes, int kParts, class T, int N>
HWY_INLINE bool TryToStream(Stored<T>* to, const Pack<T, N>& x) {
  if (HWY_UNLIKELY(reinterpret_cast<uintptr_t>(to) % kBytes != 0)) return false;
  ForEachPart<kParts>([&](int i) FERRITE_LAMBDA {
    const Part<T>& part = x.parts[i % N];
    if constexpr (kIsWide<T>) {
      StreamRegister<kBytes>(part.low, to + i * kLanes);
      StreamRegister<kBytes>(part.high, to + i * kLanes + kLanes / 2);
    } else {
      StreamRegister<kBytes>(part, to + i * kLanes);
    }
  });
  return true;
}

}  // namespace internal

// Starts to fetch a span's worth of elements, from buffer[index] on. They may
// lie outside the buffer, as nothing is touched.
template <class Span, class E>
HWY_INLINE void Prefetch(Span, const E* buffer, int64_t index) {
  internal::PrefetchRun<Span::kParts * kLanes>(buffer, index);
}

// The same as hwy::FlushStream, whose header brings in much of the standard
// library and slows the compiler down.
HWY_INLINE void FlushStreams() {
#if HWY_ARCH_X86
  _mm_sfence();
#endif
}

// A Store that, where it can, goes around the caches, and so saves reading the
// lines that it overwrites. Other threads see it after FlushStreams().
template <class Span, class T, int N>
HWY_INLINE void Stream(Span at, Stored<T>* to, const Pack<T, N>& x,
                       bool wanted = true) {
  constexpr size_t kNarrowest = 16;
  constexpr size_t kWidest = hn::MaxLanes(Tag<T>()) * sizeof(Stored<T>);
  if constexpr (!kIsPartial<Span> && !kIsBool<T> && kWidest >= kNarrowest) {
    if (wanted && internal::TryToStream<kWidest, Span::kParts>(to, x)) return;
    if (wanted && internal::TryToStream<kNarrowest, Span::kParts>(to, x))
      return;
  }
  Store(at, to, x);
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_CACHE_INL_H_
