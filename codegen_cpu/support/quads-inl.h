// Packs four neighbours along K into one element, for a product of bytes.
// A's zero points stay in it, and are taken out of the sums:
//
//   sum((a - z) * b) = sum(a * b) - z * sum(b)

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_QUADS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_QUADS_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_QUADS_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_QUADS_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// What makes a byte of A a QuadByte.
template <class Operand>
inline constexpr int kByteOffset =
    128 * (hwy::IsSigned<CodeOf<Operand>>() - hwy::IsSigned<QuadByte>());

template <class E>
HWY_NOINLINE void InterleavePanel(const E* from, int64_t depth,
                                  int32_t* panel) {
  constexpr int kBytesAhead = 4096;
  const hn::FixedTag<E, kPanel> d;
  auto* to = reinterpret_cast<E*>(panel);
  const auto interleave = [&](int64_t steps) FERRITE_LAMBDA {
    const auto step = [&](int i) FERRITE_LAMBDA {
      return i < steps ? hn::LoadU(d, from + i * kPanel) : hn::Zero(d);
    };
    hn::StoreInterleaved4(step(0), step(1), step(2), step(3), d, to);
  };
  for (; depth >= 4; depth -= 4, from += 4 * kPanel, to += 4 * kPanel) {
    __builtin_prefetch(from + kBytesAhead);
    interleave(4);
  }
  if (depth > 0) interleave(depth);
}

}  // namespace internal

// Puts a block of B in `room`, in quads, and returns it.
template <class Operand>
HWY_INLINE Matrix<const int32_t> TakeQuadPanels(const Operand& b, int64_t batch,
                                                Run columns, Run depth,
                                                int32_t* room) {
  const int64_t pitch = ((depth.size() + 3) / 4 | 1) * kPanel;
  for (int64_t first = 0; first < columns.size(); first += kPanel)
    internal::InterleavePanel(
        b.codes.data + b.codes.index(batch, depth.begin, columns.begin + first),
        depth.size(), room + first / kPanel * pitch);
  return {room, pitch};
}

// Those of A, as its bytes will be.
template <class Operand>
HWY_INLINE void TakeQuadZeroPoints(const Operand& a, int64_t batch, Run rows,
                                   int32_t* zero_points) {
  TakeZeroPoints(a.zero_points, batch, rows, zero_points);
  for (int64_t i = 0; i < rows.size(); ++i)
    zero_points[i] += internal::kByteOffset<Operand>;
}

// True if the runs of A are whole quads as they lie.
template <class Operand>
HWY_INLINE bool LiesInQuads(const Operand& a) {
  return internal::kByteOffset<Operand> == 0 && a.codes.length() % 4 == 0 &&
         a.codes.length() <= INT32_MAX;
}

// Then this fills `runs` for a strip. It makes rows of zero points in
// `padding`.
template <class Operand>
HWY_INLINE void TakeQuadRuns(const Operand& a, int64_t batch, Run rows,
                             Run depth, Matrix<int32_t> padding,
                             const int32_t* zero_points,
                             RowRun<int32_t>* runs) {
  int32_t* filled = nullptr;
  int32_t filled_with = 0;
  a.codes.ForEachPiece(
      batch, rows, depth,
      [&](int64_t i, int64_t number, Run, const auto* codes) FERRITE_LAMBDA {
        if (codes == nullptr &&
            (filled == nullptr || filled_with != zero_points[i])) {
          filled = padding.data + i * padding.pitch;
          filled_with = zero_points[i];
          __builtin_memset(filled, filled_with, depth.size());
        }
        runs[number].rows[i] =
            codes == nullptr ? filled : reinterpret_cast<const int32_t*>(codes);
      });
  CutIntoRuns(depth, a.codes.length(),
              [&](int64_t number, Run piece)
                  FERRITE_LAMBDA { runs[number].length = piece.size() / 4; });
}

// Otherwise this puts a strip in `to`, whose rows have room for a vector more.
template <class Operand>
HWY_INLINE void TakeQuadStrip(const Operand& a, int64_t batch, Run rows,
                              Run depth, Matrix<int32_t> to,
                              const int32_t* zero_points) {
  const hn::ScalableTag<uint8_t> d;
  const auto offset = hn::Set(d, internal::kByteOffset<Operand> & 0xff);
  a.codes.ForEachPiece(
      batch, rows, depth,
      [&](int64_t i, int64_t, Run piece, const auto* codes) FERRITE_LAMBDA {
        auto* const row = reinterpret_cast<uint8_t*>(to.data + i * to.pitch);
        CopyRun(d, codes, piece.size(), row + (piece.begin - depth.begin),
                hn::Set(d, zero_points[i]),
                [&](auto v) FERRITE_LAMBDA { return hn::Xor(v, offset); });
      });
}

// Makes `product` that of a row of ones, which it puts in `ones`.
template <Steps kSteps>
HWY_INLINE void SumColumns(StripGemm<int32_t> product, int32_t* ones) {
  __builtin_memset(ones, 1, product.depth * sizeof(*ones));
  product.a = {ones, 0};
  product.rows = 1;
  MultiplyStrip<int32_t, kSteps>(product);
}

HWY_INLINE void SubtractZeroPoints(const StripGemm<int32_t>& product,
                                   const int32_t* zero_points,
                                   const int32_t* column_sums) {
  const Tag<I32> d;
  for (int64_t i = 0; i < product.rows; ++i) {
    if (zero_points[i] == 0) continue;
    int32_t* const row = product.sums.data + i * product.sums.pitch;
    const auto zero_point = hn::Set(d, zero_points[i]);
    for (int64_t j = 0; j < product.columns; j += kLanes)
      hn::StoreU(hn::NegMulAdd(zero_point, hn::LoadU(d, column_sums + j),
                               hn::LoadU(d, row + j)),
                 d, row + j);
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_QUADS_INL_H_
