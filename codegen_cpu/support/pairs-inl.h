// Packs neighbours along K into one element, for a product of integers
// that fit in 16 bits. One instruction then multiplies and adds two pairs.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_PAIRS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_PAIRS_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_PAIRS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_PAIRS_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// `count` rows of `length` at `data` become half as many.
HWY_INLINE void PairRows(int32_t* data, int64_t count, int64_t length) {
  const hn::ScalableTag<int32_t> d;
  for (int64_t row = 0; row < count; row += 2) {
    for (int64_t i = 0; i < length; i += hn::Lanes(d)) {
      const int32_t* from = data + row * length + i;
      const auto high =
          row + 1 < count ? hn::LoadU(d, from + length) : hn::Zero(d);
      hn::StoreU(hn::OrAnd(hn::ShiftLeft<16>(high), hn::LoadU(d, from),
                           hn::Set(d, 0xffff)),
                 d, data + row / 2 * length + i);
    }
  }
}

}  // namespace internal

// These two work in place, on the layouts of callbacks-inl.h.
HWY_INLINE void PairPanels(int32_t* panels, int64_t pitch, int64_t columns,
                           int64_t depth) {
  for (int64_t first = 0; first < columns; first += kPanel, panels += pitch)
    internal::PairRows(panels, depth, kPanel);
}

HWY_INLINE void PairStrip(Matrix<int32_t> strip, int64_t rows, int64_t depth) {
  if (strip.step > 1) return internal::PairRows(strip.data, depth, strip.step);
  const hn::ScalableTag<int32_t> d;
  const hn::Rebind<int16_t, decltype(d)> narrow;
  const hn::Half<decltype(d)> pairs;
  for (int32_t* row = strip.data; rows > 0; --rows, row += strip.pitch) {
    // What lies beyond an odd depth meets a zero in the panels.
    for (int64_t k = 0; k < depth; k += hn::Lanes(d))
      hn::StoreU(
          hn::BitCast(pairs, hn::DemoteTo(narrow, hn::LoadU(d, row + k))),
          pairs, row + k / 2);
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_PAIRS_INL_H_
