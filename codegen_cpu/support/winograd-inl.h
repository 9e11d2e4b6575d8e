// The template for a convolution of 3 by 3, by Winograd's F(2x2, 3x3).
//
// A *patch* of 2 by 2 outputs lies over 4 by 4 pixels d. With the weights g, it
// is
//
//   A' [(G g G') * (B' d B)] A
//
// where the matrices hold only 0, 1, -1 and halves, and the product in the
// middle is by element. Summed over the channels, that is 16 GEMMs. The weights
// are transformed as they are needed, so they take no more memory.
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
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

namespace internal {

// Applies `transform` down the columns of the square `get(row, column)`, and
// then along the rows. Each result goes to `put(row, column, value)`.
template <int kIn, int kOut, class Get, class Transform, class Put>
HWY_INLINE void TransformSquare(const Get& get, const Transform& transform,
                                const Put& put) {
  Register<F32> columns[kIn][kOut];
  FERRITE_UNROLL
  for (int j = 0; j < kIn; ++j) {
    Register<F32> column[kIn];
    FERRITE_UNROLL
    for (int i = 0; i < kIn; ++i) column[i] = get(i, j);
    transform(column, columns[j]);
  }
  FERRITE_UNROLL
  for (int i = 0; i < kOut; ++i) {
    Register<F32> row[kIn], results[kOut];
    FERRITE_UNROLL
    for (int j = 0; j < kIn; ++j) row[j] = columns[j][i];
    transform(row, results);
    FERRITE_UNROLL
    for (int j = 0; j < kOut; ++j) put(i, j, results[j]);
  }
}

// In these three, the 16 matrices are `plane` apart.

template <class Pixel>
HWY_NOINLINE void TransformPixels(const Stored<Pixel>* const (&pixels)[4][4],
                                  int64_t channels, float* to, int64_t plane) {
  ForEachVector<1>(0, channels, [&](int64_t channel, auto at) FERRITE_LAMBDA {
    TransformSquare<4, 4>(
        [&](int i, int j) FERRITE_LAMBDA {
          return Cast<F32>(Load<Pixel>(at, pixels[i][j] + channel)).parts[0];
        },
        [](const auto& d, auto& v) FERRITE_LAMBDA {
          v[0] = hn::Sub(d[0], d[2]);
          v[1] = hn::Add(d[1], d[2]);
          v[2] = hn::Sub(d[2], d[1]);
          v[3] = hn::Sub(d[1], d[3]);
        },
        [&](int i, int j, auto value) FERRITE_LAMBDA {
          hn::StoreU(value, Tag<F32>(), to + (4 * i + j) * plane + channel);
        });
  });
}

template <class E>
HWY_NOINLINE void TransformWeights(const E* const (&taps)[9], int64_t count,
                                   E* to, int64_t plane) {
  const Tag<F32> d;
  const auto half = hn::Set(d, 0.5F);
  for (int64_t n = 0; n < count; n += kLanes) {
    TransformSquare<3, 4>(
        [&](int i, int j)
            FERRITE_LAMBDA { return hn::LoadU(d, taps[3 * i + j] + n); },
        [&](const auto& g, auto& u) FERRITE_LAMBDA {
          const auto mean = hn::Mul(hn::Add(g[0], g[2]), half);
          u[0] = g[0];
          u[1] = hn::MulAdd(g[1], half, mean);
          u[2] = hn::NegMulAdd(g[1], half, mean);
          u[3] = g[2];
        },
        [&](int i, int j, auto value) FERRITE_LAMBDA {
          hn::StoreU(value, d, to + (4 * i + j) * plane + n);
        });
  }
}

// Each patch has two rows of `to` for its upper outputs, and two at `lower`
// more. Returns true if all are finite.
template <class E>
HWY_NOINLINE bool TransformSums(Matrix<const E> sums, int64_t plane,
                                int64_t patches, int64_t columns, Matrix<E> to,
                                int64_t lower) {
  const Tag<F32> d;
  auto zeros = hn::Zero(d);  // unless they meet an infinity or a NaN
  for (int64_t patch = 0; patch < patches; ++patch) {
    for (int64_t n = 0; n < columns; n += kLanes) {
      TransformSquare<4, 2>(
          [&](int i, int j) FERRITE_LAMBDA {
            return hn::LoadU(
                d, sums.data + (4 * i + j) * plane + patch * sums.pitch + n);
          },
          [](const auto& m, auto& y) FERRITE_LAMBDA {
            y[0] = hn::Add(hn::Add(m[0], m[1]), m[2]);
            y[1] = hn::Sub(hn::Sub(m[1], m[2]), m[3]);
          },
          [&](int i, int j, auto value) FERRITE_LAMBDA {
            zeros = hn::Or(zeros, hn::Sub(value, value));
            hn::StoreU(value, d,
                       to.data + i * lower + (2 * patch + j) * to.pitch + n);
          });
    }
  }
  return hn::AllFalse(d, hn::IsNaN(zeros));
}

}  // namespace internal

// A tile has up to kTile.m patches, and takes kTile.k of the kChannels at a
// time. The image has elements of type Pixel.
template <class T, TileShape kTile, int64_t kScratchBytes, class Pixel,
          int64_t kChannels>
