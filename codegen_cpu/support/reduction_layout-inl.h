// The two ways in which the lanes of an accumulator relate to rows. Each
// combiner in reduce-inl.h is written once, for either.
//
// A layout names two lengths of pack: kParts, for state that each lane has to
// itself, and kRowParts, for state that belongs to a row.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_REDUCTION_LAYOUT_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_REDUCTION_LAYOUT_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_REDUCTION_LAYOUT_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_REDUCTION_LAYOUT_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <new>

#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// Reverses each run of kRun lanes, or does something else that pairs the two
// halves of the run and is cheaper.
template <int kRun, class V>
HWY_INLINE V Mirror(V v) {
  const hn::DFromV<V> d;
  if constexpr (kRun == hn::MaxLanes(d) && d.MaxBlocks() > 1) {
    return hn::ConcatLowerUpper(d, v, v);
  } else if constexpr (kRun * sizeof(hn::TFromV<V>) == 32) {
    return hn::SwapAdjacentBlocks(v);
  } else if constexpr (kRun == 4) {
    return hn::Reverse4(d, v);
  } else {
    return hn::Reverse2(d, v);
  }
}

// Gives each lane the combination by `f` of its run of kRun lanes.
template <int kRun, class T, class F>
HWY_INLINE Pack<T, 1> FoldLanes(const Pack<T, 1>& x, F f) {
  if constexpr (kRun == 1) {
    return x;
  } else if constexpr (kIsWide<T> && kRun == kLanes) {
    const Pack<T, 1> swapped = {{{x.parts[0].high, x.parts[0].low}}};
    return FoldLanes<kRun / 2>(f(x, swapped), f);
  } else {
    const Pack<T, 1> mirrored =
        Map<T>([](Register<T> v) FERRITE_LAMBDA { return Mirror<kRun>(v); }, x);
    return FoldLanes<kRun / 2>(f(x, mirrored), f);
  }
}

}  // namespace internal

// All lanes work on one row.
template <int N>
struct OneRow {
  static constexpr int kParts = N;
  static constexpr int kRowParts = 1;
  static constexpr bool kSharesRow = true;

  // How many inputs the span gives each row.
  template <class Span>
  static int Count(Span at) {
    return at.count;
  }

  // The first input of each row.
  template <class T, int M>
  static HWY_INLINE Pack<T, 1> Lead(const Pack<T, M>& x) {
    return Splat<T>(Scalar(x));
  }

  // Inputs for all the lanes of the accumulator: `x` as far as the span goes,
  // and then `identity`.
  template <class Span, class T, int M>
  static HWY_INLINE Pack<T, N> Pad(Span at, const Pack<T, M>& x,
                                   const Pack<T, 1>& identity) {
    const auto filled = FillUnused(at, x, identity);
    if constexpr (Span::kParts == N) {
      return filled;
    } else {
      Pack<T, N> padded = Broadcast<N>(identity);
      ForEachPart<Span::kParts>(
          [&](int i) FERRITE_LAMBDA { padded.parts[i] = filled.parts[i]; });
      return padded;
    }
  }

  // Combines the lanes of each row by `f`, a commutative function of two packs
  // of one part.
  template <class T, int M, class F>
  static HWY_INLINE Pack<T, 1> Fold(const Pack<T, M>& x, F f) {
    return internal::FoldLanes<kLanes>(FoldParts(x, f), f);
  }
};

// Each lane has a row of its own. Its members are those of OneRow.
template <int N>
struct RowPerLane {
  static constexpr int kParts = N;
  static constexpr int kRowParts = N;
  static constexpr bool kSharesRow = false;

  template <class Span>
  static int Count(Span) {
    return 1;
  }

  template <class T, int M>
  static HWY_INLINE Pack<T, N> Lead(const Pack<T, M>& x) {
    return Broadcast<N>(x);
  }

  template <class Span, class T, int M>
  static HWY_INLINE Pack<T, N> Pad(Span, const Pack<T, M>& x,
                                   const Pack<T, 1>&) {
    return Broadcast<N>(x);
  }

  template <class T, class F>
  static HWY_INLINE Pack<T, N> Fold(const Pack<T, N>& x, F) {
    return x;
  }
};

// One member of an accumulator's state. It is copied in and out whole, by
// accesses that may alias any type, so no reference to a V leads into it.
//
// Scratch memory holds accumulators of different types in turn. Besides, GCC 12
// takes two paths to one member of a struct in memory for different objects,
// and moves a load above the loop that stores it.
template <class V>
class __attribute__((may_alias)) State {
 public:
  HWY_INLINE State() : value_(Zeros<V>()) {}
  HWY_INLINE explicit State(V value) : value_(value) {}

  HWY_INLINE V operator*() const { return value_; }
  HWY_INLINE State& operator=(V value) {
    value_ = value;
    return *this;
  }

 private:
  V value_;
};

// Accumulators for a block of neighbouring rows, one for each span of the
// vector loop, in scratch memory of kBytesPerPoint for each row. `point` is
// where a span starts within the block. A Combiner must keep all in States.
template <int kBytesPerPoint, template <class...> class Combiner, class... T>
class Accumulators {
 public:
  template <class Span>
  using Accumulator = Combiner<RowPerLane<Span::kParts>, T...>;

  explicit Accumulators(std::byte* memory) : memory_(memory) {}

  template <class Span>
  HWY_INLINE void Reset(Span at, int64_t point) const {
    new (Address(at, point)) Accumulator<Span>;
  }

  template <class Span>
  HWY_INLINE Accumulator<Span>& At(Span at, int64_t point) const {
    return *static_cast<Accumulator<Span>*>(Address(at, point));
  }

 private:
  template <class Span>
  HWY_INLINE void* Address(Span, uint64_t point) const {
    constexpr size_t kPartBytes = sizeof(Accumulator<Partial>);
    static_assert(kPartBytes <= kBytesPerPoint * kLanes);
    static_assert(sizeof(Accumulator<Span>) <= kPartBytes * Span::kParts);
    return memory_ + point / kLanes * kPartBytes;
  }

  std::byte* memory_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_REDUCTION_LAYOUT_INL_H_
