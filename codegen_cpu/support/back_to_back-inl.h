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

#include "ferrite/codegen_cpu/support/arena.h"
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
  HWY_INLINE DotsPort Line(int64_t i) const {
    return {RowPort<T>::Line(i), other.Line(i)};
  }

  RowPort<T> other;
};

// The tile's columns are all of them, and its K counts keys.
template <class T>
class BackToBackTemplate {
 public:
  HWY_INLINE BackToBackTemplate(Extents extents, TileShape tile, Arena arena,
                                int64_t features)
      : extents_(extents),
        tile_(tile),
        features_(features),
        feature_pitch_(PitchFor(features)),
        column_pitch_(PitchFor(tile.n)),
        key_pitch_(PitchFor(tile.k)),
        dots_{MakeDot(arena), MakeDot(arena)},
        values_(arena.Take<E>(column_pitch_ * (tile.k + kPanel))),
        spare_(arena.Take<E>(kPanel * IndexMax(feature_pitch_, key_pitch_))),
        sums_(arena.Take<E>(tile.m * column_pitch_)) {}

  // A row's scores are zeros but from `start(batch, row)` up to `limit(batch,
  // row)`. `others` are nothing, or the queries and the keys of a second dot.
  template <class Start, class Limit, class Queries, class Values,
            class Epilogue, class Keys, class Scores, class... Others>
  HWY_INLINE void Multiply(int64_t first_tile, int64_t end_tile,
                           const Start& start, const Limit& limit,
                           const Queries& queries, const Values& values,
                           const Epilogue& epilogue, const Keys& keys,
                           const Scores& scores, const Others&... others) {
    for (Blocks<2> tile({extents_.batch, (extents_.m + tile_.m - 1) / tile_.m},
                        first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      const int64_t batch = tile[0];
      const Run rows = Run::Piece(tile[1] * tile_.m, tile_.m, extents_.m);
      const auto keys_of = [&](Run some, Run within) {
        Run seen = {within.end, within.begin};
        for (int64_t row = some.begin; row < some.end; ++row)
          seen = {IndexMin(seen.begin, start(batch, row)),
                  IndexMax(seen.end, limit(batch, row))};
        return Run{IndexMax(seen.begin, within.begin) / kPanel * kPanel,
                   IndexMin(seen.end, within.end)};
      };
      __builtin_memset(sums_, 0, rows.size() * column_pitch_ * sizeof(E));
      const Run all = keys_of(rows, {0, extents_.k});
      for (int64_t key = all.begin; key < all.end; key += tile_.k) {
        const Run block = Run::Piece(key, tile_.k, all.end);
        const bool is_first = key == all.begin;
        Take(dots_[0], batch, rows, block, is_first, queries, keys);
        if constexpr (sizeof...(others) > 0)
          Take(dots_[1], batch, rows, block, is_first, others...);
        const auto panels =
            TakePanels<T>(values, batch, {0, tile_.n}, block, values_, spare_);
        for (int64_t i = 0; i < rows.size(); i += kRows) {
          const Run few = Run::Piece(rows.begin + i, kRows, rows.end);
          const Run seen = keys_of(few, block);
          if (seen.size() <= 0) continue;
          const int64_t skipped = seen.begin - block.begin;
          MultiplyDot(dots_[0], {i, i + few.size()}, skipped, seen.size(),
                      queries, keys);
          if constexpr (sizeof...(others) > 0)
            MultiplyDot(dots_[1], {i, i + few.size()}, skipped, seen.size(),
                        others...);
          RunLines(scores, batch, few, seen,
                   DotsPort<T>{{dots_[0].sums, seen.begin, key_pitch_},
                               {dots_[1].sums, seen.begin, key_pitch_}});
          MultiplyStrip<E>(
              {.a = {dots_[0].sums, key_pitch_},
               .panels = {panels.data + skipped * kPanel, panels.pitch},
               .sums = {sums_ + i * column_pitch_, column_pitch_},
               .rows = few.size(),
               .columns = tile_.n,
               .depth = seen.size(),
               .accumulates = true});
        }
      }
      RunLines(epilogue, batch, rows, {0, tile_.n},
               RowPort<T>{sums_, 0, column_pitch_});
    }
  }

 private:
  using E = Stored<T>;
  static constexpr int64_t kRows = 12;

  struct Dot {
    E *queries, *keys, *sums;
    Matrix<const E>* strips;
    Matrix<const E> panels;
  };

  HWY_INLINE Dot MakeDot(Arena& arena) const {
    return {.queries = arena.Take<E>(tile_.m * feature_pitch_),
            .keys = arena.Take<E>(tile_.k * (feature_pitch_ + 1)),
            .sums = arena.Take<E>(kRows * key_pitch_),
            .strips = arena.Take<Matrix<const E>>(tile_.m / kStrip)};
  }

  template <class Queries, class Keys>
  HWY_INLINE void Take(Dot& dot, int64_t batch, Run rows, Run block,
                       bool is_first, const Queries& queries,
                       const Keys& keys) {
    for (int64_t i = 0; is_first && i < rows.size(); i += kStrip) {
      dot.strips[i / kStrip] = TakeStrip<T>(
          queries, batch, Run::Piece(rows.begin + i, kStrip, rows.end),
          {0, features_}, dot.queries + i * feature_pitch_, feature_pitch_);
    }
    dot.panels =
        TakePanels<T>(keys, batch, block, {0, features_}, dot.keys, spare_);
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
         .sums = {dot.sums, key_pitch_},
         .rows = rows.size(),
         .columns = count,
         .depth = features_});
  }

  Extents extents_;
  TileShape tile_;
  int64_t features_;
  int64_t feature_pitch_, column_pitch_, key_pitch_;
  Dot dots_[2];
  E *values_, *spare_, *sums_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_BACK_TO_BACK_INL_H_
