// The template for a back-to-back GEMM on Hopper: attention without a softmax,
// whose scores come from one *dot* or two, and which has one *sum* of values or
// two. Of attention's gradients, the queries' is one such, and the keys' and
// values' are another.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_BACK_TO_BACK_GEMM_H_
#define FERRITE_CODEGEN_GPU_DEVICE_BACK_TO_BACK_GEMM_H_

#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/gemm.h"
#include "ferrite/codegen_gpu/device/key_walk.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/pipeline.h"
#include "ferrite/codegen_gpu/device/pipelined_attention.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The callbacks of a dot, which are queries and keys, or of a sum, which are
// scores and values.
template <typename RowCallback, typename ColumnCallback>
struct Sides {
  using Rows = RowCallback;
  using Columns = ColumnCallback;
  const Rows& rows;
  const Columns& columns;
};
template <typename Rows, typename Columns>
FERRITE_INLINE Sides<Rows, Columns> SidesOf(const Rows& rows,
                                            const Columns& columns) {
  return {rows, columns};
}

// In place of values that are the keys of this dot.
template <int kDot>
struct SameAsKeys {};
template <typename Values>
inline constexpr int kSharedDot = -1;
template <int kDot>
inline constexpr int kSharedDot<SameAsKeys<kDot>> = kDot;
template <int kDot>
FERRITE_INLINE constexpr Supply SupplyOf(const SameAsKeys<kDot>*) {
  return kByTma;
}

struct NoSides {
  using Rows = SameAsKeys<0>;
  using Columns = SameAsKeys<0>;
};

// The block is as in PipelinedAttention.
template <typename T, BlockShape kBlock, int kFeatures, int kQueryStages,
          int kBlocks, typename Index>
class BackToBackGemm {
 public:
  FERRITE_INLINE BackToBackGemm(Extents<Index> extents, Index features)
      : extents_(extents), features_{0, features} {}

  // Scores are zeros where `mask` hides them. `prefetch(batch, key)` asks for
  // what the scores will load for that key and the next.
  template <typename Mask, typename Prefetcher, typename Epilogue, typename Dot,
            typename OtherDot, typename Sum, typename OtherSum>
  FERRITE_INLINE void Multiply(const Mask& mask, const Prefetcher& prefetch,
                               const Epilogue& epilogue, const Dot& dot,
                               const OtherDot& other_dot, const Sum& sum,
                               const OtherSum& other_sum) const {
    constexpr int kDots = 2 - kSame<OtherDot, NoSides>;
    constexpr int kSums = 2 - kSame<OtherSum, NoSides>;
    constexpr Supply kSupply =
        SupplyOfAll<typename Dot::Rows, typename Dot::Columns,
                    typename OtherDot::Rows, typename OtherDot::Columns,
                    typename Sum::Columns, typename OtherSum::Columns>();
    // A stage has the keys of each dot, and then values of their own.
    constexpr int kValues = kDots * kKeyBytes;
    constexpr int kOtherValues = kValues + OwnValueBytes<Sum>();
    using QueryRing = Ring<kQueryStages, kDots * kQueryBytes, kSupply>;
    using KeyRing =
        Ring<kBlock.stages, kOtherValues + OwnValueBytes<OtherSum>(), kSupply>;
    using Walk = KeyWalk<kBlock.m, kBlock.k, Mask, Index>;
    const Index steps = (extents_.k + kBlock.k - 1) / kBlock.k;
    U8* const memory = AlignedSharedMemory();
    auto* const barriers =
        reinterpret_cast<U64*>(memory + QueryRing::kBytes + KeyRing::kBytes);
    QueryRing query_ring(memory, barriers, kWarpgroups);
    KeyRing key_ring(memory + QueryRing::kBytes,
                     barriers + QueryRing::kBarriers, kWarpgroups);

    const auto values_in = [&]<typename Values>(U8* stage, const Values&,
                                                int number) {
      constexpr int kDot = kSharedDot<Values>;
      if constexpr (kDot < 0) {
        return ValueTile<Values::kIsTransposed>(
            stage + (number == 0 ? kValues : kOtherValues));
      } else {
        return ValueTile<!(kDot == 0 ? kFlipsKeys<Dot> : kFlipsKeys<OtherDot>)>(
            stage + kDot * kKeyBytes);
      }
    };

    const auto supply = [&](Index batch, Index top) {
      query_ring.Fill([&] {
        ForBoth(dot, other_dot, [&](const auto& own, int number) {
          query_ring.Fetch(QueriesIn(query_ring.stage(), own.rows, number),
                           own.rows, batch, {top, extents_.m}, features_);
        });
      });
      FERRITE_NO_UNROLL
      for (Walk walk(mask, {extents_, batch, top, steps}); !walk.is_done();
           walk.Next()) {
        const Stretch<Index> block = {walk.key(), extents_.k};
        key_ring.Fill([&] {
          ForBoth(dot, other_dot, [&](const auto& own, int number) {
            key_ring.Fetch(KeysIn(key_ring.stage(), own.columns, number),
                           own.columns, batch, block, features_);
          });
          ForBoth(sum, other_sum,
                  [&]<typename Own>(const Own& own, int number) {
                    if constexpr (OwnValueBytes<Own>() > 0)
                      key_ring.Fetch(
                          values_in(key_ring.stage(), own.columns, number),
                          own.columns, batch, {0, extents_.n}, block);
                  });
        });
        if (const Index key = block.first + ThreadIndex() % kWarp * 2;
            key < block.extent)
          prefetch(batch, key);
      }
    };

    // Queries are read from shared memory at each step. Held in registers they
    // would gain little, and the assembler of CUDA 13.0 may overwrite them
    // there.
    const auto use = [&](int first, Index batch, Index top) {
      Walk walk(mask, {extents_, batch, top, steps, first,
                       top + first < extents_.m ? steps : 0});
      Sums sums[kSums];
      for (Sums& own : sums) own.Clear();
      U8* const asking = query_ring.Take();
      FERRITE_NO_UNROLL
      for (; !walk.is_done(); walk.Next()) {
        if (!walk.is_own()) {
          key_ring.Pass();
          continue;
        }
        U8* const stage = key_ring.Take();
        Scores dots[kDots], scores[kSums];
        ForBoth(dot, other_dot, [&](const auto& own, int number) {
          dots[number].Multiply(QueriesIn(asking, own.rows, number), first,
                                KeysIn(stage, own.columns, number),
                                /*adds=*/false);
        });
        for (Scores& own : dots) own.Wait();
        ForEachPair<kBlock.m, Scores, Index>(
            {batch, top + first, walk.key()}, extents_,
            [&](int i, Index row, Index key, auto live) {
              ForBoth(sum, other_sum, [&](const auto& own, int number) {
                const auto pair =
                    own.rows.code(batch, row, key, live, PairOf(dots, i));
                scores[number].sums[i] = live[0] ? pair[0] : 0;
                scores[number].sums[i + 1] = live[1] ? pair[1] : 0;
              });
            });
        walk.Hide(0, scores, kSums);
        const auto operands =
            Generate<kSums>([&](int i) { return scores[i].AsOperand(); });
        ForBoth(sum, other_sum, [&](const auto& own, int number) {
          sums[number].Add(operands[number],
                           values_in(stage, own.columns, number));
        });
        for (Sums& own : sums) own.Wait();
        key_ring.Release();
      }
      query_ring.Release();
      Finish(sums, epilogue, batch, top + first);
    };

    RunPipeline<kWarpgroups, 1, kSupply>(
        [&] { ForEachTileOfRows<kBlock.m, kBlocks>(extents_, supply); },
        [&](int warpgroup) {
          ForEachTileOfRows<kBlock.m, kBlocks>(
              extents_, [&](Index batch, Index top) {
                use(warpgroup * kWarpgroupRows, batch, top);
              });
        });
  }

