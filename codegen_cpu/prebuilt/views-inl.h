// Packs from and to the views of primitives.h.

#if defined(FERRITE_CODEGEN_CPU_PREBUILT_VIEWS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_PREBUILT_VIEWS_INL_H_
#undef FERRITE_CODEGEN_CPU_PREBUILT_VIEWS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_PREBUILT_VIEWS_INL_H_
#endif

#include <cstddef>
#include <cstdint>

#include "ferrite/codegen_cpu/prebuilt/primitives.h"
#include "ferrite/codegen_cpu/support/cache-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

using prebuilt::Block;
using prebuilt::Operands;
using prebuilt::Primitive;
using prebuilt::View;

// A function object for an overloaded function of packs.
#define FERRITE_CALL(...)     \
  [](const auto&... operands) \
      FERRITE_LAMBDA { return __VA_ARGS__(operands...); }

template <class T, int N>
T ElementOfPack(const Pack<T, N>&);
template <class P>
using ElementOf = decltype(ElementOfPack(hwy::DeclVal<P>()));

// Goes along one line of a view, a span at a time.
template <class T>
class Cursor {
 public:
  HWY_INLINE Cursor(const View& view, int64_t line)
      : at_(view.data + line * view.pitch), step_(view.step) {}

  template <class Span>
  HWY_INLINE Pack<T, Span::kParts> Read(Span) {
    const std::byte* const first = Advance(Span::kParts);
    return MakePack<T, Span::kParts>([&](int i) FERRITE_LAMBDA {
      const auto part = internal::LoadPart<Held>(
          reinterpret_cast<const Stored<Held>*>(first + i * step_));
      if constexpr (kIsBool<T>) {
        return hn::MaskFromVec(part);
      } else {
        return part;
      }
    });
  }

  // The parts of a view that is written are next to each other.
  template <class Span, int N>
  HWY_INLINE void Write(Span at, const Pack<T, N>& x) {
    auto* const to = reinterpret_cast<Stored<Held>*>(at_);
    at_ += Span::kParts * kLanes * sizeof(*to);
    if constexpr (kIsBool<T>) {
      const auto bits = [](Mask mask) FERRITE_LAMBDA {
        return hn::VecFromMask(Tag<I32>(), mask);
      };
      Store(Padded(at), to, MapParts<I32>(bits, x));
    } else {
      Store(Padded(at), to, x);
    }
  }

  // Asks for what a span some way ahead would read, even past the view's end.
  template <class Span>
  HWY_INLINE void LookAhead(Span at) const {
    Prefetch(at, reinterpret_cast<const Stored<Held>*>(at_),
             kPrefetchBytes / sizeof(Stored<Held>));
  }

  // For a view of states.
  HWY_INLINE std::byte* Advance(int parts) {
    at_ += parts * step_;
    return at_ - parts * step_;
  }

 private:
  using Held = hwy::If<kIsBool<T>, I32, T>;

  std::byte* at_;
  int64_t step_;
};

// Calls `body(first, span)` with whole spans that cover `points` and their
// padding.
template <int kParts, class Body>
HWY_INLINE void ForEachPadded(int64_t points, const Body& body) {
  ForEachVector<kParts, kLanes>(0, (points + kLanes - 1) & -kLanes, body);
}

// The same for exactly `points`. Only the last span may be partial.
template <int kParts, class Body>
HWY_INLINE void ForEachExactly(int64_t points, const Body& body) {
  const int64_t whole = points & -kLanes;
  ForEachVector<kParts, kLanes>(0, whole, body);
  if (whole < points) body(whole, Partial{static_cast<int>(points - whole)});
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
