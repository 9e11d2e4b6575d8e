// Pack, the type of every value in a kernel.
//
// A *part* is kLanes neighbouring points, as many as a register has 32-bit
// lanes. It takes one register, or two for a 64-bit type, or one mask for Bool.
// A Pack<T, kParts> is one, two or four parts. Each operation is applied to all
// of them before the next one starts, which gives the processor independent
// work while it waits for a result.
//
// A value that is the same at all points is a pack of one part with equal
// lanes. It mixes freely with longer packs.
//
// Like all -inl.h headers here, this one may be included once for each Highway
// target whose vectors have a fixed size.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_PACK_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_PACK_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_PACK_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_PACK_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ferrite/codegen_cpu/support/elements.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Follows the parameters of any lambda that handles vectors.
#undef FERRITE_LAMBDA
#define FERRITE_LAMBDA HWY_ATTR __attribute__((always_inline))

// Precedes a loop of a few turns whose arrays must become registers.
#define FERRITE_UNROLL _Pragma("GCC unroll 24")

template <class T>
using Tag = hn::ScalableTag<Lane<T>>;
template <class T>
using Register = hn::Vec<Tag<T>>;
using Mask = hn::Mask<Tag<I32>>;

inline constexpr int kLanes = hn::MaxLanes(Tag<I32>());

template <class V>
struct Halves {
  V low, high;
};

template <class T>
using Part = std::conditional_t<
    kIsBool<T>, Mask,
    std::conditional_t<kIsWide<T>, Halves<Register<T>>, Register<T>>>;

template <class T, int kParts>
struct Pack {
  static_assert(kParts == 1 || kParts == 2 || kParts == 4);
  Part<T> parts[kParts];
};

// The parts of a result, given those of its operands.
template <int... kParts>
inline constexpr int kMostParts = ((kParts == 4) || ...)   ? 4
                                  : ((kParts == 2) || ...) ? 2
                                                           : 1;

// The pack whose part i is `make(i)`.
template <class T, int kParts, class F>
HWY_INLINE Pack<T, kParts> MakePack(const F& make) {
  if constexpr (kParts == 1) {
    return {{make(0)}};
  } else if constexpr (kParts == 2) {
    return {{make(0), make(1)}};
  } else {
    return {{make(0), make(1), make(2), make(3)}};
  }
}

// Calls `visit(i)` for each part i.
template <int kParts, class F>
HWY_INLINE void ForEachPart(const F& visit) {
  if constexpr (kParts > 1) ForEachPart<kParts - 1>(visit);
  visit(kParts - 1);
}

// Applies `f` to corresponding parts of the operands.
template <class Result, class F, class... T, int... N>
HWY_INLINE Pack<Result, kMostParts<N...>> MapParts(F f,
                                                   const Pack<T, N>&... x) {
  if constexpr (kMostParts<N...> == 1) {
    return {{f(x.parts[0]...)}};
  } else if constexpr (kMostParts<N...> == 2) {
    return {{f(x.parts[0]...), f(x.parts[1 % N]...)}};
  } else {
    return {{f(x.parts[0]...), f(x.parts[1 % N]...), f(x.parts[2 % N]...),
             f(x.parts[3 % N]...)}};
  }
}

// Applies `f` to corresponding registers of operands as wide as the result.
template <class Result, class F, class... T, int... N>
HWY_INLINE Pack<Result, kMostParts<N...>> Map(F f, const Pack<T, N>&... x) {
  if constexpr (kIsWide<Result>) {
    return MapParts<Result>(
        [f](const Part<T>&... part) FERRITE_LAMBDA {
          return Part<Result>{f(part.low...), f(part.high...)};
        },
        x...);
  } else {
    return MapParts<Result>(f, x...);
  }
}

// Calls `f`, a function of single parts, on each part. A long function that is
// kept out of line in this way is compiled once, however often it is used.
template <class F, class T, int N, int... M>
HWY_INLINE Pack<T, kMostParts<N, M...>> CallByParts(F f, const Pack<T, N>& x,
                                                    const Pack<T, M>&... more) {
  return MapParts<T>(
      [f](const auto&... part)
          FERRITE_LAMBDA { return f(Pack<T, 1>{{part}}...).parts[0]; },
      x, more...);
}

