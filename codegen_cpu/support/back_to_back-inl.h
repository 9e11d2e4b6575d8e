// The template for a back-to-back GEMM, as each of attention's gradients is.
//
// A tile's queries meet the keys block by block, a few rows at a time. Their
// dots become scores, which weigh the values at once, and so stay in the
// first-level cache.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_BACK_TO_BACK_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_BACK_TO_BACK_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_BACK_TO_BACK_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_BACK_TO_BACK_INL_H_
#endif

#include <cstdint>
#include <new>

#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// What the callback for the scores is given. It puts them in place of the dots.
template <class T>
struct DotsPort : RowPort<T> {
  RowPort<T> other;
};

// The tile's columns are all of them, and its K counts keys.
template <class T, TileShape kTile, int64_t kFeatures, int64_t kScratchBytes>
class BackToBackTemplate {
 public:
  BackToBackTemplate(Extents extents, void* memory)
      : extents_(extents), scratch_(*new (memory) Scratch) {}

  // A row's scores are zeros but from `start(batch, row)` up to `limit(batch,
  // row)`. `others` are nothing, or the queries and the keys of a second dot.
  template <class Start, class Limit, class Queries, class Values,
            class Epilogue, class Keys, class Scores, class... Others>
  HWY_INLINE void Multiply(int64_t first_tile, int64_t end_tile,
                           const Start& start, const Limit& limit,
                           const Queries& queries, const Values& values,
                           const Epilogue& epilogue, const Keys& keys,
                           const Scores& scores, const Others&... others) {
    for (Blocks<2> tile({extents_.batch, (extents_.m + kTile.m - 1) / kTile.m},
                        first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      const int64_t batch = tile[0];
      const Run rows = Run::Piece(tile[1] * kTile.m, kTile.m, extents_.m);
      const auto keys_of = [&](Run some, Run within) {
        Run seen = {within.end, within.begin};
        for (int64_t row = some.begin; row < some.end; ++row)
          seen = {IndexMin(seen.begin, start(batch, row)),
                  IndexMax(seen.end, limit(batch, row))};
        return Run{IndexMax(seen.begin, within.begin) / kPanel * kPanel,
                   IndexMin(seen.end, within.end)};
      };
      __builtin_memset(scratch_.sums, 0,
                       rows.size() * kColumnPitch * sizeof(E));
      const Run all = keys_of(rows, {0, extents_.k});
      for (int64_t key = all.begin; key < all.end; key += kTile.k) {
        const Run block = Run::Piece(key, kTile.k, all.end);
        const bool is_first = key == all.begin;
        Take(scratch_.dots[0], batch, rows, block, is_first, queries, keys);
        if constexpr (sizeof...(others) > 0)
          Take(scratch_.dots[1], batch, rows, block, is_first, others...);
        const auto panels = TakePanels<T>(values, batch, {0, kTile.n}, block,
                                          scratch_.values, scratch_.spare);
        for (int64_t i = 0; i < rows.size(); i += kRows) {
          const Run few = Run::Piece(rows.begin + i, kRows, rows.end);
          const Run seen = keys_of(few, block);
          if (seen.size() <= 0) continue;
          const int64_t skipped = seen.begin - block.begin;
          MultiplyDot(scratch_.dots[0], {i, i + few.size()}, skipped,
                      seen.size(), queries, keys);
          if constexpr (sizeof...(others) > 0)
            MultiplyDot(scratch_.dots[1], {i, i + few.size()}, skipped,
                        seen.size(), others...);
          for (int64_t j = 0; j < few.size(); ++j) {
            scores.code(
                batch, few.begin + j, seen.begin, seen.end,
                DotsPort<T>{
                    {scratch_.dots[0].sums + j * kKeyPitch, seen.begin},
                    {scratch_.dots[1].sums + j * kKeyPitch, seen.begin}});
          }
          MultiplyStrip<E>(
              {.a = {scratch_.dots[0].sums, kKeyPitch},
               .panels = {panels.data + skipped * kPanel, panels.pitch},
               .sums = {scratch_.sums + i * kColumnPitch, kColumnPitch},
               .rows = few.size(),
               .columns = kTile.n,
               .depth = seen.size(),
               .accumulates = true});
        }
      }
      for (int64_t i = 0; i < rows.size(); ++i)
        epilogue.code(batch, rows.begin + i, 0, kTile.n,
                      RowPort<T>{scratch_.sums + i * kColumnPitch, 0});
    }
  }

 private:
  using E = Stored<T>;
  static constexpr int64_t kRows = 12;
  static constexpr int64_t kFeaturePitch = PitchFor(kFeatures);
  static constexpr int64_t kColumnPitch = PitchFor(kTile.n);
  static constexpr int64_t kKeyPitch = PitchFor(kTile.k);

  struct alignas(64) Dot {
    E queries[kTile.m * kFeaturePitch];
    E keys[kTile.k * (kFeaturePitch + 1)];
    E sums[kRows * kKeyPitch];
    Matrix<const E> strips[kTile.m / kStrip];
    Matrix<const E> panels;
  };

  struct Scratch {
    Dot dots[2];
    E values[kColumnPitch * (kTile.k + kPanel)];
    E spare[kPanel * IndexMax(kFeaturePitch, kKeyPitch)];
    E sums[kTile.m * kColumnPitch];
  };
  static_assert(sizeof(Scratch) <= kScratchBytes);

  template <class Queries, class Keys>
  HWY_INLINE void Take(Dot& dot, int64_t batch, Run rows, Run block,
                       bool is_first, const Queries& queries,
                       const Keys& keys) {
    for (int64_t i = 0; is_first && i < rows.size(); i += kStrip) {
      dot.strips[i / kStrip] = TakeStrip<T>(
          queries, batch, Run::Piece(rows.begin + i, kStrip, rows.end),
          {0, kFeatures}, dot.queries + i * kFeaturePitch, kFeaturePitch);
    }
    dot.panels = TakePanels<T>(keys, batch, block, {0, kFeatures}, dot.keys,
                               scratch_.spare);
  }

  // For the tile's `rows`, and `count` keys after the first `skipped` of the
  // block.
  template <class Queries, class Keys>
  HWY_INLINE void MultiplyDot(Dot& dot, Run rows, int64_t skipped,
                              int64_t count, const Queries& /*queries*/,
                              const Keys& /*keys*/) {
    const Matrix<const E>& strip = dot.strips[rows.begin / kStrip];
    MultiplyStrip<E, Steps{kStepsApart<Queries>}>(
        {.a = {strip.data + rows.begin % kStrip * strip.pitch, strip.pitch},
         .panels = {dot.panels.data + skipped / kPanel * dot.panels.pitch,
                    dot.panels.pitch},
         .sums = {dot.sums, kKeyPitch},
         .rows = rows.size(),
         .columns = count,
         .depth = kFeatures});
  }

  Extents extents_;
  Scratch& scratch_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_BACK_TO_BACK_INL_H_
