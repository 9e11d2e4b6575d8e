// How a template takes its operands from generated code, and hands back
// results.
//
// A callback is called as `callback(batch, i, begin, end, port)`. It runs along
// [begin, end) of its second loop, and gets and puts vectors through `port`.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/transpose-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// Part of a loop.
struct Run {
  static Run Piece(int64_t begin, int64_t length, int64_t limit) {
    return {begin, IndexMin(begin + length, limit)};
  }
  int64_t size() const { return end - begin; }

  int64_t begin, end;
};

// kTransposed is true if the callback's two loops have changed places.
template <bool kTransposed, class Code>
struct Callback {
  static constexpr bool kIsTransposed = kTransposed;
  static constexpr bool kIsDirect = false;
  Code code;
};
template <bool kTransposed, class Code>
HWY_INLINE Callback<kTransposed, Code> Computed(Code code) {
  return {code};
}

// An operand that is used where it lies, at `data[index(batch, i, j)]`.
template <class E, class Index>
struct Direct {
  static constexpr bool kIsDirect = true;
  const E* data;
  Index index;
};
template <class E, class Index>
Direct(const E*, Index) -> Direct<E, Index>;

// A convolution's windows, or its image. `source(batch, i, j)` is the address
// of an element, or null within the padding. Those that follow it lie next to
// it, up to the next multiple of kRun along j.
template <int64_t kRun, class Source>
struct Runs {
  static constexpr bool kIsDirect = true;
  static constexpr int64_t kRunLength = kRun;
  // Where the run that holds `j` ends.
  static int64_t End(int64_t j) { return (j / kRun + 1) * kRun; }

  Source source;
};
template <int64_t kRun, class Source>
HWY_INLINE Runs<kRun, Source> InRuns(Source source) {
  return {source};
}

// What a template reads in place of the padding.
inline constexpr int kMostZeros = 512;
template <class E>
HWY_ALIGN_MAX inline constexpr E kZeros[kMostZeros] = {};

template <class E>
HWY_INLINE const E* OrZeros(const E* address) {
  return address == nullptr ? kZeros<E> : address;
}

// A row in scratch memory, padded to whole vectors.
template <class T>
struct RowPort {
  template <class Span>
  HWY_INLINE auto Get(Span at, int64_t i) const {
    return Load<T>(Padded(at), row + (i - first));
  }
  template <class Span, int N>
  HWY_INLINE void Put(Span at, int64_t i, const Pack<T, N>& x) const {
    Store(Padded(at), row + (i - first), x);
  }

  Stored<T>* row;
  int64_t first;
};

// A direct operand of 8 bits, and the callback for its zero points.
template <class Codes, class ZeroPoints>
struct Centered {
  static constexpr bool kIsDirect = true;
  Codes codes;
  ZeroPoints zero_points;
};
template <class Codes, class ZeroPoints>
Centered(Codes, ZeroPoints) -> Centered<Codes, ZeroPoints>;

// The type of the codes of such an A.
template <class Operand>
using CodeOf =
    hwy::RemoveCvRef<decltype(*hwy::DeclVal<Operand>().codes.source(0, 0, 0))>;

struct NoZeroPoints {
  void code(int64_t /*batch*/, int64_t /*k*/, int64_t begin, int64_t end,
            RowPort<I32> port) const {
    __builtin_memset(port.row, 0, (end - begin) * sizeof(int32_t));
  }
};

// One step along K of a row of panels.
template <class T>
struct PanelPort {
  template <class Span, int N>
  HWY_INLINE void Put(Span at, int64_t i, const Pack<T, N>& x) const {
    const uint64_t column = i - first;
    Store(Padded(at), panels + column / kPanel * pitch + column % kPanel, x);
  }

  Stored<T>* panels;
  int64_t pitch;
  int64_t first;
};

// A pitch for rows of `length` that keeps them in different sets of the cache.
constexpr int64_t PitchFor(int64_t length) {
  return ((length + kPanel - 1) / kPanel | 1) * kPanel;
}

template <class E>
HWY_NOINLINE void TransposeBlock(const E* from, E* to, BlockShape shape) {
  TransposeIn(from, to, shape);
}

// Steps::apart for what TakeStrip returns.
template <class Operand>
inline constexpr int kStepsApart =
    requires { requires Operand::kIsTransposed; } ? kStrip : 1;

// Returns a strip of A. `room` has kStrip rows of `pitch`.
template <class T, class Operand>
HWY_INLINE Matrix<const Stored<T>> TakeStrip(const Operand& callback,
                                             int64_t batch, Run rows, Run depth,
                                             Stored<T>* room, int64_t pitch) {
  if constexpr (Operand::kIsDirect) {
    const int64_t first = callback.index(batch, rows.begin, depth.begin);
    return {callback.data + first,
            callback.index(batch, rows.begin + 1, depth.begin) - first};
  } else if constexpr (Operand::kIsTransposed) {
    for (int64_t k = 0; k < depth.size(); ++k)
      callback.code(batch, depth.begin + k, rows.begin, rows.end,
                    RowPort<T>{room + k * kStrip, rows.begin});
    return {room, 1};
  } else {
    for (int64_t i = 0; i < rows.size(); ++i)
      callback.code(batch, rows.begin + i, depth.begin, depth.end,
                    RowPort<T>{room + i * pitch, depth.begin});
    return {room, pitch};
  }
}

