// The template for a depthwise convolution, or one with groups of a few
// channels.
//
// Lanes run along the channels. For a *stretch* of one line's outputs, it
// keeps a pointer to each pixel under the windows, or to zeros for the padding,
// so the inner loop tests nothing. There a few outputs share each vector of
// weights.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_DEPTHWISE_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_DEPTHWISE_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_DEPTHWISE_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_DEPTHWISE_INL_H_
#endif

#include <cstdint>
#include <new>

#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/cast-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

struct WindowShape {
  int rows, taps, stride, dilation, group;
};

namespace internal {

// The sums of kOutputs neighbours, for one span of channels. `pixels` has kSpan
// pointers for each row of the window, and starts at the first output's.
template <class T, class Pixel, WindowShape kWindow, int kSpan, int kOutputs,
          class Span>
HWY_INLINE void SumWindows(Span at, const Stored<Pixel>* const* pixels,
                           int64_t channel, const Stored<T>* weights,
                           Matrix<Stored<T>> to) {
  using Vector = Pack<T, Span::kParts>;
  Vector sums[kOutputs] = {};
  for (int row = 0; row < kWindow.rows; ++row, pixels += kSpan) {
    FERRITE_UNROLL
    for (int term = 0; term < kWindow.taps * kWindow.group;
         ++term, weights += kPanel) {
      const Vector weight = Load<T>(Padded(at), weights);
      // Each lane takes one channel of its group.
      const auto sources = hn::IndicesFromVec(
          Tag<T>(), hn::OrAnd(hn::Set(Tag<I32>(), term % kWindow.group),
                              hn::Iota(Tag<I32>(), 0),
                              hn::Set(Tag<I32>(), -kWindow.group)));
      FERRITE_UNROLL
      for (int i = 0; i < kOutputs; ++i) {
        const Vector pixel = Cast<T>(
            Load<Pixel>(at, pixels[i * kWindow.stride +
                                   term / kWindow.group * kWindow.dilation] +
                                channel));
        sums[i] = Map<T>(
            [&](auto x, auto factor, auto sum) FERRITE_LAMBDA {
              if constexpr (kWindow.group > 1)
                x = hn::TableLookupLanes(x, sources);
              return hn::MulAdd(x, factor, sum);
            },
            pixel, weight, sums[i]);
      }
    }
  }
  FERRITE_UNROLL
  for (int i = 0; i < kOutputs; ++i)
    Store(Padded(at), to.data + i * to.pitch + channel, sums[i]);
}

// The same for all `channels`, of which kMultiple is a divisor.
template <class T, class Pixel, WindowShape kWindow, int kSpan, int kOutputs,
          int kMultiple>
HWY_NOINLINE void SumChannels(const Stored<Pixel>* const* pixels,
                              int64_t channels, Matrix<const Stored<T>> panels,
                              Matrix<Stored<T>> to) {
  ForEachVector<IndexMin(kPanel / kLanes, 2), kMultiple>(
      0, channels, [&](uint64_t channel, auto at) FERRITE_LAMBDA {
        SumWindows<T, Pixel, kWindow, kSpan, kOutputs>(
            at, pixels, channel,
            panels.data + channel / kPanel * panels.pitch + channel % kPanel,
            to);
      });
}

}  // namespace internal

// The image has elements of type Pixel, and a multiple of kMultiple channels.
template <class T, TileShape kTile, int64_t kScratchBytes, class Pixel,
          WindowShape kWindow, int kMultiple>
class DepthwiseTemplate {
 public:
  // A tile has so many `stretches`.
  DepthwiseTemplate(Extents extents, void* memory, int64_t stretches)
      : extents_(extents),
        stretches_(stretches),
        scratch_(*new (memory) Scratch) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Convolve(int64_t first_tile, int64_t end_tile, const A& image,
                           const B& b, const Epilogue& epilogue) {
    const int64_t per_line = (extents_.m + kTile.m - 1) / kTile.m;
    // A core keeps to its own lines, which it may have in its cache.
    for (Blocks<2> tile(
             {(extents_.batch * per_line + stretches_ - 1) / stretches_,
              (extents_.n + kTile.n - 1) / kTile.n},
             first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      const Run channels = Run::Piece(tile[1] * kTile.n, kTile.n, extents_.n);
      const Matrix<const E> panels = TakePanels<T>(
          b, 0, channels, {0, kTile.k}, scratch_.panels, scratch_.spare);
      for (Blocks<2> stretch({extents_.batch, per_line}, tile[0] * stretches_,
                             (tile[0] + 1) * stretches_);
           stretch.Valid(); stretch.Next()) {
        const Run outputs =
            Run::Piece(stretch[1] * kTile.m, kTile.m, extents_.m);
        FindPixels(image, stretch[0], outputs, channels.begin);
        Sum(outputs.size(), channels.size(), panels);
        FinishStrip<T>(epilogue, stretch[0], outputs, channels,
                       {scratch_.sums, kPitch}, scratch_.spare);
      }
    }
  }

 private:
  using E = Stored<T>;
  static constexpr int kOutputsAtOnce = 6;
  static constexpr int64_t kPitch = PitchFor(kTile.n);

  // The positions under so many outputs.
  static constexpr int64_t Span(int64_t outputs) {
    return (outputs - 1) * kWindow.stride +
           (kWindow.taps - 1) * kWindow.dilation + 1;
  }
  static constexpr int kSpan = Span(kTile.m);

  struct Scratch {
    E panels[kTile.n * (kTile.k + 1)];
    E spare[IndexMax(kPanel * PitchFor(kTile.k), kStrip* kPitch)];
    E sums[kTile.m * kPitch];
    const Stored<Pixel>* pixels[kWindow.rows * kSpan];
  };
  static_assert(sizeof(Scratch) <= kScratchBytes && kTile.n <= kMostZeros &&
                kTile.m <= kStrip && kTile.m % kOutputsAtOnce == 0);

  template <class A>
  HWY_INLINE void FindPixels(const A& image, int64_t line, Run outputs,
                             int64_t channel) {
    const int64_t start = outputs.begin * kWindow.stride,
                  count = Span(outputs.size());
    for (int row = 0; row < kWindow.rows; ++row) {
      const auto** const pixels = scratch_.pixels + row * kSpan;
      for (int64_t i = 0; i < count; ++i)
        pixels[i] = OrZeros(
            image.source(line * kWindow.rows + row, start + i, channel));
      // The last outputs may be summed along with some that do not exist.
      for (int64_t i = count; i < IndexMin(Span(outputs.size() + 1), kSpan);
           ++i)
        pixels[i] = kZeros<Stored<Pixel>>;
    }
  }

  // Takes six outputs at a time, but ends with fours and twos.
  HWY_INLINE void Sum(int64_t outputs, int64_t channels,
                      Matrix<const E> panels) {
    int64_t i = 0;
    const auto take = [&]<int kOutputs>() FERRITE_LAMBDA {
      internal::SumChannels<T, Pixel, kWindow, kSpan, kOutputs, kMultiple>(
          scratch_.pixels + i * kWindow.stride, channels, panels,
          {scratch_.sums + i * kPitch, kPitch});
      i += kOutputs;
    };
    const int64_t even = outputs + outputs % 2;
    while (even - i >= kOutputsAtOnce && even - i != 8)
      take.template operator()<kOutputsAtOnce>();
    while (even - i >= 4) take.template operator()<4>();
    if (i < even) take.template operator()<2>();
  }

  Extents extents_;
  int64_t stretches_;
  Scratch& scratch_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_DEPTHWISE_INL_H_
