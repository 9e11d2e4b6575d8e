// The sums of a product, spread over the registers of a warpgroup.
//
// A warpgroup has 64 rows. A thread has two of them, 8 apart, and of every 8
// columns two neighbours; a *quad* of threads shares those rows. Both kinds of
// tensor core leave their sums so. Other types are multiplied by ordinary
// arithmetic.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_FRAGMENT_H_
#define FERRITE_CODEGEN_GPU_DEVICE_FRAGMENT_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/tile.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

inline constexpr int kWarpgroupRows = 64;
inline constexpr int kWarpgroupThreads = 128;

// The first row of this thread's warpgroup, if each has 64 of a block's.
FERRITE_INLINE int WarpgroupTop() {
  return ThreadIndex() / kWarpgroupThreads * kWarpgroupRows;
}

// A template multiplies two operands of one type, or one of these two kinds.
struct Tf32 {};
template <typename A, typename B>
struct Bytes {};

template <typename T>
struct Factors {
  using A = T;
  using B = T;
  using Sum = T;
  static constexpr bool kSuitCores = false;
};
template <typename Left, typename Right, typename Total>
struct FactorsForCores {
  using A = Left;
  using B = Right;
  using Sum = Total;
  static constexpr bool kSuitCores = true;
};
template <Half T>
struct Factors<T> : FactorsForCores<T, T, F32> {};
template <>
struct Factors<Tf32> : FactorsForCores<F32, F32, F32> {};
template <Quarter A, Quarter B>
struct Factors<Bytes<A, B>> : FactorsForCores<A, B, F32> {};
template <Integer A, Integer B>
struct Factors<Bytes<A, B>> : FactorsForCores<A, B, I32> {};

template <typename T>
FERRITE_INLINE auto Widened(T x) {
  if constexpr (Half<T> || Quarter<T>) {
    return Cast<F32>(Pack<T, 1>{x})[0];
  } else if constexpr (sizeof(T) == 1) {
    return I32{x};
  } else {
    return x;
  }
}

template <typename T>
FERRITE_INLINE T MultiplyAdd(T a, T b, T c) {
  if constexpr (Float<T>) {
    return fma(a, b, c);
  } else {
    return static_cast<Bits<T>>(a) * static_cast<Bits<T>>(b) +
           static_cast<Bits<T>>(c);
  }
}

// In place of a function that gives the factor of each sum.
struct Unscaled {};

// Of the Factors T.
template <typename T, int kColumns>
struct Fragment {
  using Sum = typename Factors<T>::Sum;
  static constexpr int kCount = kColumns / 2;
  static constexpr TensorCores kOwnCores =
      !Factors<T>::kSuitCores ||
              (Quarter<typename Factors<T>::A> && kCores == kMma)
          ? kNoCores
          : kCores;

  // True if Multiply has ended when it returns. It must then clear the sums in
  // order not to add to them, which is better done ahead of a loop.
  template <bool kIsRounded>
  static constexpr bool kIsSynchronous =
      Quarter<typename Factors<T>::A> || (kSame<T, Tf32> && !kIsRounded);

  // Where sum i lies in the warpgroup's rows. HalfOf(i) is which of the two
  // rows.
  FERRITE_INLINE static int HalfOf(int i) { return i / 2 % 2; }
  FERRITE_INLINE static int Row(int half) {
    return WarpTop() + ThreadIndex() % kWarp / 4 + 8 * half;
  }
  FERRITE_INLINE static int Column(int i) {
    return i / 4 * 8 + ThreadIndex() % 4 * 2 + i % 2;
  }

  FERRITE_INLINE void Clear() {
    FERRITE_UNROLL
    for (int i = 0; i < kCount; ++i) sums[i] = 0;
  }

