// Merges the combiners of the blocks of a cluster, through each other's shared
// memory. It needs compute capability 9.0.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_CLUSTER_H_
#define FERRITE_CODEGEN_GPU_DEVICE_CLUSTER_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/memory.h"
#include "ferrite/codegen_gpu/device/reduce.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// Each block sends its partial result to a mailbox in every block, and merges
// what it receives in a fixed order. It serves once, and all threads call
//
//   the constructor, ArriveAtCluster(), WaitForCluster(), Publish, Collect.
//
// Several can share the two calls in the middle. No block can end while mail to
// it is under way, so no barrier is needed afterwards.
template <typename Combiner, int kBlocks, int kBytes>
class ClusterExchange {
 public:
  // The mailbox may take kBytes of dynamic shared memory, from `offset` on.
  FERRITE_INLINE explicit ClusterExchange(int offset)
      : mailbox_(SharedAt<Mailbox>(offset)) {
    if (ThreadIndex() == 0) {
      ExpectMail(&mailbox_->barrier, sizeof(mailbox_->partials));
    }
  }

  // `combiner` is the whole block's.
  FERRITE_INLINE void Publish(const Combiner& combiner) const {
    if (ThreadIndex() >= kBlocks) return;
    const auto image = Words<Combiner>::Of(combiner);
    U32* slot = mailbox_->partials[BlockIndex() % kBlocks].words;
    FERRITE_UNROLL
    for (int word = 0; word < image.kCount; ++word) {
      SendMail(ThreadIndex(), &mailbox_->barrier, slot + word,
               image.words[word]);
    }
  }

  FERRITE_INLINE Combiner Collect() const {
    WaitForMail(&mailbox_->barrier);
    return MergePartials(mailbox_->partials);
  }

 private:
  struct Mailbox {
    U64 barrier;
    Words<Combiner> partials[kBlocks];
  };
  static_assert(sizeof(Mailbox) <= kBytes);

  Mailbox* mailbox_;
};

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_CLUSTER_H_
