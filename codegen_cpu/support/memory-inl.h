// Loads and stores. Each takes the span of points, and the address of the
// element at its first lane. They need only the element's alignment, and touch
// no element but those of lanes that are in use and not masked off. A masked
// lane loads as zero.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_MEMORY_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_MEMORY_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_MEMORY_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_MEMORY_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// Mapped files can put an input at any byte.
template <class E>
HWY_INLINE E ReadElement(const E* from) {
  E element;
  hwy::CopyBytes<sizeof(E)>(static_cast<const void*>(from), &element);
  return element;
}

// Elements as they are in memory, in lanes of tag `d`, and back. A value always
// fits its element, so narrowing may saturate.
template <class D, class V>
HWY_INLINE hn::Vec<D> Widen(D d, V elements) {
  if constexpr (sizeof(hn::TFromV<V>) < sizeof(hn::TFromD<D>)) {
    return hn::PromoteTo(d, elements);
  } else {
    return elements;
  }
}
template <class D, class V>
HWY_INLINE hn::Vec<D> Narrow(D d, V lanes) {
  if constexpr (sizeof(hn::TFromD<D>) < sizeof(hn::TFromV<V>)) {
    return hn::DemoteTo(d, lanes);
  } else {
    return lanes;
  }
}

// These move one register's elements, or the first `count` if kPartial.
template <bool kPartial = false, class D, class E>
HWY_INLINE hn::Vec<D> LoadRegister(D d, const E* from, int count = 0) {
  const hn::Rebind<E, D> stored;
  if constexpr (kPartial) {
    return Widen(d, hn::LoadN(stored, from, count));
  } else {
    return Widen(d, hn::LoadU(stored, from));
  }
}
template <bool kPartial = false, class V, class E>
HWY_INLINE void StoreRegister(V v, E* to, int count = 0) {
  const hn::Rebind<E, hn::DFromV<V>> stored;
  if constexpr (kPartial) {
    hn::StoreN(Narrow(stored, v), stored, to, count);
  } else {
    hn::StoreU(Narrow(stored, v), stored, to);
  }
}

// The same for a part.
template <class T, bool kPartial = false>
HWY_INLINE Part<T> LoadPart(const Stored<T>* from, int count = 0) {
  const Register<T> first = LoadRegister<kPartial>(Tag<T>(), from, count);
  if constexpr (kIsBool<T>) {
    return hn::Gt(first, hn::Zero(Tag<T>()));
  } else if constexpr (kIsWide<T>) {
    return {first, LoadRegister<kPartial>(Tag<T>(), from + kLanes / 2,
                                          IndexMax(count - kLanes / 2, 0))};
  } else {
    return first;
  }
}
template <class T, bool kPartial = false>
HWY_INLINE void StorePart(const Part<T>& part, Stored<T>* to, int count = 0) {
  if constexpr (kIsBool<T>) {
    StoreRegister<kPartial>(hn::IfThenElseZero(part, hn::Set(Tag<T>(), 1)), to,
                            count);
  } else if constexpr (kIsWide<T>) {
    StoreRegister<kPartial>(part.low, to, count);
    StoreRegister<kPartial>(part.high, to + kLanes / 2,
                            IndexMax(count - kLanes / 2, 0));
  } else {
    StoreRegister<kPartial>(part, to, count);
  }
}

// These store the lanes of their registers in turn, or the first `count` of all
// those if kPartial.
template <bool kPartial, class E, class V>
HWY_INLINE void StoreZipped(E* to, int count, V a, V b) {
  const hn::DFromV<V> d;
  StoreRegister<kPartial>(hn::InterleaveWholeLower(d, a, b), to,
                          IndexMax(count, 0));
  StoreRegister<kPartial>(hn::InterleaveWholeUpper(d, a, b), to + kLanes,
                          IndexMax(count - kLanes, 0));
}
template <bool kPartial, class E, class V>
HWY_INLINE void StoreZipped(E* to, int count, V a, V b, V c, V e) {
  const hn::DFromV<V> d;
  StoreZipped<kPartial>(to, count, hn::InterleaveWholeLower(d, a, c),
                        hn::InterleaveWholeLower(d, b, e));
  StoreZipped<kPartial>(to + 2 * kLanes, count - 2 * kLanes,
                        hn::InterleaveWholeUpper(d, a, c),
                        hn::InterleaveWholeUpper(d, b, e));
}

