// Moves a block between a buffer and scratch memory, transposing it.
//
// In the buffer, element (point, cross) is at `point * pitch + cross`; in
// scratch it is at `cross * scratch_pitch + point`, where a kernel can take
// neighbouring points as a vector. No other element of the buffer is written,
// and none is read that lies before the block's first or after its last.
//
// Shuffles are cheap only within the 128-bit quarters or halves of a register.
// So each of those is loaded from its own place, and holds a row of its own
// small square; one round of shuffles then transposes all the squares.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_TRANSPOSE_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_TRANSPOSE_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_TRANSPOSE_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_TRANSPOSE_INL_H_
#endif

#include <cstdint>
#include <type_traits>

#include "ferrite/codegen_cpu/support/cache-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

struct BlockShape {
  bool HasChannels(int count) const {
    return crosses == count && pitch == count;
  }

  int64_t points, crosses;
  int64_t pitch, scratch_pitch;
};

namespace internal {

// Lanes that can hold elements of type E.
template <class E>
using SquareTag =
    hn::ScalableTag<std::conditional_t<(sizeof(E) < 4), int32_t, E>>;

// The side of a square.
template <class D>
inline constexpr int kSide = 16 / sizeof(hn::TFromD<D>);

// These move the 128-bit pieces of a register, which are `stride` apart.
template <class D, class E>
HWY_INLINE hn::Vec<D> LoadPieces(D d, const E* from, int64_t stride) {
  if constexpr (d.MaxBlocks() == 1) {
    return LoadRegister(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(
        d, LoadPieces(half, from + half.MaxBlocks() * stride, stride),
        LoadPieces(half, from, stride));
  }
}
template <class D, class E>
HWY_INLINE void StorePieces(D d, hn::Vec<D> v, E* to, int64_t stride) {
  if constexpr (d.MaxBlocks() == 1) {
    StoreRegister(v, to);
  } else {
    const hn::Half<D> half;
    StorePieces(half, hn::LowerHalf(half, v), to, stride);
    StorePieces(half, hn::UpperHalf(half, v), to + half.MaxBlocks() * stride,
                stride);
  }
}

// Calls `put(i, column i)` for the squares whose rows are `get(i)`.
template <class D, class Get, class Put>
HWY_INLINE void TransposeSquares(D d, const Get& get, const Put& put) {
  const auto interleave = [&](hn::Vec<D> a, hn::Vec<D> b) FERRITE_LAMBDA {
    return Halves<hn::Vec<D>>{hn::InterleaveLower(d, a, b),
                              hn::InterleaveUpper(d, a, b)};
  };
  const auto put_pair = [&](int i, Halves<hn::Vec<D>> pair) FERRITE_LAMBDA {
    put(i, pair.low);
    put(i + 1, pair.high);
  };
  if constexpr (kSide<D> == 2) {
    put_pair(0, interleave(get(0), get(1)));
  } else {
    const auto even = interleave(get(0), get(2));
    const auto odd = interleave(get(1), get(3));
    put_pair(0, interleave(even.low, odd.low));
    put_pair(2, interleave(even.high, odd.high));
  }
}

// Covers `extent`, which is at least kSize, by runs of kSize. The last run
// overlaps its neighbour rather than overhang.
template <int kSize, class F>
HWY_INLINE void ForEachRun(int64_t extent, const F& visit) {
  for (int64_t i = 0; i < extent; i += kSize) {
    visit(IndexMin(i, extent - kSize));
  }
}

// Calls `element(buffer offset, scratch offset)` from point `first` on.
template <class Element>
HWY_INLINE void ForEachElement(const BlockShape& shape, int64_t first,
                               const Element& element) {
  for (int64_t p = first; p < shape.points; ++p) {
    for (int64_t c = 0; c < shape.crosses; ++c) {
      element(p * shape.pitch + c, c * shape.scratch_pitch + p);
    }
  }
}

// Calls `vectors` likewise for patches of kPoints by kCrosses, or `element` if
// the block is too small for one.
template <int kPoints, int kCrosses, class Vectors, class Element>
HWY_INLINE void ForEachPatch(const BlockShape& shape, const Vectors& vectors,
                             const Element& element) {
  if (shape.points < kPoints || shape.crosses < kCrosses)
    return ForEachElement(shape, 0, element);
  ForEachRun<kPoints>(shape.points, [&](int64_t p) FERRITE_LAMBDA {
    ForEachRun<kCrosses>(shape.crosses, [&](int64_t c) FERRITE_LAMBDA {
      vectors(p * shape.pitch + c, c * shape.scratch_pitch + p);
    });
  });
}

// Asks for what will be needed after patch number `patch`, which is at `far`.
// A block without gaps asks for as much of the next. In any other, the rows are
// too short and too far apart for the processor to foresee; four patches share
// a line of each row, so each asks for a quarter of the rows below it.
template <int kPoints, int kCrosses, class E>
HWY_INLINE void PrefetchAfter(const E* buffer, int64_t far, int64_t patch,
                              const BlockShape& shape) {
  if (shape.pitch == shape.crosses) {
    return PrefetchRun<kPoints * kCrosses>(
        buffer, shape.points * shape.pitch + patch * kPoints * kCrosses);
  }
  constexpr int kShare = (kPoints + 3) / 4;
  for (int i = 0; i < kShare; ++i) {
    PrefetchLine(buffer,
                 far + (kPoints + (patch & 3) * kShare + i) * shape.pitch);
  }
}

}  // namespace internal

// kChannels is 2 or 3 to promise that the crosses and the pitch both equal it,
// as in an RGB image, and is otherwise 0. Such a block is too narrow for
// squares.
template <int kChannels = 0, class E>
HWY_INLINE void TransposeIn(const E* buffer, E* scratch, BlockShape shape) {
  const int64_t pitch = shape.scratch_pitch;
  const auto element = [&](int64_t far, int64_t near) FERRITE_LAMBDA {
    scratch[near] = internal::ReadElement(buffer + far);
  };
  int64_t patch = 0;
  if constexpr (kChannels == 0) {
    using D = internal::SquareTag<E>;
    constexpr int kSide = internal::kSide<D>;
    const auto squares = [&](int64_t far, int64_t near) FERRITE_LAMBDA {
      internal::PrefetchAfter<hn::MaxLanes(D()), kSide>(buffer, far, patch++,
                                                        shape);
      internal::TransposeSquares(
          D(),
          [&](int i) FERRITE_LAMBDA {
            return internal::LoadPieces(D(), buffer + far + i * shape.pitch,
                                        kSide * shape.pitch);
          },
          [&](int i, hn::Vec<D> v) FERRITE_LAMBDA {
            if (i < shape.crosses)
              internal::StoreRegister(v, scratch + near + i * pitch);
          });
    };
    // A block that is narrower than a square lets the squares overhang, except
    // at its last points.
    BlockShape covered = shape;
    if (shape.crosses < kSide) {
      covered.points =
          shape.pitch > 0 && shape.points >= hn::MaxLanes(D()) + kSide
              ? shape.points - kSide
              : 0;
      covered.crosses = kSide;
      internal::ForEachElement(shape, covered.points, element);
    }
    internal::ForEachPatch<hn::MaxLanes(D()), kSide>(covered, squares, element);
  } else {
    using D = hn::ScalableTag<E>;
    const auto channels = [&](int64_t far, int64_t near) FERRITE_LAMBDA {
      internal::PrefetchAfter<hn::MaxLanes(D()), kChannels>(buffer, far,
                                                            patch++, shape);
      hn::Vec<D> a, b, c;
      if constexpr (kChannels == 2) {
        hn::LoadInterleaved2(D(), buffer + far, a, b);
      } else {
        hn::LoadInterleaved3(D(), buffer + far, a, b, c);
        hn::StoreU(c, D(), scratch + near + 2 * pitch);
      }
      hn::StoreU(a, D(), scratch + near);
      hn::StoreU(b, D(), scratch + near + pitch);
    };
    internal::ForEachPatch<hn::MaxLanes(D()), kChannels>(shape, channels,
                                                         element);
  }
}

template <int kChannels = 0, class E>
HWY_INLINE void TransposeOut(E* buffer, const E* scratch, BlockShape shape) {
  const int64_t pitch = shape.scratch_pitch;
  const auto element = [&](int64_t far, int64_t near)
                           FERRITE_LAMBDA { buffer[far] = scratch[near]; };
  if constexpr (kChannels == 0) {
    using D = internal::SquareTag<E>;
    constexpr int kSide = internal::kSide<D>;
    // Loading pieces costs less than storing them, but takes wide rows.
    const auto whole_rows = [&](int64_t far, int64_t near) FERRITE_LAMBDA {
      internal::TransposeSquares(
          D(),
          [&](int i) FERRITE_LAMBDA {
            return internal::LoadPieces(D(), scratch + near + i * pitch,
                                        kSide * pitch);
          },
          [&](int i, hn::Vec<D> v) FERRITE_LAMBDA {
            internal::PrefetchLine(buffer, far + (i + 2 * kSide) * shape.pitch);
            internal::StoreRegister(v, buffer + far + i * shape.pitch);
          });
    };
    if (shape.crosses >= hn::MaxLanes(D())) {
      return internal::ForEachPatch<kSide, hn::MaxLanes(D())>(shape, whole_rows,
                                                              element);
    }
    const auto squares = [&](int64_t far, int64_t near) FERRITE_LAMBDA {
      internal::TransposeSquares(
          D(),
          [&](int i) FERRITE_LAMBDA {
            return internal::LoadRegister(D(), scratch + near + i * pitch);
          },
          [&](int i, hn::Vec<D> v) FERRITE_LAMBDA {
            internal::StorePieces(D(), v, buffer + far + i * shape.pitch,
                                  kSide * shape.pitch);
          });
    };
    internal::ForEachPatch<hn::MaxLanes(D()), kSide>(shape, squares, element);
  } else {
    using D = hn::ScalableTag<E>;
    const auto channels = [&](int64_t far, int64_t near) FERRITE_LAMBDA {
      const auto a = hn::LoadU(D(), scratch + near);
      const auto b = hn::LoadU(D(), scratch + near + pitch);
      if constexpr (kChannels == 2) {
        hn::StoreInterleaved2(a, b, D(), buffer + far);
      } else {
        const auto c = hn::LoadU(D(), scratch + near + 2 * pitch);
        hn::StoreInterleaved3(a, b, c, D(), buffer + far);
      }
    };
    internal::ForEachPatch<hn::MaxLanes(D()), kChannels>(shape, channels,
                                                         element);
  }
}

// The same for channels that are known only at run time.
template <class E>
HWY_NOINLINE void TransposeInAnyChannels(const E* buffer, E* scratch,
                                         BlockShape shape) {
  if (shape.HasChannels(2)) return TransposeIn<2>(buffer, scratch, shape);
  if (shape.HasChannels(3)) return TransposeIn<3>(buffer, scratch, shape);
  TransposeIn(buffer, scratch, shape);
}
template <class E>
HWY_NOINLINE void TransposeOutAnyChannels(E* buffer, const E* scratch,
                                          BlockShape shape) {
  if (shape.HasChannels(2)) return TransposeOut<2>(buffer, scratch, shape);
  if (shape.HasChannels(3)) return TransposeOut<3>(buffer, scratch, shape);
  TransposeOut(buffer, scratch, shape);
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_TRANSPOSE_INL_H_
