// The template for attention.
//
// A block's queries stay in shared memory, while tiles of keys and values pass
// through a ring of stages.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_
#define FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_

#include "ferrite/codegen_gpu/device/attending_rows.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/matrix_machine.h"
#include "ferrite/codegen_gpu/device/operand_tile.h"
#include "ferrite/codegen_gpu/device/product.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// The block's columns are all of them, and its depth counts keys. kFeatures is
// padded.
template <typename T, BlockShape kBlock, int kFeatures, typename Index>
class AttentionTemplate {
 public:
  FERRITE_INLINE AttentionTemplate(Extents<Index> extents, Index features)
      : extents_(extents), features_{0, features} {}

  // A row sees the first `limit(batch, row)` keys.
  template <typename Queries, typename Values, typename Result, typename Keys,
            typename ScoreSlot, typename Limit>
  FERRITE_INLINE void Attend(const Queries& queries, const Values& values,
                             const Result& result, const Keys& keys,
                             const ScoreSlot& score, const Limit& limit) const {
    using QueryTile =
        OperandTile<T, kBlock.rows, kFeatures, Queries::kIsFlipped>;
    using KeyTile = OperandTile<T, kBlock.depth, kFeatures, Keys::kIsFlipped>;
    using ValueTile =
        OperandTile<T, kBlock.columns, kBlock.depth, Values::kIsFlipped>;
    // Later rows tend to see more keys, so their blocks come first.
    const int down = (extents_.rows + kBlock.rows - 1) / kBlock.rows;
    const Index batch = BlockIndex() / down;
    const Index top = Index{down - 1 - BlockIndex() % down} * kBlock.rows;
    const Sight<Limit, Index> sight = {limit, extents_, batch};
    const Index steps = sight.template Steps<kBlock.rows, kBlock.depth>(top);

    U8* const memory = AlignedSharedMemory();
    const auto stage = [&](Index step) {
      return memory + QueryTile::kBytes +
             static_cast<U32>(step) % kBlock.stages *
                 (KeyTile::kBytes + ValueTile::kBytes);
    };
    const auto fill = [&](Index step) {
      if (step < steps) {
        const Stretch<Index> block = {step * kBlock.depth, extents_.depth};
        KeyTile(stage(step))
            .template Fill<kThreads>(keys, batch, block, features_);
        ValueTile(stage(step) + KeyTile::kBytes)
            .template Fill<kThreads>(values, batch, {0, extents_.columns},
                                     block);
      }
      CommitCopies();
    };

    Rows rows(sight, top + GroupTop());
    if (steps > 0)
      QueryTile(memory).template Fill<kThreads>(
          queries, batch, {top, extents_.rows}, features_);
    FERRITE_NO_UNROLL
    for (int step = 0; step < kAhead; ++step) fill(step);
    FERRITE_NO_UNROLL
    for (Index step = 0; step < steps; ++step) {
      WaitForCopies<kAhead - 1>();
      Barrier();
      typename Rows::Scores scores;
      scores.Multiply(QueryTile(memory), GroupTop(), KeyTile(stage(step)),
                      /*adds=*/false);
      fill(step + kAhead);
      scores.Wait();
      rows.Weigh(scores, score, step * kBlock.depth);
      rows.Rescale();
      rows.Add(scores.AsOperand(), ValueTile(stage(step) + KeyTile::kBytes));
      rows.Wait();
    }
    rows.Finish(score, result);
  }

 private:
  using Rows = AttendingRows<T, kBlock.depth, kBlock.columns, Index>;
  static constexpr int kThreads = kBlock.rows / kGroupRows * kGroupThreads;
  static constexpr int kAhead = kBlock.stages - 1;

  Extents<Index> extents_;
  Stretch<Index> features_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_
