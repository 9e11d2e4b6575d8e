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

#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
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
  bool operator==(const WindowShape&) const = default;

  int rows, taps, stride, dilation, group;
};

// What the inner loops are given. `pixels` has `span` pointers for each row of
// the window, and starts at the first output's.
template <class E>
struct Stretch {
  const void* const* pixels;
  int64_t span;
  int64_t outputs;  // even, and at least 4
  int64_t channels;
  Matrix<const E> panels;
  Matrix<E> sums;
};

// Gives each lane that `member` of its `group` of lanes.
template <class T>
HWY_INLINE Pack<T, 1> MemberOfGroups(const Pack<T, 1>& x, int member,
                                     int group) {
  const Tag<I32> d;
  const auto lanes =
      hn::OrAnd(hn::Set(d, member), hn::Iota(d, 0), hn::Set(d, -group));
  return {
      {hn::TableLookupLanes(x.parts[0], hn::IndicesFromVec(Tag<T>(), lanes))}};
}

namespace internal {

// With the sums and a pixel, they fill 16 registers.
inline constexpr int kMostTapsAtOnce = 7;

// Adds kTaps taps of one row to `sums`. Each lane takes channel `member` of its
// group.
template <class T, class Pixel, WindowShape kWindow, int kTaps, int kOutputs,
          class Span>
HWY_INLINE void AddTaps(Span at, const void* const* pixels, int64_t channel,
                        int member, const Stored<T>* weights,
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
    Pack<T, 1> pixel = Cast<T>(Load<Pixel>(
        at, static_cast<const Stored<Pixel>*>(pixels[position]) + channel));
    if constexpr (kWindow.group > 1)
      pixel = MemberOfGroups(pixel, member, kWindow.group);
    FERRITE_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) {
      const int start = position - tap * kWindow.dilation;
      if (start < 0 || start % kWindow.stride != 0 ||
          start / kWindow.stride >= kOutputs)
        continue;
      Pack<T, 1>& sum = sums[start / kWindow.stride];
      sum = MulAdd(pixel, taps[tap], sum);
    }
  }
}

// The sums of kOutputs neighbours, for one span of channels.
template <class T, class Pixel, WindowShape kWindow, int kOutputs, class Span>
HWY_INLINE void SumWindows(Span at, const Stretch<Stored<T>>& stretch,
                           uint64_t channel) {
  const void* const* pixels = stretch.pixels;
  const Stored<T>* weights = stretch.panels.data +
                             channel / kPanel * stretch.panels.pitch +
                             channel % kPanel;
  constexpr int kLast = (kWindow.taps - 1) % kMostTapsAtOnce + 1;
  constexpr int kTapPitch = kWindow.group * kPanel;
  Pack<T, 1> sums[kOutputs];
  Clear(sums);
  for (int row = 0; row < kWindow.rows;
       ++row, pixels += stretch.span, weights += kWindow.taps * kTapPitch) {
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
    Store(Padded(at), stretch.sums.data + i * stretch.sums.pitch + channel,
          sums[i]);
}

// The same for all channels, and then `stretch` moves on.
template <class T, class Pixel, WindowShape kWindow, int kOutputs,
          int kMultiple>
HWY_NOINLINE void SumChannels(Stretch<Stored<T>>& stretch) {
  const Stretch<Stored<T>> here = stretch;
  ForEachVector<1, kMultiple>(
      0, here.channels, [&](int64_t channel, auto at) FERRITE_LAMBDA {
        SumWindows<T, Pixel, kWindow, kOutputs>(at, here, channel);
      });
  stretch.pixels += kOutputs * kWindow.stride;
  stretch.sums.data += kOutputs * here.sums.pitch;
  stretch.outputs -= kOutputs;
}

}  // namespace internal

// The inner loops for one window. The image has elements of type Pixel, and a
// multiple of kMultiple channels.
template <class T, class Pixel, WindowShape kWindow, int kMultiple>
struct FixedWindow {
  static constexpr WindowShape shape() { return kWindow; }

