// The template for a convolution of 3 by 3, by Winograd's algorithm; see
// winograd_transforms-inl.h. Summed over the channels, each element of a
// transformed patch is a GEMM. The weights are transformed as they are needed,
// so they take no more memory.
//
// Integers are transformed in 16 bits, and multiplied in pairs.
//
// The transforms would turn an infinity into a NaN. So a tile with a result
// that is not finite is computed again, directly.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_INL_H_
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
#include "ferrite/codegen_cpu/support/winograd_transforms-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// The lanes in which pixels and weights of type E are transformed.
template <class E>
using OperandTag = hn::ScalableTag<hwy::If<hwy::IsFloat<E>(), E, int16_t>>;

// A pixel's channels, and the zero point that they have if they are codes.
template <class Pixel>
struct Channels {
  const Stored<Pixel>* data;
  int16_t zero_point;
};

// In these three, the matrices of the GEMMs are `plane` apart.

template <class Patch, class Pixel, class E, int kSpan>
HWY_NOINLINE void TransformPixels(const Channels<Pixel> (&pixels)[kSpan][kSpan],
                                  int64_t channels, E* to, int64_t plane) {
  using D = OperandTag<E>;
  const auto transform = [&](int64_t channel, const auto& get) FERRITE_LAMBDA {
    TransformSquare<kSpan, kSpan>(
        get, [](const auto& d, auto& v) FERRITE_LAMBDA { Patch::Pixels(d, v); },
        [&](int i, int j, auto value) FERRITE_LAMBDA {
          hn::StoreU(
              value, D(),
              reinterpret_cast<hn::TFromD<D>*>(to + (kSpan * i + j) * plane) +
                  channel);
        });
  };
  if constexpr (hwy::IsFloat<E>()) {
    ForEachVector<1>(0, channels, [&](int64_t channel, auto at) FERRITE_LAMBDA {
      transform(channel, [&](int i, int j) FERRITE_LAMBDA {
        return Cast<F32>(Load<Pixel>(at, pixels[i][j].data + channel)).parts[0];
      });
    });
  } else {
    // The last vector overlaps the one before it.
    constexpr int kWidth = hn::MaxLanes(D());
    for (int64_t next = 0; next < channels; next += kWidth) {
      const int64_t channel = IndexMin(next, channels - kWidth);
      transform(channel, [&](int i, int j) FERRITE_LAMBDA {
        return hn::Sub(LoadRegister(D(), pixels[i][j].data + channel),
                       hn::Set(D(), pixels[i][j].zero_point));
      });
    }
  }
}

template <class Patch, class E>
HWY_NOINLINE void TransformWeights(const E* const (&taps)[9], int64_t count,
                                   E* to, int64_t plane) {
  constexpr int kSpan = Patch::kSide + 2;
  const hn::ScalableTag<E> d;
  for (int64_t n = 0; n < count; n += kLanes) {
    TransformSquare<3, kSpan>(
        [&](int i, int j) FERRITE_LAMBDA {
          return hn::BitCast(OperandTag<E>(),
                             hn::LoadU(d, taps[3 * i + j] + n));
        },
        [](const auto& g, auto& u) FERRITE_LAMBDA { Patch::Weights(g, u); },
        [&](int i, int j, auto value) FERRITE_LAMBDA {
          hn::StoreU(hn::BitCast(d, value), d,
                     to + (kSpan * i + j) * plane + n);
        });
  }
}

// Each patch has kSide rows of `to` for its top outputs, and the next are
// `lower` further. Returns true if all are finite.
template <class Patch, class E>
HWY_NOINLINE bool TransformSums(Matrix<const E> sums, int64_t plane,
                                int64_t patches, int64_t columns, Matrix<E> to,
                                int64_t lower) {
  constexpr int kSide = Patch::kSide, kSpan = kSide + 2;
  const hn::ScalableTag<E> d;
  auto zeros = hn::Zero(d);  // unless they meet an infinity or a NaN
  for (int64_t patch = 0; patch < patches; ++patch) {
    for (int64_t n = 0; n < columns; n += kLanes) {
      TransformSquare<kSpan, kSide>(
          [&](int i, int j) FERRITE_LAMBDA {
            return hn::LoadU(d, sums.data + (kSpan * i + j) * plane +
                                    patch * sums.pitch + n);
          },
          [](const auto& m, auto& y) FERRITE_LAMBDA { Patch::Sums(m, y); },
          [&](int i, int j, auto value) FERRITE_LAMBDA {
            zeros = hn::Or(zeros, hn::Sub(value, value));
            hn::StoreU(
                value, d,
                to.data + i * lower + (kSide * patch + j) * to.pitch + n);
          });
    }
  }
  return hn::AllTrue(d, hn::Eq(zeros, hn::Zero(d)));
}

}  // namespace internal

// A tile has up to kTile.m patches, and takes kTile.k of the kChannels at a
// time. The image has elements of type Pixel. If T is I32 it is Centered, on
// one zero point, and so is a direct B.
template <class T, TileShape kTile, int64_t kScratchBytes, class Pixel,
          int64_t kChannels, class Patch>