template <class T, class Offset>
HWY_NOINLINE Pack<T, 1> GatherByLanes(const Stored<T>* base,
                                      Pack<Offset, 1> offsets,
                                      Pack<Bool, 1> mask) {
  const LaneArray<Offset> offset(offsets.parts[0]);
  const LaneArray<Bool> wanted(mask.parts[0]);
  Stored<T> elements[kLanes];
  for (int i = 0; i < kLanes; ++i) {
    elements[i] = wanted.lanes[i] ? ReadElement(base + offset.lanes[i]) : 0;
  }
  return {{LoadPart<T>(elements)}};
}

// Fills a register from `element(kFirst)` on, without passing through memory.
template <int kFirst = 0, class D, class Element>
HWY_INLINE hn::Vec<D> FromElements(D d, const Element& element) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::Dup128VecFromValues(d, element(kFirst), element(kFirst + 1),
                                   element(kFirst + 2), element(kFirst + 3));
  } else {
    const hn::Half<D> half;
    return hn::Combine(
        d, FromElements<kFirst + hn::MaxLanes(D()) / 2>(half, element),
        FromElements<kFirst>(half, element));
  }
}

// Before AVX-512, plain loads beat the gather instruction where there is one.
template <class T>
inline constexpr bool kGathersByLoads =
    !kIsBool<T> && !kIsWide<T> && (kIsNarrow<T> || HWY_MAX_BYTES < 64);

template <class T>
HWY_INLINE Register<T> GatherByLoads(const Stored<T>* base,
                                     Register<I32> offsets) {
  // Two offsets at a time take fewer loads, and leave the shuffle unit free.
  const hn::Repartition<int64_t, Tag<I32>> d;
  int64_t pairs[kLanes / 2];
  hn::StoreU(hn::BitCast(d, offsets), d, pairs);
  asm("" : "+m"(pairs));
  return FromElements(Tag<T>(), [&](int i) FERRITE_LAMBDA -> Lane<T> {
    return ReadElement(base + static_cast<int32_t>(pairs[i / 2] >> i % 2 * 32));
  });
}

// True if an instruction loads some lanes, and cannot fault for the others.
template <class T>
inline constexpr bool kHasMaskedLoads =
    HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && sizeof(Stored<T>) == 4;

// Gather instructions take 32-bit or 64-bit elements, and offsets to match.
template <class T, class Offset>
HWY_INLINE Pack<T, 1> GatherPart(const Stored<T>* base,
                                 const Pack<Offset, 1>& offsets,
                                 const Pack<Bool, 1>& mask) {
  const Tag<T> d;
  if constexpr (kIsNarrow<T> || HWY_TARGET > HWY_AVX2) {
    return GatherByLanes<T>(base, offsets, mask);
  } else if constexpr (kIsWide<T>) {
    const Part<I64> wide = Cast<I64>(offsets).parts[0];
    const auto wanted = WidenMask<T>(mask.parts[0]);
    return {{{hn::MaskedGatherIndex(wanted.low, d, base, wide.low),
              hn::MaskedGatherIndex(wanted.high, d, base, wide.high)}}};
  } else {
    const auto narrow = Cast<I32>(offsets);
    if constexpr (kIsWide<Offset>) {
      if (HWY_UNLIKELY(!All(Eq(Cast<I64>(narrow), offsets)))) {
        return GatherByLanes<T>(base, offsets, mask);
      }
    }
    return {{hn::MaskedGatherIndex(hn::RebindMask(d, mask.parts[0]), d, base,
                                   narrow.parts[0])}};
  }
}

}  // namespace internal

// One element, for all lanes.
template <class T>
HWY_INLINE Pack<T, 1> LoadUniform(const Stored<T>* from) {
  return Splat<T>(internal::ReadElement(from));
}

template <class T, class Span>
HWY_INLINE Pack<T, Span::kParts> Load(Span at, const Stored<T>* from) {
  return MakePack<T, Span::kParts>([&](int i) FERRITE_LAMBDA {
    return internal::LoadPart<T, kIsPartial<Span>>(from + i * kLanes, at.count);
  });
}

// base[offsets], where `mask` is true.
template <class T, class Span, class Offset, int N, int M>
HWY_INLINE Pack<T, Span::kParts> Gather(Span at, const Stored<T>* base,
                                        const Pack<Offset, N>& offsets,
                                        const Pack<Bool, M>& mask) {
  const auto wanted = And(mask, InUse(at));
  return MakePack<T, Span::kParts>([&](int i) FERRITE_LAMBDA {
    return internal::GatherPart<T>(base,
                                   Pack<Offset, 1>{{offsets.parts[i % N]}},
                                   {{wanted.parts[i % M]}})
        .parts[0];
  });
}

