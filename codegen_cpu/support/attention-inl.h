// The template for attention.
//
// A tile's queries meet the keys block by block. Each query keeps the greatest
// score so far, and relative to it the total weight and the weighted sum of the
// values, so only one strip of scores ever exists.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_ATTENTION_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_ATTENTION_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_ATTENTION_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_ATTENTION_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/arena.h"
#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/block_mask-inl.h"
#include "ferrite/codegen_cpu/support/callbacks-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/exp-inl.h"
#include "ferrite/codegen_cpu/support/few_rows-inl.h"
#include "ferrite/codegen_cpu/support/gemm-inl.h"
#include "ferrite/codegen_cpu/support/indices.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/microkernel-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "ferrite/codegen_cpu/support/reduction_layout-inl.h"
#include "ferrite/codegen_cpu/support/span-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// What is known of one query's scores so far.
template <class T>
struct RunningSoftmax {
  Stored<T> greatest, total;
};

template <class T, int N, class F>
HWY_INLINE Pack<T, 1> AcrossLanes(const Pack<T, N>& x, F f) {
  return internal::FoldLanes<kLanes>(FoldParts(x, f), f);
}

// Turns the first `seen` of a row's `count` scores into weights, and the others
// into zeros. Rescales `sums` to match.
template <class T>
HWY_NOINLINE void Weigh(Stored<T>* scores, int64_t seen, int64_t count,
                        RunningSoftmax<T>& state, Stored<T>* sums,
                        int64_t width) {
  using E = Stored<T>;
  constexpr int kParts = kPanel / kLanes;
  const Whole<kParts> at;
  const auto lowest = Splat<T>(-Limits<T>::infinity());
  const int64_t padded = (seen + kPanel - 1) / kPanel * kPanel;
  // These become zeros below.
  Store(at, scores + seen, lowest);
  auto greatest = Broadcast<kParts>(Splat<T>(state.greatest));
  for (int64_t i = 0; i < padded; i += kPanel)
    greatest = Maximum(greatest, Load<T>(at, scores + i));
  const auto now = AcrossLanes(
      greatest, [](auto a, auto b) FERRITE_LAMBDA { return Maximum(a, b); });
  const auto shift = Select(Eq(now, lowest), Splat<T>(0), now);

  auto total = Broadcast<kParts>(Splat<T>(0));
  for (int64_t i = 0; i < padded; i += kPanel) {
    const auto weight = Exp(Load<T>(at, scores + i) - shift);
    Store(at, scores + i, weight);
    total = total + weight;
  }
  for (int64_t i = padded; i < count; i += kPanel)
    Store(at, scores + i, Splat<T>(0));

  // Until some key has had weight, there is nothing to rescale.
  if (Scalar(now) != state.greatest && state.total != 0) {
    const auto scale = Exp(Splat<T>(state.greatest) - shift);
    for (int64_t i = 0; i < width; i += kPanel)
      Store(at, sums + i, Load<T>(at, sums + i) * scale);
    state.total *= Scalar(scale);
  }
  const E added = Scalar(
      AcrossLanes(total, [](auto a, auto b) FERRITE_LAMBDA { return a + b; }));
  state = {Scalar(now), state.total + added};
}

// What the epilogue gets. The row holds the weighted means.
template <class T>
struct AttendedPort : RowPort<T> {
  HWY_INLINE AttendedPort Line(int64_t i) const {
    return {RowPort<T>::Line(i), softmax + i};
  }

  const RunningSoftmax<T>* softmax;
};

// The lesser of `limit` and what `bound` yields for the same row.
template <class Limit, class Bound>
HWY_INLINE auto Bounded(const Limit& limit, const Bound& bound) {
  return [&](int64_t batch, int64_t row) FERRITE_LAMBDA {
    int64_t keys[kPanel];
    RunLines(bound, batch, {row, row + 1}, {0, kPanel}, RowPort<I64>{keys, 0});
    return IndexMin(limit(batch, row), keys[0]);
  };
}