class WinogradTemplate {
 public:
  // A tile has `patches`, and the lines come in images of `height`.
  WinogradTemplate(Extents extents, void* memory, int64_t patches,
                   int64_t images, int64_t height)
      : extents_(extents),
        patches_(patches),
        height_(height),
        grid_{images, (height + kSide - 1) / kSide,
              (extents.m + kSide - 1) / kSide},
        scratch_(*new (memory) Scratch) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Convolve(int64_t first_tile, int64_t end_tile, const A& image,
                           const B& b, const Epilogue& epilogue) {
    const int64_t all = grid_[0] * grid_[1] * grid_[2];
    for (Blocks<3> tile = TilesOf<kTile>({1, all, extents_.n}, first_tile,
                                         end_tile, patches_);
         tile.Valid(); tile.Next()) {
      const Run patches = Run::Piece(tile[2] * patches_, patches_, all);
      const Run columns = Run::Piece(tile[1] * kTile.n, kTile.n, extents_.n);
      TransformImage(image, patches);
      bool is_finite = true;
      for (int64_t n = 0; n < columns.size(); n += kColumns)
        is_finite &=
            Multiply(b, patches.size(),
                     Run::Piece(columns.begin + n, kColumns, columns.end),
                     scratch_.results + n);
      ForEachStretch(
          patches, [&](int64_t line, Run outputs, E* results) FERRITE_LAMBDA {
            if constexpr (kPack == 1) {
              if (HWY_UNLIKELY(!is_finite))
                SumDirectly(image, b, line, outputs, columns, results);
            }
            FinishStrip<T>(epilogue, line, outputs, columns,
                           {results, kColumnPitch}, scratch_.spare);
          });
    }
  }

 private:
  using E = Stored<T>;
  static constexpr int kPack = hwy::IsFloat<E>() ? 1 : 2;
  static constexpr int kSide = Patch::kSide, kSpan = kSide + 2;
  static constexpr int kMostLanes = 32;
  static constexpr int kGemms = kSpan * kSpan;
  static constexpr int kColumns =
      kPanel * internal::kRegisterTilePanels<E, internal::kRegisterTileRows<E>>;
  static constexpr int64_t kChannelPitch = PitchFor((kChannels + 1) / kPack);
  static constexpr int64_t kColumnPitch = PitchFor(kTile.n);
  static constexpr int64_t kPanelPitch = (kTile.k / kPack | 1) * kPanel;
  // Odd numbers of cache lines keep the matrices in different sets.
  static constexpr int64_t kPixelPlane = (kTile.m | 1) * kChannelPitch;
  static constexpr int64_t kWeightPlane =
      PitchFor(kColumns / kPanel * kPanelPitch);
  static constexpr int64_t kSumPlane = PitchFor(kTile.m * kColumns);
  static constexpr int64_t kLower = kSide * kTile.m * kColumnPitch;

  struct Scratch {
    E pixels[kGemms * kPixelPlane];
    E weights[kGemms * kWeightPlane];
    E sums[kGemms * kSumPlane];
    E results[kSide * kLower];
    E panels[9][kColumns * (kTile.k + 1)];
    E spare[IndexMax(kPanel * PitchFor(kTile.k), kStrip* kColumnPitch)];
  };
  static_assert(sizeof(Scratch) <= kScratchBytes && kTile.k <= kMostZeros);

  template <class Codes, class ZeroPoints>
  HWY_INLINE void TransformImage(const Centered<Codes, ZeroPoints>& image,
                                 Run patches) {
    int32_t zero_points[kPanel];
    image.zero_points.code(0, 0, 0, 1, RowPort<I32>{zero_points, 0});
    TransformImage(image.codes, patches, zero_points[0]);
  }

  template <class A>
  HWY_INLINE void TransformImage(const A& image, Run patches,
                                 int16_t zero_point = 0) {
    E* to = scratch_.pixels;
    for (Blocks<3> patch(grid_, patches.begin, patches.end); patch.Valid();
         patch.Next(), to += kChannelPitch) {
      const int64_t top = kSide * patch[1], left = kSide * patch[2];
      const int64_t line = patch[0] * height_ + top;
      for (int64_t next = 0; next < kChannels; next += kMostZeros) {
        // A short last run would not fill a vector.
        const int64_t first = IndexMin(
            next, IndexMax(kChannels - kMostZeros / 2, 0) & -kMostLanes);
        internal::Channels<Pixel> pixels[kSpan][kSpan];
        for (int i = 0; i < kSpan; ++i) {
          // Beyond the first window, a row is the last of a later line's.
          const int64_t row = 3 * line + (i < 3 ? i : 3 * i - 4);
          for (int j = 0; j < kSpan; ++j) {
            const bool exists =
                top + i < height_ + 2 && left + j < extents_.m + 2;
            const auto* const data =
                exists ? image.source(row, left + j, first) : nullptr;
            pixels[i][j] = {OrZeros(data),
                            data == nullptr ? int16_t{0} : zero_point};
          }
        }
        internal::TransformPixels<Patch>(
            pixels, IndexMin(kChannels - first, kMostZeros), to + first / kPack,
            kPixelPlane);
      }
    }
  }

