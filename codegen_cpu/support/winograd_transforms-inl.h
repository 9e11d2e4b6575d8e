// Winograd's F(m x m, 3 x 3). A *patch* of m by m outputs lies over m + 2 by
// m + 2 pixels d. With the weights g, it is
//
//   A' [(G g G') * (B' d B)] A
//
// where the product in the middle is by element. Each of the structs here has
// the three transforms, along one axis.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_TRANSFORMS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_TRANSFORMS_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_TRANSFORMS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_TRANSFORMS_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// F(2x2): the matrices hold only 0, 1, -1 and halves. Integers take twice G,
// and so stay exact.
struct SmallPatch {
  static constexpr int kSide = 2;

  template <class V>
  static HWY_INLINE void Pixels(const V (&d)[4], V (&v)[4]) {
    v[0] = hn::Sub(d[0], d[2]);
    v[1] = hn::Add(d[1], d[2]);
    v[2] = hn::Sub(d[2], d[1]);
    v[3] = hn::Sub(d[1], d[3]);
  }

  template <class V>
  static HWY_INLINE void Weights(const V (&g)[3], V (&u)[4]) {
    const V ends = hn::Add(g[0], g[2]);
    if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
      const V half = hn::Set(hn::DFromV<V>(), 0.5F), mean = hn::Mul(ends, half);
      u[0] = g[0];
      u[1] = hn::MulAdd(g[1], half, mean);
      u[2] = hn::NegMulAdd(g[1], half, mean);
      u[3] = g[2];
    } else {
      u[0] = hn::Add(g[0], g[0]);
      u[1] = hn::Add(ends, g[1]);
      u[2] = hn::Sub(ends, g[1]);
      u[3] = hn::Add(g[2], g[2]);
    }
  }

  template <class V>
  static HWY_INLINE void Sums(const V (&m)[4], V (&y)[2]) {
    y[0] = hn::Add(hn::Add(m[0], m[1]), m[2]);
    y[1] = hn::Sub(hn::Sub(m[1], m[2]), m[3]);
    if constexpr (!hwy::IsFloat<hn::TFromV<V>>()) {
      for (V& twice : y) twice = hn::ShiftRight<1>(twice);
    }
  }
};

// F(4x4), for floats. It interpolates at 0, +-kP, +-kQ and infinity, which
// round far less than the usual 1 and 2.
struct LargePatch {
  static constexpr int kSide = 4;
  static constexpr float kP = 0.625F, kQ = 1.5F, kPP = kP * kP, kQQ = kQ * kQ;

  using V = Register<F32>;

  static HWY_INLINE void Pixels(const V (&d)[6], V (&v)[6]) {
    v[0] = Add(Add(d[4], -kPP - kQQ, d[2]), kPP * kQQ, d[0]);
    Spread(Add(d[4], -kQQ, d[2]), kP, Add(d[3], -kQQ, d[1]), v + 1);
    Spread(Add(d[4], -kPP, d[2]), kQ, Add(d[3], -kPP, d[1]), v + 3);
    v[5] = Add(Add(d[5], -kPP - kQQ, d[3]), kPP * kQQ, d[1]);
  }

  static HWY_INLINE void Weights(const V (&g)[3], V (&u)[6]) {
    constexpr float kOverP = 1 / (2 * kPP * (kPP - kQQ)),
                    kOverQ = 1 / (2 * kQQ * (kQQ - kPP));
    u[0] = Times(1 / (kPP * kQQ), g[0]);
    Spread(Add(Times(kOverP, g[0]), kOverP * kPP, g[2]), kOverP * kP, g[1],
           u + 1);
    Spread(Add(Times(kOverQ, g[0]), kOverQ * kQQ, g[2]), kOverQ * kQ, g[1],
           u + 3);
    u[5] = g[2];
  }

  static HWY_INLINE void Sums(const V (&m)[6], V (&y)[4]) {
    const V even_p = hn::Add(m[1], m[2]), odd_p = hn::Sub(m[1], m[2]);
    const V even_q = hn::Add(m[3], m[4]), odd_q = hn::Sub(m[3], m[4]);
    y[0] = hn::Add(hn::Add(m[0], even_p), even_q);
    y[1] = Add(Times(kP, odd_p), kQ, odd_q);
    y[2] = Add(Times(kPP, even_p), kQQ, even_q);
    y[3] = Add(Add(m[5], kP * kPP, odd_p), kQ * kQQ, odd_q);
  }

 private:
  static HWY_INLINE V Times(float factor, V x) {
    return hn::Mul(hn::Set(Tag<F32>(), factor), x);
  }
  static HWY_INLINE V Add(V sum, float factor, V x) {
    return hn::MulAdd(hn::Set(Tag<F32>(), factor), x, sum);
  }
  // `even` plus and minus `factor * odd`.
  static HWY_INLINE void Spread(V even, float factor, V odd, V* pair) {
    pair[0] = Add(even, factor, odd);
    pair[1] = hn::NegMulAdd(hn::Set(Tag<F32>(), factor), odd, even);
  }
};

// Applies `transform` down the columns of the square `get(row, column)`, and
// then along the rows. Each result goes to `put(row, column, value)`.
template <int kIn, int kOut, class Get, class Transform, class Put>
HWY_INLINE void TransformSquare(const Get& get, const Transform& transform,
                                const Put& put) {
  using V = decltype(get(0, 0));
  V columns[kIn][kOut];
  FERRITE_UNROLL
  for (int j = 0; j < kIn; ++j) {
    V column[kIn];
    FERRITE_UNROLL
    for (int i = 0; i < kIn; ++i) column[i] = get(i, j);
    transform(column, columns[j]);
  }
  FERRITE_UNROLL
  for (int i = 0; i < kOut; ++i) {
    V row[kIn], results[kOut];
    FERRITE_UNROLL
    for (int j = 0; j < kIn; ++j) row[j] = columns[j][i];
    transform(row, results);
    FERRITE_UNROLL
    for (int j = 0; j < kOut; ++j) put(i, j, results[j]);
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_TRANSFORMS_INL_H_
