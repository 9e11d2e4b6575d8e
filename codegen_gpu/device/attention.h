// The template for attention.
//
// A block's queries stay in shared memory, while tiles of keys and values pass
// through a ring of stages.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_
#define FERRITE_CODEGEN_GPU_DEVICE_ATTENTION_H_

#include "ferrite/codegen_gpu/device/attending_rows.h"
#include "ferrite/codegen_gpu/device/fragment.h"
#include "ferrite/codegen_gpu/device/gemm.h"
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
            typename ScoreCallback, typename Limit>
  FERRITE_INLINE void Attend(const Limit& limit, const Queries& queries,
                             const Values& values, const Epilogue& epilogue,
                             const Keys& keys,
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

    U8* const memory = AlignedSharedMemory();
    const auto stage = [&](Index step) {
      return memory + QueryTile::kBytes +
             static_cast<U32>(step) % kBlock.stages *
                 (KeyTile::kBytes + ValueTile::kBytes);
    };
    const auto fill = [&](Index step) {
      if (step < steps) {
        const Stretch<Index> block = {step * kBlock.k, extents_.k};
        KeyTile(stage(step))
            .template Fill<kThreads>(keys, batch, block, features_);
        ValueTile(stage(step) + KeyTile::kBytes)
            .template Fill<kThreads>(values, batch, {0, extents_.n}, block);
      }
      CommitCopies();
    };

    Rows rows(sight, top + WarpgroupTop());
    if (steps > 0)
      QueryTile(memory).template Fill<kThreads>(queries, batch,
                                                {top, extents_.m}, features_);
    FERRITE_NO_UNROLL
    for (int step = 0; step < kAhead; ++step) fill(step);
    FERRITE_NO_UNROLL
    for (Index step = 0; step < steps; ++step) {
      WaitForCopies<kAhead - 1>();
      Barrier();
      typename Rows::Scores scores;
      scores.Multiply(QueryTile(memory), WarpgroupTop(), KeyTile(stage(step)),
                      /*adds=*/false);
      fill(step + kAhead);
      scores.Wait();
      rows.Weigh(scores, score, step * kBlock.k);
      rows.Rescale();
      rows.Add(scores.AsOperand(), ValueTile(stage(step) + KeyTile::kBytes));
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
