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

#include "ferrite/codegen_cpu/support/arena.h"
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

// The most pixels along a line that are under a stretch of patches.
inline constexpr int kStretchPixels = kStrip + 2;

// In these three, the matrices of the GEMMs are `plane` apart.

template <class Patch, class Pixel, class E>
HWY_NOINLINE void TransformPixels(const Channels<Pixel>* corner,
                                  int64_t channels, E* to, int64_t plane) {
  constexpr int kSpan = Patch::kSide + 2;
  const auto pixel = [&](int i, int j) FERRITE_LAMBDA {
    return corner[i * kStretchPixels + j];
  };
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
        return Cast<F32>(Load<Pixel>(at, pixel(i, j).data + channel)).parts[0];
      });
    });
  } else {
    // The last vector overlaps the one before it.
    constexpr int kWidth = hn::MaxLanes(D());
    for (int64_t next = 0; next < channels; next += kWidth) {
      const int64_t channel = IndexMin(next, channels - kWidth);
      transform(channel, [&](int i, int j) FERRITE_LAMBDA {
        return hn::Sub(LoadRegister(D(), pixel(i, j).data + channel),
                       hn::Set(D(), pixel(i, j).zero_point));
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

// A tile has up to tile.m patches, and takes tile.k of the channels at a time,
// at most kMostZeros. The image has elements of type Pixel. If T is I32 it is
// Centered, on one zero point, and so is a direct B.
template <class T, class Pixel, class Patch>
class WinogradTemplate {
 public:
  // A tile has `patches`, and the lines come in images of `height`. Odd numbers
  // of cache lines keep the matrices in different sets.
  HWY_INLINE WinogradTemplate(Extents extents, TileShape tile, Arena arena,
                              int64_t patches, int64_t images, int64_t height)
      : extents_(extents),
        tile_(tile),
        patches_(patches),
        height_(height),
        grid_{images, (height + kSide - 1) / kSide,
              (extents.m + kSide - 1) / kSide},
        channels_(extents.k / 9),
        channel_pitch_(PitchFor((channels_ + 1) / kPack)),
        column_pitch_(PitchFor(tile.n)),
        panel_pitch_((tile.k / kPack | 1) * kPanel),
        pixel_plane_((tile.m | 1) * channel_pitch_),
        weight_plane_(PitchFor(kColumns / kPanel * panel_pitch_)),
        sum_plane_(PitchFor(tile.m * kColumns)),
        lower_(kSide * tile.m * column_pitch_),
        pixels_(arena.Take<E>(kGemms * pixel_plane_)),
        weights_(arena.Take<E>(kGemms * weight_plane_)),
        sums_(arena.Take<E>(kGemms * sum_plane_)),
        results_(arena.Take<E>(kSide * lower_)),
        panels_(arena.Take<E>(9 * kColumns * (tile.k + 1))),
        spare_(arena.Take<E>(
            IndexMax(kPanel * PitchFor(tile.k), kStrip * column_pitch_))) {}

  template <class A, class B, class Epilogue>
  HWY_INLINE void Convolve(int64_t first_tile, int64_t end_tile, const A& image,
                           const B& b, const Epilogue& epilogue) {
    const int64_t all = grid_[0] * grid_[1] * grid_[2];
    for (Blocks<3> tile = TilesOf({1, all, extents_.n}, patches_, tile_.n,
                                  first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      const Run patches = Run::Piece(tile[2] * patches_, patches_, all);
      const Run columns = Run::Piece(tile[1] * tile_.n, tile_.n, extents_.n);
      TransformImage(image, patches);
      bool is_finite = true;
      for (int64_t n = 0; n < columns.size(); n += kColumns)
        is_finite &= Multiply(
            b, patches.size(),
            Run::Piece(columns.begin + n, kColumns, columns.end), results_ + n);
      ForEachLine(patches,
                  [&](int64_t line, Run outputs, E* results) FERRITE_LAMBDA {
                    if constexpr (kPack == 1) {
                      // On a copy, so that the members stay constants here.
                      if (HWY_UNLIKELY(!is_finite))
                        WinogradTemplate(*this).SumDirectly(
                            image, b, line, outputs, columns, results);
                    }
                    FinishStrip<T>(epilogue, line, outputs, columns,
                                   {results, column_pitch_}, spare_);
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

  template <class Codes, class ZeroPoints>
  HWY_INLINE void TransformImage(const Centered<Codes, ZeroPoints>& image,
                                 Run patches) {
    int32_t zero_points[kPanel];
    TakeZeroPoints(image.zero_points, 0, {0, 1}, zero_points);
    TransformImage(image.codes, patches, zero_points[0]);
  }

  template <class A>
  HWY_INLINE void TransformImage(const A& image, Run patches,
                                 int16_t zero_point = 0) {
    ForEachStretch(
        patches, [&](const Blocks<3>& patch, Run own) FERRITE_LAMBDA {
          for (int64_t next = 0; next < channels_; next += kMostZeros) {
            // A short last run would not fill a vector.
            const Run channels = Run::Piece(
                IndexMin(next,
                         IndexMax(channels_ - kMostZeros / 2, 0) & -kMostLanes),
                kMostZeros, channels_);
            internal::Channels<Pixel> pixels[kSpan * internal::kStretchPixels];
            FindPixels(image, patch, own.size(), channels, zero_point, pixels);
            for (int64_t i = 0; i < own.size(); ++i) {
              internal::TransformPixels<Patch>(
                  pixels + kSide * i, channels.size(),
                  pixels_ + (own.begin + i) * channel_pitch_ +
                      channels.begin / kPack,
                  pixel_plane_);
            }
          }
        });
  }

  // Those under `count` patches, from `patch` on.
  template <class A>
  HWY_INLINE void FindPixels(const A& image, const Blocks<3>& patch,
                             int64_t count, Run channels, int16_t zero_point,
                             internal::Channels<Pixel>* pixels) const {
    const int64_t top = kSide * patch[1], left = kSide * patch[2];
    const int64_t line = patch[0] * height_ + top, span = kSide * count + 2;
    for (int i = 0; i < kSpan; ++i, pixels += internal::kStretchPixels) {
      const Run within =
          Run::Piece(left, top + i < height_ + 2 ? span : 0, extents_.m + 2);
      const auto put = [&](int64_t j,
                           const Stored<Pixel>* data) FERRITE_LAMBDA {
        pixels[j] = {OrZeros(data), data == nullptr ? int16_t{0} : zero_point};
      };
      // Beyond the first window, a row is the last of a later line's.
      image.ForEachLine(3 * line + (i < 3 ? i : 3 * i - 4), within, channels,
                        put);
      for (int64_t j = within.size(); j < span; ++j) put(j, nullptr);
    }
  }

  template <class B>
  HWY_INLINE Matrix<const E> TakeTap(const B& b, int tap, Run columns,
                                     Run channels) {
    return TakePackedPanels<T, kPack>(
        b, 0, columns,
        {tap * channels_ + channels.begin, tap * channels_ + channels.end},
        panels_ + tap * kColumns * (tile_.k + 1), spare_);
  }

  // Returns true if all `results` are finite.
  template <class B>
  HWY_INLINE bool Multiply(const B& b, int64_t patches, Run columns,
                           E* results) {
    for (int64_t first = 0; first < channels_; first += tile_.k) {
      const Run channels = Run::Piece(first, tile_.k, channels_);
      const int64_t depth = (channels.size() + kPack - 1) / kPack;
      Matrix<const E> taps[9];
      for (int tap = 0; tap < 9; ++tap)
        taps[tap] = TakeTap(b, tap, columns, channels);
      for (int64_t panel = 0; panel * kPanel < columns.size(); ++panel) {
        const E* from[9];
        for (int tap = 0; tap < 9; ++tap)
          from[tap] = taps[tap].data + panel * taps[tap].pitch;
        internal::TransformWeights<Patch>(from, depth * kPanel,
                                          weights_ + panel * panel_pitch_,
                                          weight_plane_);
      }
      // The products fetch the weights that come next.
      const int64_t ahead =
          channels.end < channels_
              ? channels.size() * kPanel
              : kColumns / kPanel * taps[0].pitch - first * kPanel;
      for (int i = 0; i < kGemms; ++i) {
        MultiplyStrip<E, Steps{.pack = kPack}>(
            {.a = {pixels_ + i * pixel_plane_ + first / kPack, channel_pitch_},
             .panels = {weights_ + i * weight_plane_, panel_pitch_},
             .sums = {sums_ + i * sum_plane_, kColumns},
             .rows = patches,
             .columns = columns.size(),
             .depth = depth,
             .accumulates = first > 0,
             .next_panel = B::kIsDirect && kPack == 1 && i < 9
                               ? taps[i].data + ahead
                               : nullptr});
      }
    }
    return internal::TransformSums<Patch, E>({sums_, kColumns}, sum_plane_,
                                             patches, columns.size(),
                                             {results, column_pitch_}, lower_);
  }

  // Calls `visit(first patch, own)` for neighbours along a line, at most a
  // strip of outputs at a time. `own` counts from the first of all `patches`.
  template <class Visit>
  HWY_INLINE void ForEachStretch(Run patches, const Visit& visit) const {
    for (int64_t first = 0; first < patches.size();) {
      const Blocks<3> patch(grid_, patches.begin + first, patches.end);
      const Run own = Run::Piece(
          first, IndexMin(grid_[2] - patch[2], kStrip / kSide), patches.size());
      visit(patch, own);
      first = own.end;
    }
  }

  // Calls `visit(line, outputs, results)` for each line of each such stretch.
  template <class Visit>
  HWY_INLINE void ForEachLine(Run patches, const Visit& visit) const {
    ForEachStretch(
        patches, [&](const Blocks<3>& patch, Run own) FERRITE_LAMBDA {
          const Run lines = Run::Piece(kSide * patch[1], kSide, height_);
          for (int64_t y = 0; y < lines.size(); ++y) {
            visit(patch[0] * height_ + lines.begin + y,
                  Run::Piece(kSide * patch[2], kSide * own.size(), extents_.m),
                  results_ + y * lower_ + kSide * own.begin * column_pitch_);
          }
        });
  }

  template <class A, class B>
  HWY_NOINLINE void SumDirectly(const A& image, const B& b, int64_t line,
                                Run outputs, Run columns, float* results) {
    // The transformed pixels have been used up.
    float* const rows = pixels_;
    for (int tap = 0; tap < 9; ++tap) {
      for (int64_t first = 0; first < channels_; first += tile_.k) {
        const Run channels = Run::Piece(first, tile_.k, channels_);
        image.ForEachLine(
            3 * line + tap / 3,
            {outputs.begin + tap % 3, outputs.end + tap % 3}, channels,
            [&](int64_t i, const Stored<Pixel>* pixel) FERRITE_LAMBDA {
              WidenRun<F32, Pixel>(OrZeros(pixel), channels.size(),
                                   rows + i * channel_pitch_);
            });
        for (int64_t n = 0; n < columns.size(); n += kColumns) {
          const Run some = Run::Piece(columns.begin + n, kColumns, columns.end);
          MultiplyStrip<float>({.a = {rows, channel_pitch_},
                                .panels = TakeTap(b, tap, some, channels),
                                .sums = {results + n, column_pitch_},
                                .rows = outputs.size(),
                                .columns = some.size(),
                                .depth = channels.size(),
                                .accumulates = tap > 0 || first > 0});
        }
      }
    }
  }

  Extents extents_;
  TileShape tile_;
  int64_t patches_;
  int64_t height_;
  int64_t grid_[3];  // of patches: by image, down and across
  int64_t channels_;
  int64_t channel_pitch_, column_pitch_, panel_pitch_;
  // From one GEMM's matrix to the next, and one line's results to the next.
  int64_t pixel_plane_, weight_plane_, sum_plane_, lower_;
  E *pixels_, *weights_, *sums_, *results_, *panels_, *spare_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_WINOGRAD_INL_H_