template <class T>
HWY_INLINE Pack<T, 1> Splat(Lane<T> value) {
  const Register<T> all = hn::Set(Tag<T>(), value);
  if constexpr (kIsBool<T>) {
    return {{hn::Ne(all, hn::Zero(Tag<T>()))}};
  } else if constexpr (kIsWide<T>) {
    return {{{all, all}}};
  } else {
    return {{all}};
  }
}

// For a register, or for what holds some. `{}` would leave NEON's undefined.
template <class V>
HWY_INLINE V Zeros() {
  V zeros = {};
  if constexpr (HWY_ARCH_ARM)
    __builtin_memset(static_cast<void*>(&zeros), 0, sizeof(V));
  return zeros;
}

// The same for an array of them.
template <class V, size_t N>
HWY_INLINE void Clear(V (&all)[N]) {
  FERRITE_UNROLL
  for (V& each : all) {
    if constexpr (std::is_array_v<V>) {
      Clear(each);
    } else {
      each = Zeros<V>();
    }
  }
}

// The value whose representation in memory is the low end of `bits`.
template <class T>
HWY_INLINE Pack<T, 1> Constant(uint64_t bits) {
  const auto low = static_cast<hwy::MakeUnsigned<Stored<T>>>(bits);
  return Splat<T>(hwy::BitCastScalar<Stored<T>>(low));
}

// `x`, repeated if it has only one part.
template <int kParts, class T, int N>
HWY_INLINE Pack<T, kParts> Broadcast(const Pack<T, N>& x) {
  static_assert(N == 1 || N == kParts);
  return MakePack<T, kParts>([&](int i)
                                 FERRITE_LAMBDA { return x.parts[i % N]; });
}

// The first lane.
template <class T, int N>
HWY_INLINE Lane<T> Scalar(const Pack<T, N>& x) {
  if constexpr (kIsBool<T>) {
    return hn::GetLane(hn::VecFromMask(Tag<T>(), x.parts[0])) & 1;
  } else if constexpr (kIsWide<T>) {
    return hn::GetLane(x.parts[0].low);
  } else {
    return hn::GetLane(x.parts[0]);
  }
}

// Combines the parts of `x` by `f`, a function of two packs.
template <class T, int N, class F>
HWY_INLINE Pack<T, 1> FoldParts(const Pack<T, N>& x, F f) {
  using One = Pack<T, 1>;
  if constexpr (N == 1) {
    return x;
  } else if constexpr (N == 2) {
    return f(One{{x.parts[0]}}, One{{x.parts[1]}});
  } else {
    return f(f(One{{x.parts[0]}}, One{{x.parts[1]}}),
             f(One{{x.parts[2]}}, One{{x.parts[3]}}));
  }
}

// A part as an array, for what no vector instruction can do.
template <class T>
struct LaneArray {
  explicit LaneArray(const Part<T>& part) {
    if constexpr (kIsBool<T>) {
      hn::StoreU(hn::VecFromMask(Tag<T>(), part), Tag<T>(), lanes);
    } else if constexpr (kIsWide<T>) {
      hn::StoreU(part.low, Tag<T>(), lanes);
      hn::StoreU(part.high, Tag<T>(), lanes + kLanes / 2);
    } else {
      hn::StoreU(part, Tag<T>(), lanes);
    }
  }

  Lane<T> lanes[kLanes];
};

// Applies the scalar function `f` lane by lane, to floats.
template <class F, class T, class... More>
Pack<T, 1> MapLanes(F f, const Pack<T, 1>& x, const Pack<More, 1>&... more) {
  LaneArray<T> result(x.parts[0]);
  [&](const LaneArray<More>&... others) {
    for (int i = 0; i < kLanes; ++i) {
      result.lanes[i] = f(result.lanes[i], others.lanes[i]...);
    }
  }(LaneArray<More>(more.parts[0])...);
  const Register<T> first = hn::LoadU(Tag<T>(), result.lanes);
  if constexpr (kIsWide<T>) {
    return {{{first, hn::LoadU(Tag<T>(), result.lanes + kLanes / 2)}}};
  } else {
    return {{first}};
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_PACK_INL_H_