  // Starts to add the product of two tiles, from row `top` of A, or
  // to become it. Until Wait, neither the tiles nor the sums may be touched.
  // Tensor cores truncate to TF32, which would bias the sums. So B has been
  // rounded, and A is rounded here unless kIsRounded.
  // A product of FP8 may have a `scale`.
  template <bool kIsRounded = false, typename A, typename B,
            typename Scale = Unscaled>
  FERRITE_INLINE void Multiply(const A& a, int top, const B& b, bool adds,
                               const Scale& scale = {}) {
#ifdef __CUDACC__
    if constexpr (kOwnCores == kMma) {
      if (!adds) Clear();
      FERRITE_UNROLL
      for (int k = 0; k < A::kDeep; k += kStep)
        AddByWarps(RowsOfWarp(a, top, k), b, k);
    } else if constexpr (kOwnCores == kWgmma && Quarter<Left>) {
      if (!adds) Clear();
      AddPromoted(a, top, b, scale);
    } else if constexpr (kOwnCores == kWgmma && kSame<T, Tf32> && !kIsRounded) {
      if (!adds) Clear();
      Add(Generate<A::kDeep / kStep>(
              [&](int i) { return RowsOfWarp(a, top, i * kStep); }),
          b);
      Wait();
    } else if constexpr (kOwnCores == kWgmma) {
      StartWgmma(a, top, b, 0, adds);
    }
#endif
    if constexpr (kOwnCores == kNoCores && !kSame<Scale, Unscaled>) {
      Fragment part;
      part.Multiply(a, top, b, /*adds=*/false);
      if (!adds) Clear();
      Promote(part, 0, scale);
    } else if constexpr (kOwnCores == kNoCores) {
      if (!adds) Clear();
      FERRITE_NO_UNROLL
      for (int k = 0; k < A::kDeep; k += A::kLanes) {
        AddChunks(Generate<2>([&](int half) {
                    return Generate<A::kLanes>(
                        [chunk = a.Chunk(top + Row(half), k)](int i) {
                          return Widened(chunk[i]);
                        });
                  }),
                  b, k);
      }
    }
  }

  // The sums, rounded to T, as an operand for another fragment.
  FERRITE_INLINE auto AsOperand() const {
    if constexpr (kOwnCores == kNoCores) {
      Fragment rounded = *this;
      if constexpr (Half<T>) {
        for (Sum& sum : rounded.sums)
          sum = Widened(Cast<T>(Pack<Sum, 1>{sum})[0]);
      }
      return rounded;
    } else {
      return Generate<kColumns / 16>([&](int k) {
        return Generate<4>([&](int i) {
          return NarrowPair<T>(sums[8 * k + 2 * i], sums[8 * k + 2 * i + 1]);
        });
      });
    }
  }

  // Starts to add the product of another's AsOperand and a tile.
  template <typename A, typename B>
  FERRITE_INLINE void Add(const A& a, const B& b) {
    constexpr int kDepth = B::kDeep;
#ifdef __CUDACC__
    if constexpr (kOwnCores != kNoCores) {
      if constexpr (kOwnCores == kWgmma) {
        PinAll();
        BeginWgmma();
        FERRITE_UNROLL
        for (int k = 0; k < kDepth; k += kStep)
          Wgmma<Left, B::kIsTransposed>(sums, true, a[k / kStep],
                                        b.Describe(0, k));
        CommitWgmma();
      } else {
        FERRITE_UNROLL
        for (int k = 0; k < kDepth; k += kStep) AddByWarps(a[k / kStep], b, k);
      }
    }
#endif
    if constexpr (kOwnCores == kNoCores) {
      FERRITE_UNROLL
      for (int k = 0; k < kDepth; k += B::kLanes) {
        AddChunks(Generate<2>([&](int half) {
                    return Generate<B::kLanes>(
                        [&](int i) { return a.FromQuad(half, k + i); });
                  }),
                  b, k);
      }
    }
  }

  // Waits for all but the last kPending of the calls above, to any fragment.
  // kIsDone says that none of those is to this one.
  template <int kPending = 0, bool kIsDone = kPending == 0>
  FERRITE_INLINE void Wait() {
#ifdef __CUDACC__
    if constexpr (kOwnCores == kWgmma) {
      WaitForWgmma<kPending>();
      if constexpr (kIsDone) PinAll();
    }
#endif
  }

  // The sum in a column of one of this thread's rows. The whole warp must ask.
  FERRITE_INLINE Sum FromQuad(int half, int column) const {
    return Shuffle(sums[column / 8 * 4 + 2 * half + column % 2],
                   ThreadIndex() % kWarp / 4 * 4 + column % 8 / 2);
  }

  Sum sums[kCount];

 private:
  template <typename, int>
  friend struct Fragment;
  using Left = typename Factors<T>::A;
  using Right = typename Factors<T>::B;
  // What one instruction takes along K.
  static constexpr int kStep = 32 / sizeof(Left);

