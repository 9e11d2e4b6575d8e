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

#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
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

// Interleaves the steps of a panel of bytes, two at a time, less their zero
// points.
template <class E>
HWY_NOINLINE void PairPanel(const E* from, const int32_t* zero_points,
                            int64_t depth, int32_t* to) {
  constexpr int kBytesAhead = 4096;
  const hn::ScalableTag<int16_t> d;
  const hn::Repartition<int32_t, decltype(d)> pairs;
  const hn::Rebind<E, decltype(d)> bytes;
  const hn::Half<decltype(bytes)> half;
  constexpr int kWidth = hn::MaxLanes(pairs);
  hn::Vec<decltype(d)> centers[kPanel / kWidth];
  for (int j = 0; j < kPanel / kWidth; ++j)
    centers[j] =
        hn::DupEven(hn::BitCast(d, hn::LoadU(pairs, zero_points + j * kWidth)));
  const auto pair = [&](int j, int next) FERRITE_LAMBDA {
    const auto step = [&](int offset) FERRITE_LAMBDA {
      return hn::ZeroExtendVector(bytes,
                                  hn::LoadU(half, from + offset + j * kWidth));
    };
    return hn::BitCast(
        pairs, hn::Sub(hn::PromoteTo(d, hn::InterleaveWholeLower(bytes, step(0),
                                                                 step(next))),
                       centers[j]));
  };
  for (; depth >= 2; depth -= 2, from += 2 * kPanel, to += kPanel) {
    __builtin_prefetch(from + kBytesAhead);
    FERRITE_UNROLL
    for (int j = 0; j < kPanel / kWidth; ++j)
      hn::StoreU(pair(j, kPanel), pairs, to + j * kWidth);
  }
  for (int j = 0; depth == 1 && j < kPanel / kWidth; ++j)
    hn::StoreU(hn::And(pair(j, 0), hn::Set(pairs, 0xffff)), pairs,
               to + j * kWidth);
}

}  // namespace internal

// These two work in place, on the layouts of callbacks-inl.h.
HWY_INLINE void PairPanels(int32_t* panels, int64_t pitch, int64_t columns,
                           int64_t depth) {
  for (int64_t first = 0; first < columns; first += kPanel, panels += pitch)
    internal::PairRows(panels, depth, kPanel);
}

HWY_INLINE void PairStrip(Matrix<int32_t> strip, int apart, int64_t rows,
                          int64_t depth) {
  if (apart > 1) return internal::PairRows(strip.data, depth, apart);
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

// Puts a strip of A in `to`, in pairs. Its rows have room for a vector more.
template <class Operand>
HWY_INLINE void TakePairedStrip(const Operand& a, int64_t batch, Run rows,
                                Run depth, Matrix<int32_t> to) {
  const hn::ScalableTag<int16_t> d;
  int32_t zero_points[kStrip + kPanel];
  TakeZeroPoints(a.zero_points, batch, rows, zero_points);
  a.codes.ForEachPiece(
      batch, rows, depth,
      [&](int64_t i, int64_t, Run piece, const auto* codes) FERRITE_LAMBDA {
        const auto zero = hn::Set(d, static_cast<int16_t>(zero_points[i]));
        auto* const row = reinterpret_cast<int16_t*>(to.data + i * to.pitch);
        CopyRun(d, codes, piece.size(), row + (piece.begin - depth.begin),
                hn::Zero(d),
                [&](auto v) FERRITE_LAMBDA { return hn::Sub(v, zero); });
      });
}

// Puts a block of B in `room`, in pairs, and returns it.
template <class Operand>
HWY_INLINE Matrix<const int32_t> TakePairedPanels(const Operand& b,
                                                  int64_t batch, Run columns,
                                                  Run depth, int32_t* room) {
  const int64_t pitch = ((depth.size() + 1) / 2 | 1) * kPanel;
  for (int64_t first = 0; first < columns.size(); first += kPanel) {
    const Run panel = Run::Piece(columns.begin + first, kPanel, columns.end);
    int32_t zero_points[kPanel] = {};
    TakeZeroPoints(b.zero_points, batch, panel, zero_points);
    internal::PairPanel(
        b.codes.data + b.codes.index(batch, depth.begin, panel.begin),
        zero_points, depth.size(), room + first / kPanel * pitch);
  }
  return {room, pitch};
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_PAIRS_INL_H_