template <class T, class Span, class Offset, int N>
HWY_INLINE Pack<T, Span::kParts> Gather(Span at, const Stored<T>* base,
                                        const Pack<Offset, N>& offsets) {
  if constexpr (internal::kGathersByLoads<T> && !kIsWide<Offset> &&
                !kIsPartial<Span>) {
    return MakePack<T, Span::kParts>([&](int i) FERRITE_LAMBDA {
      return internal::GatherByLoads<T>(base, offsets.parts[i % N]);
    });
  } else {
    return Gather<T>(at, base, offsets, Splat<Bool>(true));
  }
}

// from[lane], where `mask` is true.
template <class T, class Span, int N>
HWY_INLINE Pack<T, Span::kParts> LoadMasked(Span at, const Stored<T>* from,
                                            const Pack<Bool, N>& mask) {
  if constexpr (internal::kHasMaskedLoads<T>) {
    const auto wanted = And(mask, InUse(at));
    return MakePack<T, Span::kParts>([&](int i) FERRITE_LAMBDA {
      return hn::MaskedLoad(hn::RebindMask(Tag<T>(), wanted.parts[i % N]),
                            Tag<T>(), from + i * kLanes);
    });
  } else {
    // Masks come from padding and concatenation, so they seldom change within a
    // vector.
    if (All(mask)) return Load<T>(at, from);
    if (!Any(mask)) return Broadcast<Span::kParts>(Splat<T>(0));
    return Gather<T>(at, from, Iota<I32>(at, 0, 1), mask);
  }
}

// from[-lane].
template <class T, class Span>
HWY_INLINE Pack<T, Span::kParts> LoadReversed(Span at, const Stored<T>* from) {
  if constexpr (kIsPartial<Span>) {
    return Gather<T>(at, from, Iota<I32>(at, 0, -1));
  } else if constexpr (kIsBool<T>) {
    return Cast<Bool>(LoadReversed<U8>(at, from));
  } else {
    return MakePack<T, Span::kParts>([&](int i) FERRITE_LAMBDA -> Part<T> {
      const Part<T> v = internal::LoadPart<T>(from + 1 - (i + 1) * kLanes);
      if constexpr (kIsWide<T>) {
        return {hn::Reverse(Tag<T>(), v.high), hn::Reverse(Tag<T>(), v.low)};
      } else {
        return hn::Reverse(Tag<T>(), v);
      }
    });
  }
}

// from[2 * lane]. It also reads the elements in between, but none after the
// last, which is why the second load of each pair starts one element early.
template <class T, class Span>
HWY_INLINE Pack<T, Span::kParts> LoadEveryOther(Span at,
                                                const Stored<T>* from) {
  if constexpr (kIsWide<T> || kIsBool<T>) {
    return Gather<T>(at, from, Iota<I32>(at, 0, 2));
  } else if constexpr (kIsPartial<Span>) {
    const auto load = [&](int first) FERRITE_LAMBDA {
      return internal::LoadPart<T, true>(from + first,
                                         IndexMax(2 * at.count - 1 - first, 0));
    };
    return {{hn::ConcatEven(Tag<T>(), load(kLanes), load(0))}};
  } else {
    return MakePack<T, Span::kParts>([&](int i) FERRITE_LAMBDA {
      const Tag<T> d;
      const Stored<T>* pair = from + 2 * i * kLanes;
      const Register<T> second = internal::LoadPart<T>(pair + kLanes - 1);
      return hn::ConcatEven(d, hn::Reverse2(d, second),
                            internal::LoadPart<T>(pair));
    });
  }
}

// The same, where `mask` is true.
template <class T, class Span, int N>
HWY_INLINE Pack<T, Span::kParts> LoadEveryOther(Span at, const Stored<T>* from,
                                                const Pack<Bool, N>& mask) {
  if constexpr (internal::kHasMaskedLoads<T>) {
    const auto wanted = And(mask, InUse(at));
    return MakePack<T, Span::kParts>([&](int i) FERRITE_LAMBDA {
      const Tag<T> d;
      const Tag<I32> di;
      const auto lanes = hn::VecFromMask(di, wanted.parts[i % N]);
      const auto load = [&](auto spread, int half) FERRITE_LAMBDA {
        return hn::MaskedLoad(hn::RebindMask(d, hn::MaskFromVec(spread)), d,
                              from + (2 * i + half) * kLanes);
      };
      return hn::ConcatEven(
          d, load(hn::InterleaveWholeUpper(di, lanes, hn::Zero(di)), 1),
          load(hn::InterleaveWholeLower(di, lanes, hn::Zero(di)), 0));
    });
  } else {
    if (All(mask)) return LoadEveryOther<T>(at, from);
    return Gather<T>(at, from, Iota<I32>(at, 0, 2), mask);
  }
}

