// The template for a depthwise convolution, or one with groups of a few
// channels.
//
// A thread has a vector of channels, and a *stretch* of neighbouring outputs.
// For each row of the window it loads the pixels under that stretch once, and
// each serves several taps from its registers. The block's weights wait in
// shared memory.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_DEPTHWISE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_DEPTHWISE_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/gemm.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

struct WindowShape {
  int rows, taps, stride, dilation, group;
};

// A block takes kStretches of kBlock.m outputs, for kBlock.n channels.
template <typename T, BlockShape kBlock, WindowShape kWindow, int kLanes,
          int kStretches, typename Index>
class DepthwiseTemplate {
 public:
  FERRITE_INLINE explicit DepthwiseTemplate(Extents<Index> extents)
      : extents_(extents) {}

  template <typename A, typename B, typename Epilogue>
  FERRITE_INLINE void Convolve(const A& image, const B& b,
                               const Epilogue& epilogue) const {
    const int across = (extents_.n + kBlock.n - 1) / kBlock.n;
    const Index first_channel = Index{BlockIndex() % across} * kBlock.n;
    LoadWeights(b, first_channel);

    const Index per_line = (extents_.m + kBlock.m - 1) / kBlock.m;
    const Index stretch =
        Index{BlockIndex() / across} * kStretches + ThreadIndex() / kVectors;
    const int own = ThreadIndex() % kVectors * kLanes;
    const Place place = {stretch / per_line, stretch % per_line * kBlock.m,
                         first_channel + own};
    if (ThreadIndex() >= kStretches * kVectors ||
        place.line >= extents_.batch || place.channel >= extents_.n)
      return;
    if (extents_.n % kLanes == 0) {
      Sum(image, epilogue, place, Weights() + own, WholeLanes<kLanes>{true});
    } else {
      Sum(image, epilogue, place, Weights() + own,
          LaneRange<kLanes, Index>{0, extents_.n - place.channel});
    }
  }

 private:
  static constexpr int kVectors = kBlock.n / kLanes;
  static constexpr int kThreads =
      (kStretches * kVectors + kWarp - 1) / kWarp * kWarp;
  // The positions under a stretch.
  static constexpr int kSpan = (kBlock.m - 1) * kWindow.stride +
                               (kWindow.taps - 1) * kWindow.dilation + 1;
  // The loads of so many rows are in flight together.
  static constexpr int kRowsAtOnce =
      kWindow.rows * kSpan * kLanes <= 128 ? kWindow.rows : 1;

  using Floats = Pack<F32, kLanes>;

  struct Place {
    Index line, output, channel;
  };

  FERRITE_INLINE static F32* Weights() {
    return reinterpret_cast<F32*>(SharedMemory());
  }

  template <typename B>
  FERRITE_INLINE void LoadWeights(const B& b, Index first_channel) const {
    constexpr int kCount = kBlock.n * kBlock.k;
    FERRITE_UNROLL
    for (int first = 0; first < kCount; first += kThreads) {
      const int i = first + ThreadIndex();
      const Index channel = first_channel + i % kBlock.n;
      if (i < kCount && channel < extents_.n)
        WriteAs(Weights() + i,
                Cast<F32>(b.code(Index{0}, channel, Index{i / kBlock.n},
                                 WholeLanes<1>{true}))[0]);
    }
    Barrier();
  }

  template <typename A, typename Epilogue, typename Lanes>
  FERRITE_INLINE void Sum(const A& image, const Epilogue& epilogue, Place place,
                          const F32* weights, Lanes live) const {
    Floats sums[kBlock.m] = {};
    const Index start = place.output * kWindow.stride;
    // Only a line's last stretch can be short.
    const Index positions = (extents_.m - 1) * kWindow.stride +
                            (kWindow.taps - 1) * kWindow.dilation + 1;
    const bool is_whole = extents_.m % kBlock.m == 0;
    FERRITE_NO_UNROLL
    for (int top = 0; top < kWindow.rows; top += kRowsAtOnce) {
      FERRITE_UNROLL
      for (int row = top; row < top + kRowsAtOnce; ++row) {
        Floats pixels[kSpan];
        FERRITE_UNROLL
        for (int i = 0; i < kSpan; ++i) {
          pixels[i] = Broadcast<kLanes>(Cast<F32>(image.code(
              place.line * kWindow.rows + row, start + i, place.channel,
              Where(live, is_whole || start + i < positions))));
        }
        AddRow(pixels, weights + row * kWindow.taps * kWindow.group * kBlock.n,
               sums);
      }
    }
    FERRITE_UNROLL
    for (int i = 0; i < kBlock.m; ++i) {
      if (is_whole || i == 0 || place.output + i < extents_.m)
        epilogue.code(place.line, place.output + i, place.channel, live,
                      Given<F32, kLanes>{sums[i]});
    }
  }

  FERRITE_INLINE static void AddRow(const Floats (&pixels)[kSpan],
                                    const F32* weights,
                                    Floats (&sums)[kBlock.m]) {
    FERRITE_UNROLL
    for (int term = 0; term < kWindow.taps * kWindow.group; ++term) {
      const Floats weight =
          Unpack(ReadAs<Packed<F32, kLanes>>(weights + term * kBlock.n));
      FERRITE_UNROLL
      for (int i = 0; i < kBlock.m; ++i) {
        const Floats& pixel = pixels[i * kWindow.stride +
                                     term / kWindow.group * kWindow.dilation];
        const Floats spread = Generate<kLanes>([&](int lane) {
          return pixel[lane / kWindow.group * kWindow.group +
                       term % kWindow.group];
        });
        sums[i] = Fma(spread, weight, sums[i]);
      }
    }
  }

  Extents<Index> extents_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_DEPTHWISE_H_