// Fills `runs` for a strip of A.
template <class Operand, class E>
HWY_INLINE void TakeRuns(const Operand& a, int64_t batch, Run rows, Run depth,
                         RowRun<E>* runs) {
  for (int64_t i = 0; i < rows.size(); ++i) {
    RowRun<E>* run = runs;
    for (int64_t k = depth.begin; k < depth.end; k = a.End(k))
      run++->rows[i] = OrZeros(a.source(batch, rows.begin + i, k));
  }
  for (int64_t k = depth.begin; k < depth.end; k = a.End(k))
    runs++->length = IndexMin(a.End(k), depth.end) - k;
}

// Puts `convert(codes)` for a row of A at `to`, which has room for a vector
// more, and `padding` where it has no codes.
template <class D, class Operand, class Convert>
HWY_INLINE void CopyRuns(D d, const Operand& a, int64_t batch, int64_t row,
                         Run depth, hn::TFromD<D>* to, hn::Vec<D> padding,
                         const Convert& convert) {
  constexpr int kWidth = hn::MaxLanes(d);
  for (int64_t k = depth.begin; k < depth.end; k = a.End(k)) {
    const auto* const codes = a.source(batch, row, k);
    // Between bytes, only the bits count.
    using Code = hwy::If<sizeof(*to) == 1, hn::TFromD<D>,
                         hwy::RemoveCvRef<decltype(*codes)>>;
    const auto* const from = reinterpret_cast<const Code*>(codes);
    const int64_t length = IndexMin(a.End(k), depth.end) - k;
    auto* const run = to + (k - depth.begin);
    int64_t j = 0;
    if (from == nullptr) {
      for (; j < length; j += kWidth) hn::StoreU(padding, d, run + j);
      continue;
    }
    // The last access overlaps the one before, as a partial one may be slow.
    const hn::Half<D> half;
    if (length >= kWidth) {
      for (; j < length; j += kWidth) {
        const int64_t at = IndexMin(j, length - kWidth);
        hn::StoreU(convert(internal::LoadRegister(d, from + at)), d, run + at);
      }
    } else if (const int64_t last = length - kWidth / 2; last >= 0) {
      const auto both =
          convert(hn::Combine(d, internal::LoadRegister(half, from + last),
                              internal::LoadRegister(half, from)));
      hn::StoreU(both, d, run);
      hn::StoreU(hn::UpperHalf(half, both), half, run + last);
    } else {
      hn::StoreU(convert(internal::LoadRegister<true>(d, from, length)), d,
                 run);
    }
  }
}

// Returns a block of B, in panels. `spare` has room for one.
template <class T, class Operand>
HWY_INLINE Matrix<const Stored<T>> TakePanels(const Operand& callback,
                                              int64_t batch, Run columns,
                                              Run depth, Stored<T>* room,
                                              Stored<T>* spare) {
  if constexpr (Operand::kIsDirect) {
    const int64_t first = callback.index(batch, depth.begin, columns.begin);
    return {callback.data + first,
            callback.index(batch, depth.begin, columns.begin + kPanel) - first};
  } else {
    const int64_t pitch = (depth.size() | 1) * kPanel;
    // Columns that do not exist must not hold what is slow to multiply.
    if (columns.size() % kPanel != 0)
      __builtin_memset(room + columns.size() / kPanel * pitch, 0,
                       pitch * sizeof(*room));
    if constexpr (Operand::kIsTransposed) {
      for (int64_t k = 0; k < depth.size(); ++k)
        callback.code(batch, depth.begin + k, columns.begin, columns.end,
                      PanelPort<T>{room + k * kPanel, pitch, columns.begin});
    } else {
      const int64_t spare_pitch = PitchFor(depth.size());
      for (int64_t first = 0; first < columns.size(); first += kPanel) {
        const int64_t count = IndexMin(kPanel, columns.size() - first);
        for (int64_t j = 0; j < count; ++j)
          callback.code(batch, columns.begin + first + j, depth.begin,
                        depth.end,
                        RowPort<T>{spare + j * spare_pitch, depth.begin});
        TransposeBlock(spare, room + first / kPanel * pitch,
                       {count, depth.size(), spare_pitch, kPanel});
      }
    }
    return {room, pitch};
  }
}

// Hands the `sums` of up to a strip of rows to the epilogue. `spare` has room
// for them, transposed.
template <class T, class Epilogue>
HWY_INLINE void FinishStrip(const Epilogue& epilogue, int64_t batch, Run rows,
                            Run columns, Matrix<Stored<T>> sums,
                            Stored<T>* spare) {
  if constexpr (Epilogue::kIsTransposed) {
    TransposeBlock(sums.data, spare,
                   {rows.size(), columns.size(), sums.pitch, kStrip});
    for (int64_t j = 0; j < columns.size(); ++j)
      epilogue.code(batch, columns.begin + j, rows.begin, rows.end,
                    RowPort<T>{spare + j * kStrip, rows.begin});
  } else {
    for (int64_t i = 0; i < rows.size(); ++i)
      epilogue.code(batch, rows.begin + i, columns.begin, columns.end,
                    RowPort<T>{sums.data + i * sums.pitch, columns.begin});
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
