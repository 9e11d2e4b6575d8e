// The inner loops of a GEMM: a strip of rows times packed panels.
//
// A *panel* is kPanel neighbouring columns, with all of them side by side for
// each step along K. A *register tile* of a few rows by one or more panels
// stays in registers for all of K. Each sum is formed in the same order
// whichever register tile it falls in.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_MICROKERNEL_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_MICROKERNEL_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_MICROKERNEL_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_MICROKERNEL_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

inline constexpr int kPanel = 16;

// Elements `pitch` apart from row to row, and `step` apart within one.
template <class E>
struct Matrix {
  E* data;
  int64_t pitch;
  int64_t step = 1;
};

template <class E>
struct StripGemm {
  Matrix<const E> a;
  Matrix<const E> panels;  // a row is a panel
  Matrix<E> sums;          // padded to whole panels
  int64_t rows, columns, depth;
  bool accumulates = false;
  // Memory that is about to be needed after the last panel, if any.
  const E* next_panel = nullptr;
};

namespace internal {

// The registers left for sums.
inline constexpr int kSumRegisters =
    HWY_MAX_BYTES == 64 || HWY_ARCH_ARM_A64 ? 24 : 12;

template <class E>
inline constexpr int kPanelRegisters = kPanel * sizeof(E) / HWY_MAX_BYTES;

template <class E>
inline constexpr int kRegisterTileRows =
    IndexMin(6, kSumRegisters / kPanelRegisters<E>);

// Fewer rows take more panels, to have enough independent sums.
template <class E, int kRows>
inline constexpr int kRegisterTilePanels =
    kSumRegisters >= 4 * kRows * kPanelRegisters<E>   ? 4
    : kSumRegisters >= 2 * kRows * kPanelRegisters<E> ? 2
                                                      : 1;

// Also fetches a line of each panel at `ahead` for every four steps.
template <class E, bool kPaired, int kRows, int kPanels>
HWY_NOINLINE void MultiplyRegisterTile(const StripGemm<E>& strip, int64_t row,
                                       int64_t panel, const E* ahead) {
  const hn::ScalableTag<E> d;
  constexpr int kPerPanel = kPanelRegisters<E>;
  constexpr int kAcross = kPanels * kPerPanel;
  constexpr int kWidth = hn::MaxLanes(d);
  hn::Vec<decltype(d)> sums[kRows][kAcross];
  const E* rows[kRows];
  FERRITE_UNROLL
  for (int i = 0; i < kRows; ++i) {
    rows[i] = strip.a.data + (row + i) * strip.a.pitch;
    FERRITE_UNROLL
    for (int j = 0; j < kAcross; ++j) sums[i][j] = hn::Zero(d);
  }
  const int64_t pitch = strip.panels.pitch, step = strip.a.step;
  const E* b = strip.panels.data + panel * pitch;
  int64_t along = 0;
  const auto advance = [&]() FERRITE_LAMBDA {
    const auto columns = [&](int j) FERRITE_LAMBDA {
      return hn::LoadU(d, b + j / kPerPanel * pitch + j % kPerPanel * kWidth);
    };
    const auto factor = [&](int i) FERRITE_LAMBDA {
      return hn::Set(d, ReadElement(rows[i] + along));
    };
    // Whichever side is shorter waits in the spare registers.
    FERRITE_UNROLL
    for (int n = 0; n < kRows * kAcross; ++n) {
      const int i = kAcross <= kRows ? n / kAcross : n % kRows;
      const int j = kAcross <= kRows ? n % kAcross : n / kRows;
      if constexpr (kPaired) {
        const hn::Repartition<int16_t, decltype(d)> halves;
        sums[i][j] = hn::Add(sums[i][j], hn::WidenMulPairwiseAdd(
                                             d, hn::BitCast(halves, factor(i)),
                                             hn::BitCast(halves, columns(j))));
      } else {
        sums[i][j] = hn::MulAdd(factor(i), columns(j), sums[i][j]);
      }
    }
    along += step;
    b += kPanel;
  };
  for (int64_t left = strip.depth / 4; left > 0; --left) {
    FERRITE_UNROLL
    for (int j = 0; j < kPanels; ++j)
      __builtin_prefetch(ahead + j * pitch, 0, 2);
    ahead += kPanel;
    FERRITE_UNROLL
    for (int n = 0; n < 4; ++n) advance();
  }
  for (int64_t left = strip.depth % 4; left > 0; --left) advance();

  E* const to = strip.sums.data + row * strip.sums.pitch + panel * kPanel;
  const int64_t sum_pitch = strip.sums.pitch;
  const bool accumulates = strip.accumulates;
  FERRITE_UNROLL
  for (int n = 0; n < kRows * kAcross; ++n) {
    E* const at = to + n / kAcross * sum_pitch + n % kAcross * kWidth;
    const auto sum = sums[n / kAcross][n % kAcross];
    hn::StoreU(accumulates ? hn::Add(sum, hn::LoadU(d, at)) : sum, d, at);
  }
}

// For `rows` of at most kRows, and the panels [panel, end).
template <class E, bool kPaired, int kRows = kRegisterTileRows<E>>
HWY_INLINE void MultiplyRows(const StripGemm<E>& strip, int64_t row,
                             int64_t rows, int64_t panel, int64_t end,
                             const E* ahead) {
  if constexpr (kRows > 1) {
    if (rows < kRows)
      return MultiplyRows<E, kPaired, kRows - 1>(strip, row, rows, panel, end,
                                                 ahead);
  }
  constexpr int kPanels = kRegisterTilePanels<E, kRows>;
  for (; panel + kPanels <= end; panel += kPanels)
    MultiplyRegisterTile<E, kPaired, kRows, kPanels>(strip, row, panel, ahead);
  for (; panel < end; ++panel)
    MultiplyRegisterTile<E, kPaired, kRows, 1>(strip, row, panel, ahead);
}

}  // namespace internal

// A panel stays in the first-level cache while all rows pass over it. Meanwhile
// each register tile fetches a quarter of the next. With kPaired, each element
// is two steps along K; see pairs-inl.h.
template <class E, bool kPaired = false>
HWY_NOINLINE void MultiplyStrip(const StripGemm<E>& strip) {
  constexpr int kRows = internal::kRegisterTileRows<E>;
  const int64_t together =
      strip.rows < kRows ? 4 : internal::kRegisterTilePanels<E, kRows>;
  const int64_t panels = (strip.columns + kPanel - 1) / kPanel;
  for (int64_t panel = 0; panel < panels; panel += together) {
    const int64_t end = IndexMin(panel + together, panels);
    const E* next = end < panels ? strip.panels.data + end * strip.panels.pitch
                    : strip.next_panel != nullptr ? strip.next_panel
                                                  : strip.panels.data;
    for (int64_t row = 0; row < strip.rows; row += kRows) {
      internal::MultiplyRows<E, kPaired>(
          strip, row, strip.rows - row, panel, end,
          next + row / kRows % 4 * (strip.depth / 4) * kPanel);
    }
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_MICROKERNEL_INL_H_
