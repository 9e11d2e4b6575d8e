// The template for long attention on Hopper.
//
// A persistent block takes tile after tile. Its warpgroups
// wait only for operands, never for each other, so they drift apart, and one
// weighs its scores while another has the tensor cores.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_ATTENTION_H_
#define FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_ATTENTION_H_

#include "ferrite/codegen_gpu/device/attending_rows.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/gemm.h"
#include "ferrite/codegen_gpu/device/key_walk.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pipeline.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// Calls `visit(batch, top)` for this block's tiles. Under a causal mask their
// work grows or shrinks along a matrix. So they are numbered from both ends in
// turn, and where there are enough, a block takes them in pairs.
template <int kRows, int kBlocks, typename Index, typename Visit>
FERRITE_INLINE void ForEachTileOfRows(Extents<Index> extents,
                                      const Visit& visit) {
  const int down = (extents.m + kRows - 1) / kRows;
  const int count = extents.batch * down;
  const int run = count >= 4 * kBlocks ? 2 : 1;
  FERRITE_NO_UNROLL
  for (int tile = BlockIndex() * run; tile < count;
       tile += (tile + 1) % run == 0 ? (kBlocks - 1) * run + 1 : 1) {
    const int turn = tile % down;
    visit(tile / down,
          Index{turn % 2 == 0 ? down - 1 - turn / 2 : turn / 2} * kRows);
  }
}

// As AttentionTemplate, in a grid of at most kBlocks.
template <typename T, BlockShape kBlock, int kFeatures, int kQueryStages,
          int kBlocks, typename Index>
class PipelinedAttention {
 public:
  FERRITE_INLINE PipelinedAttention(Extents<Index> extents, Index features)
      : extents_(extents), features_{0, features} {}

  template <typename Queries, typename Values, typename Epilogue, typename Keys,
            typename ScoreCallback, typename Limit, typename Mask>
  FERRITE_INLINE void Attend(const Limit& limit, const Mask& mask,
                             const Queries& queries, const Values& values,
                             const Epilogue& epilogue, const Keys& keys,
                             const ScoreCallback& score) const {
    using QueryTile =
        OperandTile<T, kBlock.m, kFeatures, Queries::kIsTransposed>;
    using KeyTile = OperandTile<T, kBlock.k, kFeatures, Keys::kIsTransposed>;
    using ValueTile = OperandTile<T, kBlock.n, kBlock.k, Values::kIsTransposed>;
    constexpr Supply kSupply = SupplyOfAll<Queries, Keys, Values>();
    using QueryRing = Ring<kQueryStages, QueryTile::kBytes, kSupply>;
    using KeyRing = Ring<kBlock.stages, KeyTile::kBytes, kSupply>;
    using ValueRing = Ring<kBlock.stages, ValueTile::kBytes, kSupply>;
    using SuppliersWalk = KeyWalk<kBlock.m, kBlock.k, Mask, Index>;
    using Walk = KeyWalk<kBlock.m, kBlock.k, Mask, Index, kWarpgroups == 4>;
    U8* const memory = AlignedSharedMemory();
    auto* const barriers = reinterpret_cast<U64*>(
        memory + QueryRing::kBytes + KeyRing::kBytes + ValueRing::kBytes);
    QueryRing query_ring(memory, barriers, kWarpgroups);
    KeyRing key_ring(memory + QueryRing::kBytes,
                     barriers + QueryRing::kBarriers, kWarpgroups);
    ValueRing value_ring(memory + QueryRing::kBytes + KeyRing::kBytes,
                         barriers + QueryRing::kBarriers + KeyRing::kBarriers,
                         kWarpgroups);

    const auto supply = [&](const Sight<Limit, Index>& sight, Index top,
                            Index steps) {
      query_ring.Fill([&] {
        query_ring.Fetch(QueryTile(query_ring.stage()), queries, sight.batch,
                         {top, extents_.m}, features_);
      });
      FERRITE_NO_UNROLL
      for (SuppliersWalk walk(mask, {extents_, sight.batch, top, steps});
           !walk.is_done(); walk.Next()) {
        const Stretch<Index> block = {walk.key(), extents_.k};
        key_ring.Fill([&] {
          key_ring.Fetch(KeyTile(key_ring.stage()), keys, sight.batch, block,
                         features_);
        });
        value_ring.Fill([&] {
          value_ring.Fetch(ValueTile(value_ring.stage()), values, sight.batch,
                           {0, extents_.n}, block);
        });
      }
    };

    // Takes steps for as long as they are the warpgroup's. Each block of keys
    // is weighed while the last one's values are added.
    const auto attend = [&](Rows& rows, Walk& walk, QueryTile asking,
                            int first) {
      typename Rows::Scores scores;
      scores.Multiply(asking, first, KeyTile(key_ring.Take()), /*adds=*/false);
      scores.Wait();
      key_ring.Release();
      rows.Weigh(scores, score, walk);
      if constexpr (!kSame<Mask, NoMask>) rows.Rescale();
      auto weights = scores.AsOperand();
      FERRITE_NO_UNROLL
      for (walk.Next(); walk.is_own(); walk.Next()) {
        scores.Multiply(asking, first, KeyTile(key_ring.Take()),
                        /*adds=*/false);
        rows.Add(weights, ValueTile(value_ring.Take()));
        scores.template Wait<1, /*kIsDone=*/true>();
        key_ring.Release();
        rows.Weigh(scores, score, walk);
        rows.Wait();
        value_ring.Release();
        rows.Rescale();
        weights = scores.AsOperand();
      }
      rows.Add(weights, ValueTile(value_ring.Take()));
      rows.Wait();
      value_ring.Release();
    };

    const auto use = [&](int first, const Sight<Limit, Index>& sight, Index top,
                         Index steps) {
      Walk walk(mask,
                {extents_, sight.batch, top, steps, first,
                 sight.template Steps<kWarpgroupRows, kBlock.k>(top + first)});
      Rows rows(sight, top + first);
      const QueryTile asking(query_ring.Take());
      // Without a mask, the warpgroup's steps are the first.
      do {
        if (walk.is_own()) attend(rows, walk, asking, first);
        FERRITE_NO_UNROLL
        for (; !walk.is_done() && !walk.is_own(); walk.Next()) {
          key_ring.Pass();
          value_ring.Pass();
        }
      } while (!kSame<Mask, NoMask> && !walk.is_done());
      query_ring.Release();
      rows.Finish(score, epilogue);
    };

    RunPipeline<kWarpgroups, 1, kSupply>(
        [&] { ForEachTile(limit, supply); },
        [&](int warpgroup) {
          ForEachTile(limit, [&](const auto& sight, Index top, Index steps) {
            use(warpgroup * kWarpgroupRows, sight, top, steps);
          });
        });
  }

 private:
  using Rows = AttendingRows<T, kBlock.k, kBlock.n, Index>;
  static constexpr int kWarpgroups = kBlock.m / kWarpgroupRows;

  template <typename Limit, typename Visit>
  FERRITE_INLINE void ForEachTile(const Limit& limit,
                                  const Visit& visit) const {
    ForEachTileOfRows<kBlock.m, kBlocks>(extents_, [&](Index batch, Index top) {
      const Sight<Limit, Index> sight = {limit, extents_, batch};
      visit(sight, top, sight.template Steps<kBlock.m, kBlock.k>(top));
    });
  }

  Extents<Index> extents_;
  Stretch<Index> features_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_ATTENTION_H_