class WinogradTemplate {
 public:
  // A tile has `patches`, and the lines come in images of `height`.
  WinogradTemplate(Extents extents, void* memory, int64_t patches,
                   int64_t images, int64_t height)
      : extents_(extents),
        patches_(patches),
        height_(height),
        grid_{images, (height + 1) / 2, (extents.m + 1) / 2},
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
      ForEachStretch(patches, [&](int64_t line, Run outputs,
                                  float* results) FERRITE_LAMBDA {
        if (HWY_UNLIKELY(!is_finite))
          SumDirectly(image, b, line, outputs, columns, results);
        FinishStrip<T>(epilogue, line, outputs, columns,
                       {results, kColumnPitch}, scratch_.spare);
      });
    }
  }

 private:
  static constexpr int kColumns =
      kPanel *
      internal::kRegisterTilePanels<float, internal::kRegisterTileRows<float>>;
  static constexpr int64_t kChannelPitch = PitchFor(kChannels);
  static constexpr int64_t kColumnPitch = PitchFor(kTile.n);
  static constexpr int64_t kPanelPitch = (kTile.k | 1) * kPanel;
  // Odd numbers of cache lines keep the 16 matrices in different sets.
  static constexpr int64_t kPixelPlane = (kTile.m | 1) * kChannelPitch;
  static constexpr int64_t kWeightPlane =
      PitchFor(kColumns / kPanel * kPanelPitch);
  static constexpr int64_t kSumPlane = PitchFor(kTile.m * kColumns);
  static constexpr int64_t kLower = 2 * kTile.m * kColumnPitch;

  struct Scratch {
    float pixels[16 * kPixelPlane];
    float weights[16 * kWeightPlane];
    float sums[16 * kSumPlane];
    float results[2 * kLower];
    float panels[9][kColumns / kPanel * kPanelPitch];
    float spare[IndexMax(kPanel * PitchFor(kTile.k), kStrip* kColumnPitch)];
  };
  static_assert(sizeof(Scratch) <= kScratchBytes && kTile.k <= kMostZeros);

  template <class A>
  HWY_INLINE void TransformImage(const A& image, Run patches) {
    float* to = scratch_.pixels;
    for (Blocks<3> patch(grid_, patches.begin, patches.end); patch.Valid();
         patch.Next(), to += kChannelPitch) {
      const int64_t top = 2 * patch[1], left = 2 * patch[2];
      const int64_t line = patch[0] * height_ + top;
      for (int64_t first = 0; first < kChannels; first += kMostZeros) {
        const Stored<Pixel>* pixels[4][4];
        for (int i = 0; i < 4; ++i) {
          // The fourth row is the last of the next line's window.
          const int64_t row = 3 * line + (i < 3 ? i : 5);
          for (int j = 0; j < 4; ++j) {
            const bool exists =
                top + i < height_ + 2 && left + j < extents_.m + 2;
            pixels[i][j] =
                OrZeros(exists ? image.source(row, left + j, first) : nullptr);
          }
        }
        internal::TransformPixels<Pixel>(
            pixels, IndexMin(kChannels - first, kMostZeros), to + first,
            kPixelPlane);
      }
    }
  }

  template <class B>
  HWY_INLINE Matrix<const float> TakeTap(const B& b, int tap, Run columns,
                                         Run channels) {
    return TakePanels<T>(
        b, 0, columns,
        {tap * kChannels + channels.begin, tap * kChannels + channels.end},
        scratch_.panels[tap], scratch_.spare);
  }

  // Returns true if all `results` are finite.
  template <class B>
  HWY_INLINE bool Multiply(const B& b, int64_t patches, Run columns,
                           float* results) {
    for (int64_t first = 0; first < kChannels; first += kTile.k) {
      const Run channels = Run::Piece(first, kTile.k, kChannels);
      Matrix<const float> taps[9];
      for (int tap = 0; tap < 9; ++tap)
        taps[tap] = TakeTap(b, tap, columns, channels);
      for (int64_t panel = 0; panel * kPanel < columns.size(); ++panel) {
        const float* from[9];
        for (int tap = 0; tap < 9; ++tap)
          from[tap] = taps[tap].data + panel * taps[tap].pitch;
        internal::TransformWeights(from, channels.size() * kPanel,
                                   scratch_.weights + panel * kPanelPitch,
                                   kWeightPlane);
      }
      // The products fetch the weights that come next.
      const int64_t ahead =
          channels.end < kChannels
              ? channels.size() * kPanel
              : kColumns / kPanel * taps[0].pitch - first * kPanel;
      for (int i = 0; i < 16; ++i) {
        MultiplyStrip<float>(
            {.a = {scratch_.pixels + i * kPixelPlane + first, kChannelPitch},
             .panels = {scratch_.weights + i * kWeightPlane, kPanelPitch},
             .sums = {scratch_.sums + i * kSumPlane, kColumns},
             .rows = patches,
             .columns = columns.size(),
             .depth = channels.size(),
             .accumulates = first > 0,
             .next_panel =
                 B::kIsDirect && i < 9 ? taps[i].data + ahead : nullptr});
      }
    }
    return internal::TransformSums<float>({scratch_.sums, kColumns}, kSumPlane,
                                          patches, columns.size(),
                                          {results, kColumnPitch}, kLower);
  }

  // Calls `visit(line, outputs, results)` for the outputs of `patches`, at most
  // a strip at a time.
  template <class Visit>
  HWY_INLINE void ForEachStretch(Run patches, const Visit& visit) {
    for (int64_t first = patches.begin; first < patches.end;) {
      const Blocks<3> patch(grid_, first, patches.end);
      const int64_t count = IndexMin(
          IndexMin(patches.end - first, grid_[2] - patch[2]), kStrip / 2);
      for (int64_t y = 2 * patch[1]; y < IndexMin(2 * patch[1] + 2, height_);
           ++y) {
        visit(patch[0] * height_ + y,
              Run::Piece(2 * patch[2], 2 * count, extents_.m),
              scratch_.results + y % 2 * kLower +
                  2 * (first - patches.begin) * kColumnPitch);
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