  FERRITE_INLINE static int WarpTop() {
    return ThreadIndex() % kWarpgroupThreads / kWarp * 16;
  }

  // Adds the sums of `part` to these, from `first` on.
  template <typename Part, typename Scale>
  FERRITE_INLINE void Promote(const Part& part, int first, const Scale& scale) {
    FERRITE_UNROLL
    for (int i = 0; i < Part::kCount; ++i) {
      Sum& sum = sums[first + i];
      if constexpr (kSame<Scale, Unscaled>) {
        sum += part.sums[i];
      } else {
        sum = fma(part.sums[i], scale(first + i), sum);
      }
    }
  }

  // `rows` are a chunk of each of this thread's two.
  template <typename Rows, typename B>
  FERRITE_INLINE void AddChunks(const Rows& rows, const B& b, int k) {
    FERRITE_UNROLL
    for (int pair = 0; pair < kCount / 2; ++pair) {
      const int i = pair / 2 * 4 + pair % 2;
      const auto column = b.Chunk(Column(i), k);
      FERRITE_UNROLL
      for (int lane = 0; lane < B::kLanes; ++lane) {
        sums[i] = MultiplyAdd(rows[0][lane], Widened(column[lane]), sums[i]);
        sums[i + 2] =
            MultiplyAdd(rows[1][lane], Widened(column[lane]), sums[i + 2]);
      }
    }
  }

#ifdef __CUDACC__
  FERRITE_INLINE void PinAll() {
    FERRITE_UNROLL
    for (int i = 0; i < kCount; ++i) Pin(sums[i]);
  }

  // With B's columns from `left` on.
  template <typename A, typename B>
  FERRITE_INLINE void StartWgmma(const A& a, int top, const B& b, int left,
                                 bool adds) {
    BeginWgmma();
    FERRITE_UNROLL
    for (int k = 0; k < A::kDeep; k += kStep) {
      Wgmma<Left, Right, A::kIsTransposed, B::kIsTransposed>(
          sums, adds || k > 0, a.Describe(top, k), b.Describe(left, k));
    }
    CommitWgmma();
  }

  // Tensor cores keep some 14 bits of a sum of FP8 products. So each tile is
  // summed apart, and then *promoted* into these sums.
  template <typename A, typename B, typename Scale>
  FERRITE_INLINE void AddPromoted(const A& a, int top, const B& b,
                                  const Scale& scale) {
    constexpr int kWidth = kColumns > 192 ? kColumns / 2 : kColumns;
    FERRITE_UNROLL
    for (int left = 0; left < kColumns; left += kWidth) {
      Fragment<T, kWidth> part;
      part.StartWgmma(a, top, b, left, /*adds=*/false);
      part.Wait();
      Promote(part, left / 2, scale);
      PinAll();
    }
  }

  template <typename A>
  FERRITE_INLINE static Pack<U32, 4> RowsOfWarp(const A& a, int top, int k) {
    Pack<U32, 4> rows = Matrices(a, top + WarpTop(), k);
    if constexpr (kSame<T, Tf32>) {
      for (U32& word : rows.lanes)
        word = ToBits(RoundToTf32(FromBits<F32>(word)));
    }
    return rows;
  }

  // 16 rows or columns by kStep, in quarters: first along the tile's own axis,
  // then the depth.
  template <typename Tile>
  FERRITE_INLINE static Pack<U32, 4> Matrices(const Tile& tile, int own,
                                              int k) {
    const int lane = ThreadIndex() % kWarp;
    own += lane / 8 % 2 * 8;
    k += lane / 16 * (kStep / 2);
    return LoadMatrices<Tile::kIsTransposed>(Tile::kIsTransposed
                                                 ? tile.At(own, k + lane % 8)
                                                 : tile.At(own + lane % 8, k));
  }

  template <typename B>
  FERRITE_INLINE void AddByWarps(const Pack<U32, 4>& a, const B& b, int k) {
    FERRITE_UNROLL
    for (int column = 0; column < kColumns; column += 16) {
      const Pack<U32, 4> square = Matrices(b, column, k);
      Mma<Left, Right>(sums + column / 2, a, square[0], square[2]);
      Mma<Left, Right>(sums + column / 2 + 4, a, square[1], square[3]);
    }
  }
#endif
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_FRAGMENT_H_
