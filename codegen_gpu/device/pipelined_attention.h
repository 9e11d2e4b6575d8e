// The template for long attention on Hopper.
//
// A block stays on its multiprocessor and takes tile after tile. Its groups
// wait only for operands, never for each other, so they drift apart, and one
// weighs its scores while another has the tensor cores.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_ATTENTION_H_
#define FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_ATTENTION_H_

#include "ferrite/codegen_gpu/device/attending_rows.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/pipeline.h"
#include "ferrite/codegen_gpu/device/product.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// Calls `visit(batch, top)` for this block's tiles. Under a causal mask their
// work grows or shrinks along a matrix. So they are numbered from both ends in
// turn, and where there are enough, a block takes them in pairs.
template <int kRows, int kBlocks, typename Index, typename Visit>
FERRITE_INLINE void ForEachTileOfRows(Extents<Index> extents,
                                      const Visit& visit) {
  const int down = (extents.rows + kRows - 1) / kRows;
  const int count = extents.batches * down;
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

  template <typename Queries, typename Values, typename Result, typename Keys,
            typename ScoreSlot, typename Limit>
  FERRITE_INLINE void Attend(const Limit& limit, const Queries& queries,
                             const Values& values, const Result& result,
                             const Keys& keys, const ScoreSlot& score) const {
    using QueryTile =
        OperandTile<T, kBlock.rows, kFeatures, Queries::kIsFlipped>;
    using KeyTile = OperandTile<T, kBlock.depth, kFeatures, Keys::kIsFlipped>;
    using ValueTile =
        OperandTile<T, kBlock.columns, kBlock.depth, Values::kIsFlipped>;
    constexpr Supply kSupply = SupplyOfAll<Queries, Keys, Values>();
    using QueryRing = Ring<kQueryStages, QueryTile::kBytes, kSupply>;
    using KeyRing = Ring<kBlock.stages, KeyTile::kBytes, kSupply>;
    using ValueRing = Ring<kBlock.stages, ValueTile::kBytes, kSupply>;
    U8* const memory = AlignedSharedMemory();
    auto* const barriers = reinterpret_cast<U64*>(
        memory + QueryRing::kBytes + KeyRing::kBytes + ValueRing::kBytes);
    QueryRing query_ring(memory, barriers, kGroups);
    KeyRing key_ring(memory + QueryRing::kBytes,
                     barriers + QueryRing::kBarriers, kGroups);
    ValueRing value_ring(memory + QueryRing::kBytes + KeyRing::kBytes,
                         barriers + QueryRing::kBarriers + KeyRing::kBarriers,
                         kGroups);

    const auto supply = [&](const Sight<Limit, Index>& sight, Index top,
                            Index steps) {
      query_ring.Fill([&] {
        query_ring.Fetch(QueryTile(query_ring.stage()), queries, sight.batch,
                         {top, extents_.rows}, features_);
      });
      FERRITE_NO_UNROLL
      for (Index step = 0; step < steps; ++step) {
        const Stretch<Index> block = {step * kBlock.depth, extents_.depth};
        key_ring.Fill([&] {
          key_ring.Fetch(KeyTile(key_ring.stage()), keys, sight.batch, block,
                         features_);
        });
        value_ring.Fill([&] {
          value_ring.Fetch(ValueTile(value_ring.stage()), values, sight.batch,
                           {0, extents_.columns}, block);
        });
      }
    };

    const auto use = [&](int first, const Sight<Limit, Index>& sight, Index top,
                         Index steps) {
      const Index own =
          sight.template Steps<kGroupRows, kBlock.depth>(top + first);

      Rows rows(sight, top + first);
      const QueryTile asking(query_ring.Take());

      if (own > 0) {
        typename Rows::Scores scores;
        scores.Multiply(asking, first, KeyTile(key_ring.Take()),
                        /*adds=*/false);
        scores.Wait();
        key_ring.Release();
        rows.Weigh(scores, score, 0);
        auto weights = scores.AsOperand();
        // Each block of keys is weighed while the last one's values are added.
        FERRITE_NO_UNROLL
        for (Index step = 1; step < own; ++step) {
          scores.Multiply(asking, first, KeyTile(key_ring.Take()),
                          /*adds=*/false);
          rows.Add(weights, ValueTile(value_ring.Take()));
          scores.template Wait<1, /*kIsDone=*/true>();
          key_ring.Release();
          rows.Weigh(scores, score, step * kBlock.depth);
          rows.Wait();
          value_ring.Release();
          rows.Rescale();
          weights = scores.AsOperand();
        }
        rows.Add(weights, ValueTile(value_ring.Take()));
        rows.Wait();
        value_ring.Release();
      }
      query_ring.Release();
      // These keys are only for other groups.
      FERRITE_NO_UNROLL
      for (Index step = own; step < steps; ++step) {
        key_ring.Pass();
        value_ring.Pass();
      }
      rows.Finish(score, result);
    };

    RunPipeline<kGroups, 1, kSupply>(
        [&] { ForEachTile(limit, supply); },
        [&](int group) {
          ForEachTile(limit, [&](const auto& sight, Index top, Index steps) {
            use(group * kGroupRows, sight, top, steps);
          });
        });
  }

 private:
  using Rows = AttendingRows<T, kBlock.depth, kBlock.columns, Index>;
  static constexpr int kGroups = kBlock.rows / kGroupRows;

  template <typename Limit, typename Visit>
  FERRITE_INLINE void ForEachTile(const Limit& limit,
                                  const Visit& visit) const {
    ForEachTileOfRows<kBlock.rows, kBlocks>(extents_, [&](Index batch,
                                                          Index top) {
      const Sight<Limit, Index> sight = {limit, extents_, batch};
      visit(sight, top, sight.template Steps<kBlock.rows, kBlock.depth>(top));
    });
  }

  Extents<Index> extents_;
  Stretch<Index> features_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_PIPELINED_ATTENTION_H_
