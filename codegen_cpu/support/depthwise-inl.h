// The template for a depthwise convolution, or one with groups of a few
// channels.
//
// Lanes run along the channels. For a *stretch* of one line's outputs, it
// keeps a pointer to each pixel under the windows, or to zeros for the padding,
// so the inner loop tests nothing. There a row's weights wait in registers, and
// each pixel is loaded once for all the outputs that it reaches.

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

// With the sums and a pixel, they fill 16 registers.
inline constexpr int kMostTapsAtOnce = 7;

// Adds kTaps taps of one row to `sums`. Each lane takes channel `member` of its
// group.
template <class T, class Pixel, WindowShape kWindow, int kTaps, int kOutputs,
          class Span>
HWY_INLINE void AddTaps(Span at, const Stored<Pixel>* const* pixels,
                        int64_t channel, int member, const Stored<T>* weights,
                        Pack<T, 1> (&sums)[kOutputs]) {
  Pack<T, 1> taps[kTaps];
  FERRITE_UNROLL
  for (int tap = 0; tap < kTaps; ++tap)
    taps[tap] =
        Load<T>(Padded(at), weights + (tap * kWindow.group + member) * kPanel);
  constexpr int kPositions =
      (kOutputs - 1) * kWindow.stride + (kTaps - 1) * kWindow.dilation + 1;
#pragma GCC unroll 128
  for (int position = 0; position < kPositions; ++position) {
    // The compiler drops the load if no tap falls here.
    Pack<T, 1> pixel = Cast<T>(Load<Pixel>(at, pixels[position] + channel));
    if constexpr (kWindow.group > 1) {
      const Tag<I32> d;
      pixel.parts[0] = hn::TableLookupLanes(
          pixel.parts[0],
          hn::IndicesFromVec(Tag<T>(),
                             hn::OrAnd(hn::Set(d, member), hn::Iota(d, 0),
                                       hn::Set(d, -kWindow.group))));
    }
    FERRITE_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) {
      const int start = position - tap * kWindow.dilation;
      if (start < 0 || start % kWindow.stride != 0 ||
          start / kWindow.stride >= kOutputs)
        continue;
      Pack<T, 1>& sum = sums[start / kWindow.stride];
      sum = Map<T>([](auto x, auto weight, auto so_far)
                       FERRITE_LAMBDA { return hn::MulAdd(x, weight, so_far); },
                   pixel, taps[tap], sum);
    }
  }
}

// The sums of kOutputs neighbours, for one span of channels. `pixels` has kSpan
// pointers for each row of the window, and starts at the first output's.
template <class T, class Pixel, WindowShape kWindow, int kSpan, int kOutputs,
          class Span>
HWY_INLINE void SumWindows(Span at, const Stored<Pixel>* const* pixels,
                           int64_t channel, const Stored<T>* weights,
                           Matrix<Stored<T>> to) {
  constexpr int kLast = (kWindow.taps - 1) % kMostTapsAtOnce + 1;
  constexpr int kTapPitch = kWindow.group * kPanel;
  Pack<T, 1> sums[kOutputs];
  Clear(sums);
  for (int row = 0; row < kWindow.rows;
       ++row, pixels += kSpan, weights += kWindow.taps * kTapPitch) {
    for (int member = 0; member < kWindow.group; ++member) {
      int tap = 0;
      if constexpr (kWindow.taps > kLast) {
        for (; tap < kWindow.taps - kLast; tap += kMostTapsAtOnce)
          AddTaps<T, Pixel, kWindow, kMostTapsAtOnce>(
              at, pixels + tap * kWindow.dilation, channel, member,
              weights + tap * kTapPitch, sums);
      }
      AddTaps<T, Pixel, kWindow, kLast>(at, pixels + tap * kWindow.dilation,
                                        channel, member,
                                        weights + tap * kTapPitch, sums);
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
  ForEachVector<1, kMultiple>(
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
  static constexpr int64_t kPitch = PitchFor(kTile.n);

  // How many are summed for so many outputs.
  static int64_t Rounded(int64_t outputs) {
    return IndexMax(outputs + outputs % 2, 4);
  }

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
                kTile.m <= kStrip && kTile.m >= 4 && kTile.m % 2 == 0);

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
      for (int64_t i = count; i < Span(Rounded(outputs.size())); ++i)
        pixels[i] = kZeros<Stored<Pixel>>;
    }
  }

  // Takes eight outputs at a time, but may end with six or four.
  HWY_INLINE void Sum(int64_t outputs, int64_t channels,
                      Matrix<const E> panels) {
    int64_t i = 0;
    const auto take = [&]<int kOutputs>() FERRITE_LAMBDA {
      internal::SumChannels<T, Pixel, kWindow, kSpan, kOutputs, kMultiple>(
          scratch_.pixels + i * kWindow.stride, channels, panels,
          {scratch_.sums + i * kPitch, kPitch});
      i += kOutputs;
    };
    const int64_t all = Rounded(outputs);
    while (all - i >= 8 && all - i != 10) take.template operator()<8>();
    if (all - i >= 6) take.template operator()<6>();
    if (i < all) take.template operator()<4>();
  }

  Extents extents_;
  int64_t stretches_;
  Scratch& scratch_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_DEPTHWISE_INL_H_
