// Products of a few rows with a matrix that a callback yields. Each vector of
// that meets all the rows while it is in a register, and is never stored.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_FEW_ROWS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_FEW_ROWS_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_FEW_ROWS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_FEW_ROWS_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// Multiplies what B yields by kRows of A.
template <class T, int kRows>
struct DotPort {
  // Few rows need more sums to hide the latency of each addition.
  static constexpr int kParts = kRows <= 2 ? 4 : kRows <= 4 ? 2 : 1;

  template <class Span, int N>
  HWY_INLINE void Put(Span at, int64_t i, const Pack<T, N>& x) const {
    const auto weights = FillUnused(at, x, Splat<T>(0));
    FERRITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto a = Load<T>(at, rows.data + row * rows.pitch + (i - first));
      ForEachPart<Span::kParts>([&](int part) FERRITE_LAMBDA {
        Register<T>& sum = sums[row].parts[part % kParts];
        sum = hn::MulAdd(weights.parts[part], a.parts[part], sum);
      });
    }
  }

  Matrix<const Stored<T>> rows;
  int64_t first;
  Pack<T, kParts>* sums;
};

// Lane i of the result is the sum of the lanes of `vectors[i]`.
template <class T, int kCount = kLanes>
HWY_INLINE Register<T> SumEach(const Register<T>* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    const Tag<T> d;
    const auto low = SumEach<T, kCount / 2>(vectors);
    const auto high = SumEach<T, kCount / 2>(vectors + kCount / 2);
    return hn::Add(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }
}

// Adds to `sums` the dot along `depth` of each of `rows` with each of the
// `lines` that `callback` yields. Rows of `sums` are padded to whole vectors.
template <class T, int kRows, OfKnownKind Callback>
HWY_INLINE void AddDots(const Callback& callback, int64_t batch, Run lines,
                        Run depth, Matrix<const Stored<T>> rows,
                        Matrix<Stored<T>> sums) {
  using Port = DotPort<T, kRows>;
  const auto add = [](auto x, auto y) FERRITE_LAMBDA { return x + y; };
  HWY_ASSUME(depth.begin >= 0);
  for (int64_t left = 0; left < lines.size(); left += kLanes) {
    Register<T> folded[kRows][kLanes];
    Clear(folded);
    const Run some = Run::Piece(lines.begin + left, kLanes, lines.end);
    const auto& held = Hold<T>(callback, batch, some, depth);
    for (int64_t j = 0; j < some.size(); ++j) {
      Pack<T, Port::kParts> parts[kRows];
      Clear(parts);
      held.code(batch, some.begin + j, depth.begin, depth.end,
                Port{rows, depth.begin, parts});
      FERRITE_UNROLL
      for (int row = 0; row < kRows; ++row)
        folded[row][j] = FoldParts(parts[row], add).parts[0];
    }
    for (int row = 0; row < kRows; ++row) {
      Stored<T>* const to = sums.data + row * sums.pitch + left;
      hn::StoreU(hn::Add(hn::LoadU(Tag<T>(), to), SumEach<T>(folded[row])),
                 Tag<T>(), to);
    }
  }
}

// Adds what a callback yields of one panel to kRows sums, each by its weight.
template <class T, int kRows>
struct WeighingPort {
  template <class Span, int N>
  HWY_INLINE void Put(Span, int64_t i, const Pack<T, N>& x) const {
    FERRITE_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto weight = hn::Set(Tag<T>(), weights.data[row * weights.pitch]);
      ForEachPart<Span::kParts>([&](int part) FERRITE_LAMBDA {
        Register<T>& sum = sums[row].parts[(i - first) / kLanes + part];
        sum = hn::MulAdd(weight, x.parts[part % N], sum);
      });
    }
  }

  Matrix<const Stored<T>> weights;
  int64_t first;
  Pack<T, kPanel / kLanes>* sums;
};

// Adds to each row of `sums` the `lines` that `callback` yields, by that row's
// `weights`. Rows of `sums` are padded to whole panels.
template <class T, int kRows, class Callback>
HWY_INLINE void AddWeighted(const Callback& callback, int64_t batch, Run lines,
                            int64_t columns, Matrix<const Stored<T>> weights,
                            Matrix<Stored<T>> sums) {
  const Whole<kPanel / kLanes> at;
  const auto add_panel = [&](const auto& held, Run some, int64_t left,
                             int64_t width) FERRITE_LAMBDA {
    Pack<T, kPanel / kLanes> parts[kRows];
    FERRITE_UNROLL
    for (int row = 0; row < kRows; ++row)
      parts[row] = Load<T>(at, sums.data + row * sums.pitch + left);
    for (int64_t j = some.begin; j < some.end; ++j) {
      held.code(batch, lines.begin + j, left, left + width,
                WeighingPort<T, kRows>{
                    {weights.data + j, weights.pitch}, left, parts});
    }
    FERRITE_UNROLL
    for (int row = 0; row < kRows; ++row)
      Store(at, sums.data + row * sums.pitch + left, parts[row]);
  };
  const int64_t whole = columns / kPanel * kPanel;
  // A few lines at a time, so that memory is read nearly in order.
  constexpr int64_t kLines = 8;
  for (int64_t top = 0; top < lines.size(); top += kLines) {
    const Run some = Run::Piece(top, kLines, lines.size());
    const auto& held = Hold<T>(
        callback, batch, {lines.begin + some.begin, lines.begin + some.end},
        {0, columns});
    for (int64_t left = 0; left < whole; left += kPanel)
      add_panel(held, some, left, kPanel);
    if (whole < columns) add_panel(held, some, whole, columns - whole);
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
