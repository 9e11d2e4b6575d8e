// How a template takes its operands from generated code, and hands back
// results.
//
// A callback is called as `callback(batch, i, begin, end, port)`. It runs along
// [begin, end) of its second loop, and gets and puts vectors through `port`.
//
// Templates ask for a block of lines at a time, by RunLines or Hold. So they
// also serve callbacks that are interpreted, which overload those two.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/transpose-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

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

// Runs `callback` along `lanes`, for each of `lines`. `port` is the first's.
template <bool kTransposed, class Code, class Port>
HWY_INLINE void RunLines(const Callback<kTransposed, Code>& callback,
                         int64_t batch, Run lines, Run lanes,
                         const Port& port) {
  for (int64_t i = 0; i < lines.size(); ++i)
    callback.code(batch, lines.begin + i, lanes.begin, lanes.end, port.Line(i));
}

// Returns a callback whose `code` serves any part of that block, of at most
// kPanel lines, until the next is held. It yields a T.
template <class T, bool kTransposed, class Code>
HWY_INLINE const Callback<kTransposed, Code>& Hold(
    const Callback<kTransposed, Code>& callback, int64_t /*batch*/,
    Run /*lines*/, Run /*lanes*/) {
  return callback;  // NOLINT(bugprone-return-const-ref-from-parameter)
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

// Calls `visit(number, piece)` for what each run of `length` has of `depth`.
template <class Visit>
HWY_INLINE void CutIntoRuns(Run depth, int64_t length, const Visit& visit) {
  int64_t end = depth.begin / length * length;
  for (int64_t number = 0, k = depth.begin; k < depth.end; k = end) {
    end += length;
    visit(number++, Run{k, IndexMin(end, depth.end)});
  }
}

// A convolution's windows, or its image. `source(batch, i, j)` is the address
// of an element, or null within the padding. Those that follow it lie next to
// it, up to the next multiple of kRun along j.
template <int64_t kRun, class Source>
struct Runs {
  using Element = hwy::RemoveCvRef<decltype(*hwy::DeclVal<Source>()(0, 0, 0))>;
  static constexpr bool kIsDirect = true;
  static constexpr int64_t length() { return kRun; }

  // Calls `visit(i, address)` for line i of `lines`. `piece` is part of a run.
  template <class Visit>
  HWY_INLINE void ForEachLine(int64_t batch, Run lines, Run piece,
                              const Visit& visit) const {
    for (int64_t i = 0; i < lines.size(); ++i)
      visit(i, source(batch, lines.begin + i, piece.begin));
  }

  // Calls `visit(i, number, piece, address)` for the pieces of `depth` in each
  // of `lines`. Those of one line come in order.
  template <class Visit>
  HWY_INLINE void ForEachPiece(int64_t batch, Run lines, Run depth,
                               const Visit& visit) const {
    for (int64_t i = 0; i < lines.size(); ++i) {
      CutIntoRuns(depth, kRun, [&](int64_t number, Run piece) FERRITE_LAMBDA {
        visit(i, number, piece, source(batch, lines.begin + i, piece.begin));
      });
    }
  }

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

// Converts `count` elements into a row that is padded to whole vectors.
template <class T, class From>
HWY_INLINE void WidenRun(const Stored<From>* from, int64_t count,
                         Stored<T>* to) {
  ForEachVector<1>(0, count, [&](int64_t i, auto at) FERRITE_LAMBDA {
    Store(Padded(at), to + i, Cast<T>(Load<From>(at, from + i)));
  });
}

// A row in scratch memory, padded to whole vectors. The next is `pitch` on.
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

  HWY_INLINE RowPort Line(int64_t i) const {
    return {row + i * pitch, first, pitch};
  }

  Stored<T>* row;
  int64_t first;
  int64_t pitch = 0;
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
using CodeOf = typename decltype(Operand::codes)::Element;

struct NoZeroPoints {};

// Puts those of the operand's rows or columns `lanes` at `to`.
template <class ZeroPoints>
HWY_INLINE void TakeZeroPoints(const ZeroPoints& zero_points, int64_t batch,
                               Run lanes, int32_t* to) {
  RunLines(zero_points, batch, {0, 1}, lanes, RowPort<I32>{to, lanes.begin});
}
HWY_INLINE void TakeZeroPoints(NoZeroPoints, int64_t /*batch*/, Run lanes,
                               int32_t* to) {
  __builtin_memset(to, 0, lanes.size() * sizeof(*to));
}

// One step along K of a row of panels.
template <class T>
struct PanelPort {
  template <class Span, int N>
  HWY_INLINE void Put(Span at, int64_t i, const Pack<T, N>& x) const {
    const uint64_t column = i - first;
    Store(Padded(at), panels + column / kPanel * pitch + column % kPanel, x);
  }

  HWY_INLINE PanelPort Line(int64_t i) const {
    return {panels + i * kPanel, pitch, first};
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

// True unless a callback has to be asked whether it is direct or transposed.
// Such a one overloads what follows.
template <class Operand>
concept OfKnownKind =
    Operand::kIsDirect || requires { Operand::kIsTransposed; };

// Steps::apart for what TakeStrip returns.
template <class Operand>
inline constexpr int kStepsApart =
    requires { requires Operand::kIsTransposed; } ? kStrip : 1;

// Returns a strip of A. `room` has kStrip rows of `pitch`.
template <class T, OfKnownKind Operand>
HWY_INLINE Matrix<const Stored<T>> TakeStrip(const Operand& callback,
                                             int64_t batch, Run rows, Run depth,
                                             Stored<T>* room, int64_t pitch) {
  if constexpr (Operand::kIsDirect) {
    const int64_t first = callback.index(batch, rows.begin, depth.begin);
    return {callback.data + first,
            callback.index(batch, rows.begin + 1, depth.begin) - first};
  } else if constexpr (Operand::kIsTransposed) {
    RunLines(callback, batch, depth, rows,
             RowPort<T>{room, rows.begin, kStrip});
    return {room, 1};
  } else {
    RunLines(callback, batch, rows, depth,
             RowPort<T>{room, depth.begin, pitch});
    return {room, pitch};
  }
}

// Fills `runs` for a strip of A.
template <class Operand, class E>
HWY_INLINE void TakeRuns(const Operand& a, int64_t batch, Run rows, Run depth,
                         RowRun<E>* runs) {
  a.ForEachPiece(
      batch, rows, depth,
      [&](int64_t i, int64_t number, Run, const E* address)
          FERRITE_LAMBDA { runs[number].rows[i] = OrZeros(address); });
  CutIntoRuns(depth, a.length(), [&](int64_t number, Run piece) FERRITE_LAMBDA {
    runs[number].length = piece.size();
  });
}

// Puts `convert(codes)` at `to`, which has room for a vector more; or
// `padding`, if there are no codes.
template <class D, class E, class Convert>
HWY_INLINE void CopyRun(D d, const E* codes, int64_t length, hn::TFromD<D>* to,
                        hn::Vec<D> padding, const Convert& convert) {
  constexpr int kWidth = hn::MaxLanes(d);
  // Between bytes, only the bits count.
  using Code = hwy::If<sizeof(*to) == 1, hn::TFromD<D>, E>;
  const auto* const from = reinterpret_cast<const Code*>(codes);
  const hn::Half<D> half;
  if (from == nullptr) {
    for (int64_t j = 0; j < length; j += kWidth) hn::StoreU(padding, d, to + j);
  } else if (length >= kWidth) {
    // The last access overlaps the one before, as a partial one may be slow.
    for (int64_t j = 0; j < length; j += kWidth) {
      const int64_t at = IndexMin(j, length - kWidth);
      hn::StoreU(convert(internal::LoadRegister(d, from + at)), d, to + at);
    }
  } else if (const int64_t last = length - kWidth / 2; last >= 0) {
    const auto both =
        convert(hn::Combine(d, internal::LoadRegister(half, from + last),
                            internal::LoadRegister(half, from)));
    hn::StoreU(both, d, to);
    hn::StoreU(hn::UpperHalf(half, both), half, to + last);
  } else {
    hn::StoreU(convert(internal::LoadRegister<true>(d, from, length)), d, to);
  }
}

// Returns a block of B, in panels. `spare` has room for one.
template <class T, OfKnownKind Operand>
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
      RunLines(callback, batch, depth, columns,
               PanelPort<T>{room, pitch, columns.begin});
    } else {
      const int64_t spare_pitch = PitchFor(depth.size());
      for (int64_t first = 0; first < columns.size(); first += kPanel) {
        const Run panel =
            Run::Piece(columns.begin + first, kPanel, columns.end);
        RunLines(callback, batch, panel, depth,
                 RowPort<T>{spare, depth.begin, spare_pitch});
        TransposeBlock(spare, room + first / kPanel * pitch,
                       {panel.size(), depth.size(), spare_pitch, kPanel});
      }
    }
    return {room, pitch};
  }
}

// Hands the `sums` of up to a strip of rows to the epilogue. `spare` has room
// for them, transposed.
template <class T, OfKnownKind Epilogue>
HWY_INLINE void FinishStrip(const Epilogue& epilogue, int64_t batch, Run rows,
                            Run columns, Matrix<Stored<T>> sums,
                            Stored<T>* spare) {
  if constexpr (Epilogue::kIsTransposed) {
    TransposeBlock(sums.data, spare,
                   {rows.size(), columns.size(), sums.pitch, kStrip});
    RunLines(epilogue, batch, columns, rows,
             RowPort<T>{spare, rows.begin, kStrip});
  } else {
    RunLines(epilogue, batch, rows, columns,
             RowPort<T>{sums.data, columns.begin, sums.pitch});
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
