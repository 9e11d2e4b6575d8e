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

// The rows that are multiplied, and finished, together.
inline constexpr int kStrip = 48;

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
    return {room, 1, kStrip};
  } else {
    for (int64_t i = 0; i < rows.size(); ++i)
      callback.code(batch, rows.begin + i, depth.begin, depth.end,
                    RowPort<T>{room + i * pitch, depth.begin});
    return {room, pitch};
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

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_CALLBACKS_INL_H_
