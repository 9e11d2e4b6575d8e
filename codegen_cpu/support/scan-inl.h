// The running state of a scan, in either reduction layout.
//
//   Scan<OneRow<4>, I32> count;
//   ForEachVector<4>(0, n, [&](int64_t i, auto at) FERRITE_LAMBDA {
//     Store(at, y + i, Get<0>(count.Feed(at, add, Load<I32>(at, x + i))));
//   });
//
// A combiner makes a Tuple of packs from an earlier and a later one. It needs
// no identity, and unused lanes need no care, as they come after all others.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_SCAN_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_SCAN_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_SCAN_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_SCAN_INL_H_
#endif

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/double_word-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/reduction_layout-inl.h"
#include "ferrite/codegen_cpu/support/tuple-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// Each lane gets the one kShift before it; the first kShift get any values.
template <int kShift, class T>
HWY_INLINE Pack<T, 1> ShiftUp(const Pack<T, 1>& x) {
  const Tag<T> d;
  if constexpr (kIsBool<T>) {
    return Cast<Bool>(ShiftUp<kShift>(Cast<I32>(x)));
  } else if constexpr (!kIsWide<T>) {
    return {{hn::SlideUpLanes(d, x.parts[0], kShift)}};
  } else if constexpr (kShift == kLanes / 2) {
    return {{{x.parts[0].low, x.parts[0].low}}};
  } else {
    const Register<T> low = x.parts[0].low, high = x.parts[0].high;
    return {{{hn::SlideUpLanes(d, low, kShift),
              hn::IfThenElse(hn::FirstN(d, kShift),
                             hn::SlideDownLanes(d, low, kLanes / 2 - kShift),
                             hn::SlideUpLanes(d, high, kShift))}}};
  }
}

template <class T, int N>
HWY_INLINE Pack<T, 1> LastLane(const Pack<T, N>& x) {
  if constexpr (kIsBool<T>) {
    return Cast<Bool>(LastLane(Cast<I32>(x)));
  } else if constexpr (kIsWide<T>) {
    const Register<T> last =
        hn::BroadcastLane<kLanes / 2 - 1>(x.parts[N - 1].high);
    return {{{last, last}}};
  } else {
    return {{hn::BroadcastLane<kLanes - 1>(x.parts[N - 1])}};
  }
}

// What the next span of each row starts from.
template <class Layout, class... P>
HWY_INLINE auto RowEnds(const Tuple<P...>& x) {
  if constexpr (Layout::kSharesRow) {
    return MapTuples(
        [](const auto& pack) FERRITE_LAMBDA { return LastLane(pack); }, x);
  } else {
    return x;
  }
}

// Scans the lanes of one part, in rounds of growing distance.
template <int kShift = 1, class Combine, class... T>
HWY_INLINE Tuple<Pack<T, 1>...> ScanLanes(const Combine& combine,
                                          const Tuple<Pack<T, 1>...>& x) {
  if constexpr (kShift == kLanes) {
    return x;
  } else {
    const Pack<Bool, 1> is_done = {{hn::FirstN(Tag<Bool>(), kShift)}};
    const auto earlier = MapTuples(
        [](const auto& pack) FERRITE_LAMBDA { return ShiftUp<kShift>(pack); },
        x);
    return ScanLanes<2 * kShift>(
        combine,
        MapTuples([&](const auto& old, const auto& both)
                      FERRITE_LAMBDA { return Select(is_done, old, both); },
                  x, combine(earlier, x)));
  }
}

// The scan of each row within one span, as if that began the row.
template <class Layout, int N, class Combine, class... T>
HWY_INLINE Tuple<Pack<T, N>...> ScanSpan(const Combine& combine,
                                         const Pack<T, N>&... x) {
  Tuple<Pack<T, N>...> result = MakeTuple(x...);
  if constexpr (Layout::kSharesRow) {
    auto before = Zeros<Tuple<Pack<T, 1>...>>();
    ForEachPart<N>([&](int i) FERRITE_LAMBDA {
      auto part = ScanLanes(combine, MakeTuple(Pack<T, 1>{{x.parts[i]}}...));
      if (i > 0) part = combine(before, part);
      before = RowEnds<Layout>(part);
      result = MapTuples(
          [&](auto whole, const auto& one) FERRITE_LAMBDA {
            whole.parts[i] = one.parts[0];
            return whole;
          },
          result, part);
    });
  }
  return result;
}

}  // namespace internal

template <class Layout, class... T>
class Scan {
 public:
  HWY_INLINE Scan() {}

  // Returns a Tuple with the combination of each row up to each point.
  template <class Span, class Combine, class... Packs>
  HWY_INLINE auto Feed(Span, const Combine& combine, const Packs&... x) {
    auto prefix = internal::ScanSpan<Layout, Span::kParts>(
        combine, Broadcast<Span::kParts>(x)...);
    if (HWY_LIKELY(*started_)) {
      prefix = MapTuples(
          [](const auto& pack)
              FERRITE_LAMBDA { return Broadcast<Span::kParts>(pack); },
          combine(*carry_, prefix));
    }
    started_ = true;
    carry_ = internal::RowEnds<Layout>(prefix);
    return prefix;
  }

 private:
  State<bool> started_;
  State<Tuple<Pack<T, Layout::kRowParts>...>> carry_;
};

// A Scan that adds floats. It carries twice their precision from span to span,
// so its error does not grow with the length of the row.
template <class Layout, class T>
class RunningSum {
 public:
  HWY_INLINE RunningSum() {}

  template <class Span, class Combine, int M>
  HWY_INLINE auto Feed(Span, const Combine& add, const Pack<T, M>& x) {
    const auto own = internal::ScanSpan<Layout, Span::kParts>(
        add, Broadcast<Span::kParts>(x));
    const auto carry = *carry_;
    const auto low = Select(IsFinite(carry.low), carry.low, Splat<T>(0));
    const auto prefix = carry.high + (Get<0>(own) + low);
    carry_ = carry + Get<0>(internal::RowEnds<Layout>(own));
    return MakeTuple(prefix);
  }

 private:
  State<DoubleWord<T, Layout::kRowParts>> carry_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_SCAN_INL_H_