// `load()` if `condition` holds, and otherwise zeros.
template <class F>
HWY_INLINE auto LoadIf(bool condition, const F& load) {
  return condition ? load() : Zeros<decltype(load())>();
}

template <class T, int N>
HWY_INLINE void StoreUniform(Stored<T>* to, const Pack<T, N>& x) {
  *to = Scalar(x);
}

template <class Span, class T, int N>
HWY_INLINE void Store(Span at, Stored<T>* to, const Pack<T, N>& x) {
  // Before AVX-512, it takes no more to narrow two registers than one.
  if constexpr (kIsNarrow<T> && !kIsBool<T> && Span::kParts > 1 &&
                HWY_MAX_BYTES < 64) {
    const hn::Repartition<hwy::If<sizeof(Stored<T>) == 2, Stored<T>, int16_t>,
                          Tag<T>>
        halves;
    ForEachPart<Span::kParts / 2>([&](int i) FERRITE_LAMBDA {
      internal::StoreRegister(hn::OrderedDemote2To(halves, x.parts[2 * i % N],
                                                   x.parts[(2 * i + 1) % N]),
                              to + 2 * i * kLanes);
    });
  } else {
    ForEachPart<Span::kParts>([&](int i) FERRITE_LAMBDA {
      internal::StorePart<T, kIsPartial<Span>>(x.parts[i % N], to + i * kLanes,
                                               at.count);
    });
  }
}

// to[lane * stride].
template <class Span, class T, int N>
HWY_INLINE void StoreStrided(Span at, Stored<T>* to, int64_t stride,
                             const Pack<T, N>& x) {
  Stored<T> elements[Span::kParts * kLanes];
  Store(Whole<Span::kParts>(), elements, x);
  for (int i = 0; i < at.count; ++i) to[i * stride] = elements[i];
}

// Lane l of value number v goes to to[l * sizeof...(x) + v]. There are two or
// four.
template <class Span, class T, int... N>
HWY_INLINE void StoreInterleaved(Span at, Stored<T>* to,
                                 const Pack<T, N>&... x) {
  constexpr int kWays = sizeof...(N);
  if constexpr (kIsWide<T> || kIsBool<T>) {
    (StoreStrided(at, to++, kWays, x), ...);
  } else {
    ForEachPart<Span::kParts>([&](int i) FERRITE_LAMBDA {
      internal::StoreZipped<kIsPartial<Span>>(
          to + i * kWays * kLanes, kWays * at.count, x.parts[i % N]...);
    });
  }
}

// base[offsets] = combine(base[offsets], x), lane after lane, where `mask` is
// true.
template <class Span, class T, class Offset, int N, int M, int K, class F>
HWY_INLINE void Scatter(Span at, Stored<T>* base,
                        const Pack<Offset, N>& offsets,
                        const Pack<Bool, M>& mask, const Pack<T, K>& x,
                        F combine) {
  constexpr int kCount = Span::kParts * kLanes;
  Stored<Offset> places[kCount];
  Stored<I32> wanted[kCount];
  Stored<T> elements[kCount];
  Store(Whole<Span::kParts>(), places, offsets);
  Store(Whole<Span::kParts>(), wanted, Cast<I32>(mask));
  Store(Whole<Span::kParts>(), elements, x);
  for (int i = 0; i < at.count; ++i) {
    if (wanted[i] == 0) continue;
    Stored<T>* to = base + places[i];
    StoreUniform(to, combine(LoadUniform<T>(to), LoadUniform<T>(elements + i)));
  }
}

// base[offsets] = x.
template <class Span, class T, class Offset, int N, int K>
HWY_INLINE void StoreScattered(Span at, Stored<T>* base,
                               const Pack<Offset, N>& offsets,
                               const Pack<T, K>& x) {
  Stored<Offset> places[Span::kParts * kLanes];
  Stored<T> elements[Span::kParts * kLanes];
  Store(Whole<Span::kParts>(), places, offsets);
  Store(Whole<Span::kParts>(), elements, x);
  for (int i = 0; i < at.count; ++i) base[places[i]] = elements[i];
}

// A span with the parts of `at`, for scratch arrays, which are padded.
template <class Span>
HWY_INLINE Whole<Span::kParts> Padded(Span) {
  return {};
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_MEMORY_INL_H_