// The tile's columns are all of them, and its K counts keys. Up to kFewRows
// queries take keys and values as they come, and more take them in panels.
template <class T, int kFewRows = 0>
class AttentionTemplate {
 public:
  HWY_INLINE AttentionTemplate(Extents extents, TileShape tile, Arena arena,
                               int64_t features)
      : extents_(extents),
        tile_(tile),
        features_(features),
        feature_pitch_(PitchFor(features)),
        column_pitch_(PitchFor(tile.n)),
        key_pitch_(PitchFor(tile.k + kPanel)),
        queries_(arena.Take<E>(tile.m * feature_pitch_)),
        keys_(arena.Take<E>(tile.k * (feature_pitch_ + 1))),
        values_(arena.Take<E>(column_pitch_ * (tile.k + kPanel))),
        spare_(arena.Take<E>(kPanel * IndexMax(feature_pitch_, key_pitch_))),
        scores_(arena.Take<E>(kRows * key_pitch_)),
        sums_(arena.Take<E>(tile.m * column_pitch_)),
        states_(arena.Take<RunningSoftmax<T>>(tile.m)),
        limits_(arena.Take<int64_t>(tile.m)),
        strips_(arena.Take<Matrix<const E>>(tile.m / kStrip)),
        seen_(arena.Take<Run>(tile.m / kRows)) {}

  // A row sees the first `limit(batch, row)` keys. Later rows tend to see more,
  // so their tiles come first.
  template <class Queries, class Values, class Epilogue, class Keys,
            class Scores, class Limit, class Masks>
  HWY_INLINE void Attend(int64_t first_tile, int64_t end_tile,
                         const Queries& queries, const Values& values,
                         const Epilogue& epilogue, const Keys& keys,
                         const Scores& scores, const Limit& limit,
                         const Masks& mask) {
    const int64_t down = (extents_.m + tile_.m - 1) / tile_.m;
    for (Blocks<2> tile({extents_.batch, down}, first_tile, end_tile);
         tile.Valid(); tile.Next()) {
      const int64_t batch = tile[0];
      const Run rows =
          Run::Piece((down - 1 - tile[1]) * tile_.m, tile_.m, extents_.m);
      const int64_t most = Start(batch, rows, limit);
      for (int64_t i = 0; i < rows.size() && most > 0; i += kStrip) {
        strips_[i / kStrip] = TakeStrip<T>(
            queries, batch, Run::Piece(rows.begin + i, kStrip, rows.end),
            {0, features_}, queries_ + i * feature_pitch_, feature_pitch_);
      }
      for (int64_t key = 0; key < most; key += tile_.k) {
        const Run block = Run::Piece(key, tile_.k, most);
        if constexpr (kFewRows > 0) {
          if (extents_.m <= kFewRows) {
            MeetFew(batch, block, keys, values, scores);
            continue;
          }
        }
        // What each few rows see, and what any of them does.
        Run needed = {block.end, block.begin};
        for (int64_t i = 0; i < rows.size(); i += kRows) {
          const Run own = seen_[i / kRows] =
              mask.Trim(batch, Run::Piece(rows.begin + i, kRows, rows.end),
                        Limited(Run::Piece(i, kRows, rows.size()), block));
          if (own.size() > 0)
            needed = {IndexMin(needed.begin, own.begin),
                      IndexMax(needed.end, own.end)};
        }
        if (needed.size() <= 0) continue;
        const auto key_panels =
            TakePanels<T>(keys, batch, needed, {0, features_}, keys_, spare_);
        const auto value_panels =
            TakePanels<T>(values, batch, {0, tile_.n}, needed, values_, spare_);
        for (int64_t i = 0; i < rows.size(); i += kRows) {
          const Run own = seen_[i / kRows];
          if (own.size() == 0) continue;
          const int64_t skipped = own.begin - needed.begin;
          Meet<kStepsApart<Queries>>(
              batch, rows.begin, Run::Piece(i, kRows, rows.size()), own,
              {key_panels.data + skipped / kPanel * key_panels.pitch,
               key_panels.pitch},
              {value_panels.data + skipped * kPanel, value_panels.pitch},
              scores);
        }
      }
      for (int64_t i = 0; i < rows.size(); ++i) Normalize(i);
      RunLines(epilogue, batch, rows, {0, tile_.n},
               AttendedPort<T>{{sums_, 0, column_pitch_}, states_});
    }
  }

 private:
  using E = Stored<T>;
  // So many rows of scores stay in the first-level cache.
  static constexpr int64_t kRows = 12;

  // Returns the most keys that any row sees.
  template <class Limit>
  HWY_INLINE int64_t Start(int64_t batch, Run rows, const Limit& limit) {
    int64_t most = 0;
    for (int64_t i = 0; i < rows.size(); ++i) {
      states_[i] = {-Limits<T>::infinity(), 0};
      limits_[i] = IndexMin(limit(batch, rows.begin + i), extents_.k);
      most = IndexMax(most, limits_[i]);
    }
    __builtin_memset(sums_, 0, rows.size() * column_pitch_ * sizeof(E));
    return most;
  }