 private:
  using Scores = Fragment<T, kBlock.k>;
  using Sums = Fragment<T, kBlock.n>;
  template <bool kTransposed>
  using ValueTile = OperandTile<T, kBlock.n, kBlock.k, kTransposed>;
  static constexpr int kWarpgroups = kBlock.m / kWarpgroupRows;
  static constexpr int kQueryBytes = kBlock.m * kFeatures * sizeof(T);
  static constexpr int kKeyBytes = kBlock.k * kFeatures * sizeof(T);
  template <typename Dot>
  static constexpr bool kFlipsKeys =
      requires { requires Dot::Columns::kIsTransposed; };

  template <typename Sum>
  FERRITE_INLINE static constexpr int OwnValueBytes() {
    return kSharedDot<typename Sum::Columns> < 0 ? ValueTile<false>::kBytes : 0;
  }

  template <typename Queries>
  FERRITE_INLINE static auto QueriesIn(U8* stage, const Queries&, int dot) {
    return OperandTile<T, kBlock.m, kFeatures, Queries::kIsTransposed>(
        stage + dot * kQueryBytes);
  }
  template <typename Keys>
  FERRITE_INLINE static auto KeysIn(U8* stage, const Keys&, int dot) {
    return OperandTile<T, kBlock.k, kFeatures, Keys::kIsTransposed>(
        stage + dot * kKeyBytes);
  }

  // Calls `visit(sides, number)` for each that exists.
  template <typename First, typename Second, typename Visit>
  FERRITE_INLINE static void ForBoth(const First& first, const Second& second,
                                     const Visit& visit) {
    visit(first, 0);
    if constexpr (!kSame<Second, NoSides>) visit(second, 1);
  }

  // Sums i and i + 1 of one fragment or two.
  template <typename Part, int kCount>
  FERRITE_INLINE static Given<F32, 2> PairOf(const Part (&parts)[kCount],
                                             int i) {
    const Part &first = parts[0], &last = parts[kCount - 1];
    return {.value = {first.sums[i], first.sums[i + 1]},
            .other = {last.sums[i], last.sums[i + 1]}};
  }

  template <typename Epilogue, int kSums>
  FERRITE_INLINE void Finish(const Sums (&sums)[kSums],
                             const Epilogue& epilogue, Index batch,
                             Index top) const {
    FERRITE_UNROLL
    for (int i = 0; i < Sums::kCount; i += 2) {
      const Index row = top + Sums::Row(Sums::HalfOf(i));
      const Index column = Sums::Column(i);
      epilogue.code(
          batch, row, column,
          LaneRange<2, Index>{0, extents_.n - column, row < extents_.m},
          PairOf(sums, i));
    }
  }

  Extents<Index> extents_;
  Stretch<Index> features_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_BACK_TO_BACK_GEMM_H_
