// The instructions with which Hopper's warps hand tiles to each other: barriers
// in shared memory, and TMA.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_PIPELINE_MACHINE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_PIPELINE_MACHINE_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/types.h"

#ifdef __CUDACC__

namespace ferrite::device {

// What TMA knows of an operand; see runtime/cuda/gpu.h.
struct alignas(64) TensorMap {
  U64 opaque[16];
};

// Each phase of a barrier ends when `count` arrivals, and all the bytes that it
// has been told to expect, have come.
FERRITE_INLINE void MakeBarrier(U64* barrier, int count) {
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(SharedAddress(barrier)),
      "r"(count)
      : "memory");
}

// Shows this thread's new barriers to TMA and the cluster.
FERRITE_INLINE void PublishBarriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

FERRITE_INLINE void Arrive(U64* barrier) {
  asm volatile(
      "mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(SharedAddress(barrier))
      : "memory");
}

// The same at the counterpart of `barrier` in the cluster's block `rank`.
FERRITE_INLINE void ArriveAt(int rank, U64* barrier) {
  asm volatile(
      "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
      "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(
          SharedAddress(barrier)),
      "r"(rank)
      : "memory");
}

// Arrives once this thread's copies have ended, without waiting for that.
FERRITE_INLINE void ArriveAfterCopies(U64* barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(
                   SharedAddress(barrier))
               : "memory");
}

FERRITE_INLINE void ExpectBytes(U64* barrier, int bytes) {
  asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(
                   SharedAddress(barrier)),
               "r"(bytes)
               : "memory");
}

// Returns when the number of the current phase no longer has this parity.
FERRITE_INLINE void WaitForPhase(U64* barrier, U32 parity) {
  asm volatile(
      "{ .reg .pred done; again:"
      "mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
      "@!done bra again; }" ::"r"(SharedAddress(barrier)),
      "r"(parity)
      : "memory");
}

// Waits for all threads of the warpgroup.
FERRITE_INLINE void WarpgroupBarrier() {
  asm volatile("bar.sync %0, 128;" ::"r"(1 + ThreadIndex() / 128) : "memory");
}

// Starts to copy one box of `map` to all kBlocks of the cluster, each of which
// counts its bytes at `barrier`. `origin` is in units of 16 bytes.
template <int kBlocks>
FERRITE_INLINE void StartBoxCopy(void* to, const TensorMap& map, int along,
                                 int line, int origin, U64* barrier) {
#define FERRITE_COPY(suffix, rest)                                         \
  asm volatile(                                                            \
      "cp.async.bulk.tensor.3d.shared::cluster.global"                     \
      ".mbarrier::complete_tx::bytes" suffix                               \
      " [%0], [%1, {%2, %3, %4}], [%5]" rest ";" ::"r"(SharedAddress(to)), \
      "l"(&map), "r"(along), "r"(line), "r"(origin),                       \
      "r"(SharedAddress(barrier)), "h"(U16{(1 << kBlocks) - 1})            \
      : "memory")
  if constexpr (kBlocks == 1) {
    FERRITE_COPY("", "");
  } else {
    FERRITE_COPY(".multicast::cluster", ", %6");
  }
#undef FERRITE_COPY
}

// Lets tensor cores see what this thread knows other threads to have written.
FERRITE_INLINE void ShowToTensorCores() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// A warpgroup gives up registers, or takes those that were given up.
template <int kCount>
FERRITE_INLINE void ShrinkRegistersTo() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
}
template <int kCount>
FERRITE_INLINE void GrowRegistersTo() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
}

}  // namespace ferrite::device

#else
#include "ferrite/codegen_gpu/host/pipeline_machine.h"
#endif

#endif  // FERRITE_CODEGEN_GPU_DEVICE_PIPELINE_MACHINE_H_
