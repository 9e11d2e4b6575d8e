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

#include "ferrite/codegen_cpu/support/dot_product-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

inline constexpr int kPanel = 16;
// The rows that are multiplied, and finished, together.
inline constexpr int kStrip = 48;

// Elements `pitch` apart from row to row.
template <class E>
struct Matrix {
  E* data;
  int64_t pitch;
};

// Some steps along K, for which each row of a strip has a place of its own.
template <class E>
struct RowRun {
  int64_t length;
  const E* rows[kStrip];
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
  // If not null, A is these runs, which add up to the depth.
  const RowRun<E>* runs = nullptr;
};

namespace internal {

// The registers left for sums.
inline constexpr int kSumRegisters =
    HWY_MAX_BYTES == 64 || HWY_ARCH_ARM_A64 ? 24 : 12;

template <class E>
inline constexpr int kPanelRegisters = kPanel * sizeof(E) / HWY_MAX_BYTES;

// The products of bytes may take two more registers on their way.
template <class E, Steps kSteps = Steps{}>
inline constexpr int kRegisterTileRows =
    IndexMin(kSteps.pack == 4 && !kSteps.uses_dot_product ? 4 : 6,
             kSumRegisters / kPanelRegisters<E>);

// Fewer rows take more panels, to have enough independent sums.
template <class E, int kRows>
inline constexpr int kRegisterTilePanels =
    kSumRegisters >= 4 * kRows * kPanelRegisters<E>   ? 4
    : kSumRegisters >= 2 * kRows * kPanelRegisters<E> ? 2
                                                      : 1;

// A register tile of kRows by kAcross registers. `b` is its first panel.
template <class E, Steps kSteps, int kRows, int kAcross>
class RegisterTile {
 public:
  HWY_INLINE RegisterTile(const E* b, int64_t pitch, const E* ahead)
      : b_(b), pitch_(pitch), ahead_(ahead) {
    Clear(sums_);
  }

  // Also fetches a line of each panel `ahead` for every four steps.
  HWY_INLINE void Add(const E* const (&rows)[kRows], int64_t depth) {
    int64_t k = 0;
    for (; k + 4 <= depth; k += 4, ahead_ += kPanel) {
      FERRITE_UNROLL
      for (int j = 0; j < kAcross; j += kPerPanel)
        __builtin_prefetch(ahead_ + j / kPerPanel * pitch_, 0, 2);
      FERRITE_UNROLL
      for (int n = 0; n < 4; ++n) Step(rows, k + n);
    }
    for (; k < depth; ++k) Step(rows, k);
  }

  HWY_INLINE void Store(E* to, int64_t pitch, bool accumulates) {
    FERRITE_UNROLL
    for (int i = 0; i < kRows; ++i, to += pitch) {
      FERRITE_UNROLL
      for (int j = 0; j < kAcross; ++j) {
        E* const at = to + j * kWidth;
        hn::StoreU(accumulates ? hn::Add(sums_[i][j], hn::LoadU(D(), at))
                               : sums_[i][j],
                   D(), at);
      }
    }
  }

 private:
  using D = hn::ScalableTag<E>;
  static constexpr int kPerPanel = kPanelRegisters<E>;
  static constexpr int kWidth = hn::MaxLanes(D());

  HWY_INLINE void Step(const E* const (&rows)[kRows], int64_t k) {
    // Whichever side is shorter waits in the spare registers.
    FERRITE_UNROLL
    for (int n = 0; n < kRows * kAcross; ++n) {
      const int i = kAcross <= kRows ? n / kAcross : n % kRows;
      const int j = kAcross <= kRows ? n % kAcross : n / kRows;
      sums_[i][j] = AddProducts<kSteps>(
          hn::Set(D(), ReadElement(rows[i] + k * kSteps.apart)),
          hn::LoadU(D(), b_ + j / kPerPanel * pitch_ + j % kPerPanel * kWidth),
          sums_[i][j]);
    }
    b_ += kPanel;
  }