  // How many keys of `block` the tile's row `i` sees.
  HWY_INLINE int64_t Seen(int64_t i, Run block) const {
    return IndexMax(IndexMin(limits_[i], block.end) - block.begin, 0);
  }

  // The part of `block` that is within the limit of any of the tile's `rows`.
  HWY_INLINE Run Limited(Run rows, Run block) const {
    int64_t count = 0;
    for (int64_t i = rows.begin; i < rows.end; ++i)
      count = IndexMax(count, Seen(i, block));
    return {block.begin, block.begin + count};
  }

  // Turns the dots of `rows` with the keys of `block` into weights.
  template <class Scores>
  HWY_INLINE void WeighRows(int64_t batch, int64_t top, Run rows, Run block,
                            const Scores& scores) {
    RunLines(scores, batch, {top + rows.begin, top + rows.end}, block,
             RowPort<T>{scores_, block.begin, key_pitch_});
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      E* const row = scores_ + (i - rows.begin) * key_pitch_;
      Weigh<T>(row, Seen(i, block), block.size(), states_[i],
               sums_ + i * column_pitch_, tile_.n);
    }
  }

  // For all the queries. The rows that they leave over are zeros.
  template <class Keys, class Values, class Scores>
  HWY_INLINE void MeetFew(int64_t batch, Run block, const Keys& keys,
                          const Values& values, const Scores& scores) {
    const int64_t spare = kFewRows - extents_.m;
    __builtin_memset(queries_ + extents_.m * feature_pitch_, 0,
                     spare * feature_pitch_ * sizeof(E));
    __builtin_memset(sums_ + extents_.m * column_pitch_, 0,
                     spare * column_pitch_ * sizeof(E));
    __builtin_memset(scores_, 0, kFewRows * key_pitch_ * sizeof(E));
    AddDots<T, kFewRows>(keys, batch, block, {0, features_},
                         {queries_, feature_pitch_}, {scores_, key_pitch_});
    WeighRows(batch, 0, {0, extents_.m}, block, scores);
    AddWeighted<T, kFewRows>(values, batch, block, tile_.n,
                             {scores_, key_pitch_}, {sums_, column_pitch_});
  }

  // `rows` count from the tile's first, which is `top`.
  template <int kApart, class Scores>
  HWY_INLINE void Meet(int64_t batch, int64_t top, Run rows, Run block,
                       Matrix<const E> keys, Matrix<const E> values,
                       const Scores& scores) {
    Matrix<const E> queries = strips_[rows.begin / kStrip];
    queries.data += rows.begin % kStrip * queries.pitch;
    MultiplyStrip<E, Steps{kApart}>({.a = queries,
                                     .panels = keys,
                                     .sums = {scores_, key_pitch_},
                                     .rows = rows.size(),
                                     .columns = block.size(),
                                     .depth = features_});
    WeighRows(batch, top, rows, block, scores);
    MultiplyStrip<E>(
        {.a = {scores_, key_pitch_},
         .panels = values,
         .sums = {sums_ + rows.begin * column_pitch_, column_pitch_},
         .rows = rows.size(),
         .columns = tile_.n,
         .depth = block.size(),
         .accumulates = true});
  }

  // As in a softmax, scores that are all -inf give NaN. No keys at all give
  // zeros.
  HWY_INLINE void Normalize(int64_t i) {
    E& total = states_[i].total;
    if (total == 0 && extents_.k > 0) total = Limits<T>::quiet_NaN();
    const auto share = Splat<T>(total == 0 ? 0 : 1 / total);
    const Whole<kPanel / kLanes> at;
    E* const sums = sums_ + i * column_pitch_;
    for (int64_t j = 0; j < tile_.n; j += kPanel)
      Store(at, sums + j, Load<T>(at, sums + j) * share);
  }

  Extents extents_;
  TileShape tile_;
  int64_t features_;
  int64_t feature_pitch_, column_pitch_, key_pitch_;
  E *queries_, *keys_, *values_, *spare_, *scores_, *sums_;
  RunningSoftmax<T>* states_;
  int64_t* limits_;
  Matrix<const E>* strips_;
  Run* seen_;
};

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_ATTENTION_INL_H_