  template <class B>
  HWY_INLINE Matrix<const E> TakeTap(const B& b, int tap, Run columns,
                                     Run channels) {
    return TakePackedPanels<T, kPack>(
        b, 0, columns,
        {tap * kChannels + channels.begin, tap * kChannels + channels.end},
        scratch_.panels[tap], scratch_.spare);
  }

  // Returns true if all `results` are finite.
  template <class B>
  HWY_INLINE bool Multiply(const B& b, int64_t patches, Run columns,
                           E* results) {
    for (int64_t first = 0; first < kChannels; first += kTile.k) {
      const Run channels = Run::Piece(first, kTile.k, kChannels);
      const int64_t depth = (channels.size() + kPack - 1) / kPack;
      Matrix<const E> taps[9];
      for (int tap = 0; tap < 9; ++tap)
        taps[tap] = TakeTap(b, tap, columns, channels);
      for (int64_t panel = 0; panel * kPanel < columns.size(); ++panel) {
        const E* from[9];
        for (int tap = 0; tap < 9; ++tap)
          from[tap] = taps[tap].data + panel * taps[tap].pitch;
        internal::TransformWeights<Patch>(
            from, depth * kPanel, scratch_.weights + panel * kPanelPitch,
            kWeightPlane);
      }
      // The products fetch the weights that come next.
      const int64_t ahead =
          channels.end < kChannels
              ? channels.size() * kPanel
              : kColumns / kPanel * taps[0].pitch - first * kPanel;
      for (int i = 0; i < kGemms; ++i) {
        MultiplyStrip<E, Steps{.pack = kPack}>(
            {.a = {scratch_.pixels + i * kPixelPlane + first / kPack,
                   kChannelPitch},
             .panels = {scratch_.weights + i * kWeightPlane, kPanelPitch},
             .sums = {scratch_.sums + i * kSumPlane, kColumns},
             .rows = patches,
             .columns = columns.size(),
             .depth = depth,
             .accumulates = first > 0,
             .next_panel = B::kIsDirect && kPack == 1 && i < 9
                               ? taps[i].data + ahead
                               : nullptr});
      }
    }
    return internal::TransformSums<Patch, E>({scratch_.sums, kColumns},
                                             kSumPlane, patches, columns.size(),
                                             {results, kColumnPitch}, kLower);
  }

  // Calls `visit(line, outputs, results)` for the outputs of `patches`, at most
  // a strip at a time.
  template <class Visit>
  HWY_INLINE void ForEachStretch(Run patches, const Visit& visit) {
    for (int64_t first = patches.begin; first < patches.end;) {
      const Blocks<3> patch(grid_, first, patches.end);
      const int64_t count = IndexMin(
          IndexMin(patches.end - first, grid_[2] - patch[2]), kStrip / kSide);
      const Run lines = Run::Piece(kSide * patch[1], kSide, height_);
      for (int64_t y = 0; y < lines.size(); ++y) {
        visit(patch[0] * height_ + lines.begin + y,
              Run::Piece(kSide * patch[2], kSide * count, extents_.m),
              scratch_.results + y * kLower +
                  kSide * (first - patches.begin) * kColumnPitch);
      }
      first += count;
    }
  }

  template <class A, class B>
  HWY_NOINLINE void SumDirectly(const A& image, const B& b, int64_t line,
                                Run outputs, Run columns, float* results) {
    // The transformed pixels have been used up.
    float* const rows = scratch_.pixels;
    for (int tap = 0; tap < 9; ++tap) {
      for (int64_t first = 0; first < kChannels; first += kTile.k) {
        const Run channels = Run::Piece(first, kTile.k, kChannels);
        for (int64_t i = 0; i < outputs.size(); ++i) {
          const auto* const pixel = OrZeros(image.source(
              3 * line + tap / 3, outputs.begin + i + tap % 3, first));
          ForEachVector<1>(0, channels.size(),
                           [&](int64_t k, auto at) FERRITE_LAMBDA {
                             Store(Padded(at), rows + i * kChannelPitch + k,
                                   Cast<F32>(Load<Pixel>(at, pixel + k)));
                           });
        }
        for (int64_t n = 0; n < columns.size(); n += kColumns) {
          const Run some = Run::Piece(columns.begin + n, kColumns, columns.end);
          MultiplyStrip<float>({.a = {rows, kChannelPitch},
                                .panels = TakeTap(b, tap, some, channels),
                                .sums = {results + n, kColumnPitch},
                                .rows = outputs.size(),
                                .columns = some.size(),
                                .depth = channels.size(),
                                .accumulates = tap > 0 || first > 0});
        }
      }
    }
  }

  Extents extents_;
  int64_t patches_;
  int64_t height_;
  int64_t grid_[3];  // of patches: by image, down and across
  Scratch& scratch_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_INL_H_
