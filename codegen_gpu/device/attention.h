// The template for attention.
//
// A block's queries stay in shared memory, while tiles of keys and values pass
// through a ring of stages.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_
#define FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_

#include "ferrite/codegen_gpu/device/attending_rows.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/gemm.h"
#include "ferrite/codegen_gpu/device/key_walk.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The block's columns are all of them, and its K counts keys. kFeatures is
// padded.
template <typename T, BlockShape kBlock, int kFeatures, typename Index>
class AttentionTemplate {
 public:
  FERRITE_INLINE AttentionTemplate(Extents<Index> extents, Index features)
      : extents_(extents), features_{0, features} {}

  // A row sees the first `limit(batch, row)` keys.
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
    // Later rows tend to see more keys, so their blocks come first.
    const int down = (extents_.m + kBlock.m - 1) / kBlock.m;
    const Index batch = BlockIndex() / down;
    const Index top = Index{down - 1 - BlockIndex() % down} * kBlock.m;
    const Sight<Limit, Index> sight = {limit, extents_, batch};
    const Index steps = sight.template Steps<kBlock.m, kBlock.k>(top);
    KeyWalk<kBlock.m, kBlock.k, Mask, Index> walk(
        mask, {extents_, batch, top, steps, WarpgroupTop()});
    auto ahead = walk;

    U8* const memory = AlignedSharedMemory();
    const auto stage = [&](U32 turn) {
      return memory + QueryTile::kBytes +
             turn % kBlock.stages * (KeyTile::kBytes + ValueTile::kBytes);
    };
    const auto fill = [&](U32 turn) {
      if (!ahead.is_done()) {
        const Stretch<Index> block = {ahead.key(), extents_.k};
        KeyTile(stage(turn))
            .template Fill<kThreads>(keys, batch, block, features_);
        ValueTile(stage(turn) + KeyTile::kBytes)
            .template Fill<kThreads>(values, batch, {0, extents_.n}, block);
        ahead.Next();
      }
      CommitCopies();
    };

    Rows rows(sight, top + WarpgroupTop());
    if (!walk.is_done())
      QueryTile(memory).template Fill<kThreads>(queries, batch,
                                                {top, extents_.m}, features_);
    FERRITE_NO_UNROLL
    for (U32 turn = 0; turn < kAhead; ++turn) fill(turn);
    FERRITE_NO_UNROLL
    for (U32 turn = 0; !walk.is_done(); walk.Next(), ++turn) {
      WaitForCopies<kAhead - 1>();
      Barrier();
      typename Rows::Scores scores;
      scores.Multiply(QueryTile(memory), WarpgroupTop(), KeyTile(stage(turn)),
                      /*adds=*/false);
      fill(turn + kAhead);
      scores.Wait();
      rows.Weigh(scores, score, walk);
      rows.Rescale();
      rows.Add(scores.AsOperand(), ValueTile(stage(turn) + KeyTile::kBytes));
      rows.Wait();
    }
    rows.Finish(score, epilogue);
  }

 private:
  using Rows = AttendingRows<T, kBlock.k, kBlock.n, Index>;
  static constexpr int kThreads = kBlock.m / kWarpgroupRows * kWarpgroupThreads;
  static constexpr int kAhead = kBlock.stages - 1;

  Extents<Index> extents_;
  Stretch<Index> features_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_