  // Takes eight outputs at a time, but may end with six or four.
  static HWY_INLINE void Sum(Stretch<Stored<T>> stretch) {
    using internal::SumChannels;
    while (stretch.outputs >= 8 && stretch.outputs != 10)
      SumChannels<T, Pixel, kWindow, 8, kMultiple>(stretch);
    if (stretch.outputs >= 6)
      SumChannels<T, Pixel, kWindow, 6, kMultiple>(stretch);
    if (stretch.outputs > 0)
      SumChannels<T, Pixel, kWindow, 4, kMultiple>(stretch);
  }
};

// A tile has at most a strip of outputs, an even number and at least 4, by at
// most kMostZeros channels. Window is like FixedWindow.
template <class T, class Window>
class DepthwiseTemplate {
 public:
  // A tile has so many `stretches`.
  HWY_INLINE DepthwiseTemplate(Extents extents, TileShape tile, Arena arena,
                               int64_t stretches, Window window = {})
      : extents_(extents),
        tile_(tile),
        stretches_(stretches),
        window_(window),
        pitch_(PitchFor(tile.n)),
        span_(Span(tile.m)),
        panels_(arena.Take<E>(tile.n * (tile.k + 1))),
        spare_(arena.Take<E>(
            IndexMax(kPanel * PitchFor(tile.k), kStrip * pitch_))),
        sums_(arena.Take<E>(tile.m * pitch_)),
        pixels_(arena.Take<const void*>(window.shape().rows * span_)) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Convolve(int64_t first_tile, int64_t end_tile, const A& image,
                           const B& b, const Epilogue& epilogue) {
    const int64_t per_line = (extents_.m + tile_.m - 1) / tile_.m;
    // A core keeps to its own lines, which it may have in its cache.
    for (Blocks<2> tile(
             {(extents_.batch * per_line + stretches_ - 1) / stretches_,
              (extents_.n + tile_.n - 1) / tile_.n},
             first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      const Run channels = Run::Piece(tile[1] * tile_.n, tile_.n, extents_.n);
      const Matrix<const E> panels =
          TakePanels<T>(b, 0, channels, {0, tile_.k}, panels_, spare_);
      for (Blocks<2> stretch({extents_.batch, per_line}, tile[0] * stretches_,
                             (tile[0] + 1) * stretches_);
           stretch.Valid(); stretch.Next()) {
        const Run outputs =
            Run::Piece(stretch[1] * tile_.m, tile_.m, extents_.m);
        FindPixels(image, stretch[0], outputs, channels);
        window_.Sum({.pixels = pixels_,
                     .span = span_,
                     .outputs = Rounded(outputs.size()),
                     .channels = channels.size(),
                     .panels = panels,
                     .sums = {sums_, pitch_}});
        FinishStrip<T>(epilogue, stretch[0], outputs, channels, {sums_, pitch_},
                       spare_);
      }
    }
  }

 private:
  using E = Stored<T>;

  // How many are summed for so many outputs.
  static int64_t Rounded(int64_t outputs) {
    return IndexMax(outputs + outputs % 2, 4);
  }

  // The positions under so many outputs.
  HWY_INLINE int64_t Span(int64_t outputs) const {
    const WindowShape shape = window_.shape();
    return (outputs - 1) * shape.stride + (shape.taps - 1) * shape.dilation + 1;
  }

  template <class A>
  HWY_INLINE void FindPixels(const A& image, int64_t line, Run outputs,
                             Run channels) {
    const WindowShape shape = window_.shape();
    const int64_t start = outputs.begin * shape.stride,
                  count = Span(outputs.size());
    for (int row = 0; row < shape.rows; ++row) {
      const void** const pixels = pixels_ + row * span_;
      image.ForEachLine(line * shape.rows + row, {start, start + count},
                        channels,
                        [&](int64_t i, const auto* address)
                            FERRITE_LAMBDA { pixels[i] = OrZeros(address); });
      // The last outputs may be summed along with some that do not exist.
      for (int64_t i = count; i < Span(Rounded(outputs.size())); ++i)
        pixels[i] = kZeros<typename A::Element>;
    }
  }

  Extents extents_;
  TileShape tile_;
  int64_t stretches_;
  Window window_;
  int64_t pitch_, span_;
  E *panels_, *spare_, *sums_;
  const void** pixels_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_DEPTHWISE_INL_H_
