// The template for a back-to-back GEMM on Hopper: attention without a softmax,
// whose scores come from one product or two. Attention's gradients are such.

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

// The block is as in PipelinedAttention.
template <typename T, BlockShape kBlock, int kFeatures, int kQueryStages,
          int kBlocks, typename Index>
class BackToBackGemm {
 public:
  FERRITE_INLINE BackToBackGemm(Extents<Index> extents, Index features)
      : extents_(extents), features_{0, features} {}

  // Scores are zeros where `mask` hides them.
  template <typename Mask, typename Queries, typename Values, typename Epilogue,
            typename Keys, typename ScoreCallback>
  FERRITE_INLINE void Multiply(const Mask& mask, const Queries& queries,
                               const Values& values, const Epilogue& epilogue,
                               const Keys& keys,
                               const ScoreCallback& score) const {
    Multiply<1>(mask, queries, values, epilogue, keys, score, queries, keys);
  }

  template <int kDots = 2, typename Mask, typename Queries, typename Values,
            typename Epilogue, typename Keys, typename ScoreCallback,
            typename OtherQueries, typename OtherKeys>
  FERRITE_INLINE void Multiply(const Mask& mask, const Queries& queries,
                               const Values& values, const Epilogue& epilogue,
                               const Keys& keys, const ScoreCallback& score,
                               const OtherQueries& other_queries,
                               const OtherKeys& other_keys) const {
    // A stage of keys starts with the values.
    using ValueTile = OperandTile<T, kBlock.n, kBlock.k, Values::kIsTransposed>;
    constexpr int kQueryBytes = QueryTile<Queries>::kBytes,
                  kKeyBytes = KeyTile<Keys>::kBytes;
    constexpr Supply kSupply =
        SupplyOfAll<Queries, Keys, Values, OtherQueries, OtherKeys>();
    using QueryRing = Ring<kQueryStages, kDots * kQueryBytes, kSupply>;
    using KeyRing =
        Ring<kBlock.stages, ValueTile::kBytes + kDots * kKeyBytes, kSupply>;
    using Walk = KeyWalk<kBlock.m, kBlock.k, Mask, Index>;
    const Index steps = (extents_.k + kBlock.k - 1) / kBlock.k;
    U8* const memory = AlignedSharedMemory();
    auto* const barriers =
        reinterpret_cast<U64*>(memory + QueryRing::kBytes + KeyRing::kBytes);
    QueryRing query_ring(memory, barriers, kWarpgroups);
    KeyRing key_ring(memory + QueryRing::kBytes,
                     barriers + QueryRing::kBarriers, kWarpgroups);

    const auto supply = [&](Index batch, Index top) {
      const Stretch<Index> rows = {top, extents_.m};
      query_ring.Fill([&] {
        U8* const stage = query_ring.stage();
        query_ring.Fetch(QueryTile<Queries>(stage), queries, batch, rows,
                         features_);
        if constexpr (kDots > 1)
          query_ring.Fetch(QueryTile<OtherQueries>(stage + kQueryBytes),
                           other_queries, batch, rows, features_);
      });
      FERRITE_NO_UNROLL
      for (Walk walk(mask, {extents_, batch, top, steps}); !walk.is_done();
           walk.Next()) {
        const Stretch<Index> block = {walk.key(), extents_.k};
        key_ring.Fill([&] {
          U8* const stage = key_ring.stage() + ValueTile::kBytes;
          key_ring.Fetch(KeyTile<Keys>(stage), keys, batch, block, features_);
          if constexpr (kDots > 1)
            key_ring.Fetch(KeyTile<OtherKeys>(stage + kKeyBytes), other_keys,
                           batch, block, features_);
          key_ring.Fetch(ValueTile(key_ring.stage()), values, batch,
                         {0, extents_.n}, block);
        });
      }
    };

    const auto use = [&](int first, Index batch, Index top) {
      Walk walk(mask, {extents_, batch, top, steps, first,
                       top + first < extents_.m ? steps : 0});
      Sums sums;
      sums.Clear();
      U8* const asking = query_ring.Take();
      FERRITE_NO_UNROLL
      for (; !walk.is_done(); walk.Next()) {
        if (!walk.is_own()) {
          key_ring.Pass();
          continue;
        }
        U8* const stage = key_ring.Take() + ValueTile::kBytes;
        Scores scores[kDots];
        scores[0].Multiply(QueryTile<Queries>(asking), first,
                           KeyTile<Keys>(stage), /*adds=*/false);
        if constexpr (kDots > 1) {
          scores[1].Multiply(QueryTile<OtherQueries>(asking + kQueryBytes),
                             first, KeyTile<OtherKeys>(stage + kKeyBytes),
                             /*adds=*/false);
          scores[1].Wait();
        }
        scores[0].Wait();
        Modify(scores[0], scores[kDots - 1], score,
               {batch, top + first, walk.key()});
        walk.Hide(scores[0], 0);
        sums.Add(scores[0].AsOperand(), ValueTile(stage - ValueTile::kBytes));
        sums.Wait();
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
  template <typename Operand>
  using QueryTile = OperandTile<T, kBlock.m, kFeatures, Operand::kIsTransposed>;
  template <typename Operand>
  using KeyTile = OperandTile<T, kBlock.k, kFeatures, Operand::kIsTransposed>;
  using Scores = Fragment<T, kBlock.k>;
  using Sums = Fragment<T, kBlock.n>;
  static constexpr int kWarpgroups = kBlock.m / kWarpgroupRows;

  template <typename ScoreCallback>
  FERRITE_INLINE void Modify(Scores& scores, const Scores& others,
                             const ScoreCallback& callback,
                             Corner<Index> corner) const {
    ForEachPair<Scores>(
        corner, extents_, [&](int i, Index row, Index key, auto live) {
          const auto pair = callback.code(
              corner.batch, row, key, live,
              Given<F32, 2>{.value = {scores.sums[i], scores.sums[i + 1]},
                            .other = {others.sums[i], others.sums[i + 1]}});
          scores.sums[i] = live[0] ? pair[0] : 0;
          scores.sums[i + 1] = live[1] ? pair[1] : 0;
        });
  }

  template <typename Epilogue>
  FERRITE_INLINE void Finish(const Sums& sums, const Epilogue& epilogue,
                             Index batch, Index top) const {
    FERRITE_UNROLL
    for (int i = 0; i < Sums::kCount; i += 2) {
      const Index row = top + Sums::Row(Sums::HalfOf(i));
      const Index column = Sums::Column(i);
      epilogue.code(
          batch, row, column,
          LaneRange<2, Index>{0, extents_.n - column, row < extents_.m},
          Given<F32, 2>{{sums.sums[i], sums.sums[i + 1]}});
    }
  }

  Extents<Index> extents_;
  Stretch<Index> features_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_BACK_TO_BACK_GEMM_H_