  hn::Vec<D> sums_[kRows][kAcross];
  const E* b_;
  int64_t pitch_;
  const E* ahead_;
};

// Takes a register tile down the rows [row, end), from `panel` on. Each of its
// places fetches a quarter of the panels at `next`.
template <class E, Steps kSteps, int kRows, int kAcross>
HWY_NOINLINE void MultiplyColumn(const StripGemm<E>& strip, int64_t row,
                                 int64_t end, int64_t panel, const E* next) {
  for (int turn = 0; row < end; row += kRows, ++turn) {
    RegisterTile<E, kSteps, kRows, kAcross> tile(
        strip.panels.data + panel * strip.panels.pitch, strip.panels.pitch,
        next + (turn & 3) * (strip.depth >> 2) * kPanel);
    const RowRun<E>* run = strip.runs;
    for (int64_t remaining = strip.depth; remaining > 0;) {
      const E* rows[kRows];
      int64_t length = remaining;
      if (run == nullptr) {
        FERRITE_UNROLL
        for (int i = 0; i < kRows; ++i)
          rows[i] = strip.a.data + (row + i) * strip.a.pitch;
      } else {
        FERRITE_UNROLL
        for (int i = 0; i < kRows; ++i) rows[i] = run->rows[row + i];
        length = run++->length;
      }
      tile.Add(rows, length);
      remaining -= length;
    }
    tile.Store(strip.sums.data + row * strip.sums.pitch + panel * kPanel,
               strip.sums.pitch, strip.accumulates);
  }
}

// For the rows from `row` on, and the panels [panel, end).
template <class E, Steps kSteps, int kRows = kRegisterTileRows<E, kSteps>>
HWY_INLINE void MultiplyRows(const StripGemm<E>& strip, int64_t row,
                             int64_t panel, int64_t end, const E* next) {
  constexpr int kPanels = kRegisterTilePanels<E, kRows>,
                kPerPanel = kPanelRegisters<E>;
  constexpr bool kIsTallest = kRows == kRegisterTileRows<E, kSteps>;
  const int64_t last = kIsTallest ? strip.rows / kRows * kRows : row + kRows;
  if (row < last && last <= strip.rows) {
    int64_t first = panel;
    // Half of the last panel may be padding.
    if constexpr (kIsTallest && kPanels == 1 && kPerPanel > 1) {
      if (strip.columns <= first * kPanel + kPanel / 2)
        MultiplyColumn<E, kSteps, kRows, kPerPanel / 2>(strip, row, last,
                                                        first++, next);
    }
    for (; first + kPanels <= end; first += kPanels)
      MultiplyColumn<E, kSteps, kRows, kPanels * kPerPanel>(strip, row, last,
                                                            first, next);
    for (; first < end; ++first)
      MultiplyColumn<E, kSteps, kRows, kPerPanel>(strip, row, last, first,
                                                  next);
    row = last;
  }
  if constexpr (kRows > 1) {
    if (row < strip.rows)
      MultiplyRows<E, kSteps, kRows - 1>(strip, row, panel, end, next);
  }
}

}  // namespace internal

// A panel stays in the first-level cache while all rows pass over it.
template <class E, Steps kSteps = Steps{}>
HWY_NOINLINE void MultiplyStrip(const StripGemm<E>& strip) {
  if constexpr (MayHaveDotProduct(kSteps.pack) && !kSteps.uses_dot_product) {
    constexpr Steps kFaster = {kSteps.apart, kSteps.pack, false, true};
    if (HasDotProduct()) return MultiplyStrip<E, kFaster>(strip);
  }
  constexpr int kRows = internal::kRegisterTileRows<E, kSteps>;
  const int64_t together =
      strip.rows < kRows ? 4 : internal::kRegisterTilePanels<E, kRows>;
  const int64_t panels = (strip.columns + kPanel - 1) / kPanel;
  for (int64_t panel = 0; panel < panels; panel += together) {
    const int64_t end = IndexMin(panel + together, panels);
    const E* next = end < panels ? strip.panels.data + end * strip.panels.pitch
                    : strip.next_panel != nullptr ? strip.next_panel
                                                  : strip.panels.data;
    internal::MultiplyRows<E, kSteps>(strip, 0, panel, end, next);
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_MICROKERNEL_INL_H_
