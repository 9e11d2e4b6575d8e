// The instructions of a GPU that C++ cannot express. The rest of the device
// library is portable, and so can also run on the emulator.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_MACHINE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_MACHINE_H_

#include "ferrite/codegen_gpu/device/types.h"

#ifdef __CUDACC__

// Declares a kernel, given the threads in its blocks and perhaps how many
// blocks should fit on a multiprocessor.
#define FERRITE_KERNEL(...) \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
// Follows FERRITE_KERNEL if each `blocks` neighbours form a cluster.
#define FERRITE_CLUSTER(blocks) __cluster_dims__(blocks, 1, 1)
// Marks a parameter that is read in place, by any index.
#define FERRITE_IN_PLACE __grid_constant__

// Declares a variable that the threads of a block share.
#define FERRITE_SHARED __shared__

namespace ferrite::device {

// The masks change nothing, but show the compiler that no index is negative.
FERRITE_INLINE int ThreadIndex() { return threadIdx.x & 0x3ff; }
FERRITE_INLINE int BlockIndex() { return blockIdx.x & 0x7fffffff; }

// Zero, as grids have one dimension, though no compiler can know that.
FERRITE_INLINE int HiddenZero() { return blockIdx.y; }

// The dynamic shared memory, which is aligned for any access.
FERRITE_INLINE U8* SharedMemory() {
  extern __shared__ __align__(16) U8 memory[];
  return memory;
}

// Waits for all threads of the block that have not returned.
FERRITE_INLINE void Barrier() { __syncthreads(); }

// The `word` of the warp's thread `source`. All of the warp's threads that have
// not returned must take part.
FERRITE_INLINE U32 ShuffleWord(U32 word, int source) {
  return __shfl_sync(~0U, word, source);
}

// Orders the shared memory of a warp's threads, all of which must take part.
FERRITE_INLINE void WarpBarrier() { __syncwarp(); }

// A bit for each thread of the warp, all of which must take part.
FERRITE_INLINE U32 Ballot(bool vote) { return __ballot_sync(~0U, vote); }

FERRITE_INLINE int CountBits(U32 word) { return __popc(word); }

// Precondition: some bit is set.
FERRITE_INLINE int LowestBit(U32 word) { return __ffs(word) - 1; }

// The two halves of a barrier for all threads of a cluster. It orders nothing
// but the calls of ExpectMail before it.
FERRITE_INLINE void ArriveAtCluster() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}
FERRITE_INLINE void WaitForCluster() {
  asm volatile("barrier.cluster.wait;" ::: "memory");
}

FERRITE_INLINE U32 SharedAddress(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

// Makes `barrier`, in shared memory, count `bytes` of mail.
FERRITE_INLINE void ExpectMail(U64* barrier, U32 bytes) {
  asm volatile(
      "mbarrier.init.shared::cta.b64 [%0], 1;"
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
      "fence.mbarrier_init.release.cluster;" ::"r"(SharedAddress(barrier)),
      "r"(bytes)
      : "memory");
}

// Stores `word` in the cluster's block `rank`, at its counterpart of `slot`,
// and has its counterpart of `barrier` count that.
FERRITE_INLINE void SendMail(int rank, U64* barrier, U32* slot, U32 word) {
  asm volatile(
      "{ .reg .b32 counter, slot;"
      "mapa.shared::cluster.u32 counter, %1, %0;"
      "mapa.shared::cluster.u32 slot, %2, %0;"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32"
      " [slot], %3, [counter]; }" ::"r"(rank),
      "r"(SharedAddress(barrier)), "r"(SharedAddress(slot)), "r"(word)
      : "memory");
}

// Returns when all the mail that `barrier` expects can be read.
FERRITE_INLINE void WaitForMail(U64* barrier) {
  for (U32 done = 0; done == 0;) {
    asm volatile(
        "{ .reg .pred done;"
        "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64"
        " done, [%1], 0;"
        "selp.u32 %0, 1, 0, done; }"
        : "=r"(done)
        : "r"(SharedAddress(barrier))
        : "memory");
  }
}

// Adds 1 to `counter`, after this thread's earlier stores.
FERRITE_INLINE void CountArrival(U32* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter)
               : "memory");
}

// Returns when `count` arrivals have been counted, and their stores can be
// read. All threads of the block must take part.
FERRITE_INLINE void WaitForArrivals(const U32* counter, U32 count) {
  for (U32 seen = 0; ThreadIndex() == 0 && seen < count;) {
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                 : "=r"(seen)
                 : "l"(counter)
                 : "memory");
  }
  Barrier();
}

// The address `word`, which the compiler may take to be in global memory.
template <typename T>
FERRITE_INLINE T* GlobalPointer(U64 word) {
  T* const pointer = reinterpret_cast<T*>(word);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// Into the multiprocessor's own cache.
FERRITE_INLINE void Prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

// Atomically. Returns what it was.
template <typename T>
FERRITE_INLINE T FetchAdd(T* total, T term) {
  return atomicAdd(total, term);
}

// Atomically. True if it was null.
FERRITE_INLINE bool SetIfNull(const char** slot, const char* text) {
  return atomicCAS(reinterpret_cast<U64*>(slot), 0,
                   reinterpret_cast<U64>(text)) == 0;
}

// Prints `message`, ends the kernel, and fails all later work in the context.
FERRITE_INLINE void FailAssertion(const char* message) {
  __assertfail(message, "Ferrite", 0, "kernel", sizeof(char));
}

// Within 2 ULP and 1 ULP. Subnormal arguments and results become zero.
FERRITE_INLINE F32 QuickExp2(F32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
FERRITE_INLINE F32 QuickReciprocal(F32 x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// NaN if either is.
FERRITE_INLINE F32 MaxOrNan(F32 a, F32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
FERRITE_INLINE F32 MinOrNan(F32 a, F32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

FERRITE_INLINE F32 WidenF16(U16 bits) {
  F32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
  return wide;
}

// Rounds two numbers to T, into the halves of a word.
template <Half T>
FERRITE_INLINE U32 NarrowPair(F32 low, F32 high) {
  U32 pair;
  if constexpr (kSame<T, F16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

// The same for e4m3fn, into bytes. It needs compute capability 8.9.
FERRITE_INLINE U16 NarrowPairToE4M3(F32 low, F32 high) {
  U16 pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;"
      : "=h"(pair)
      : "f"(high), "f"(low));
  return pair;
}

// Drops the fraction and saturates to I32, I64 or U64. `x` must not be NaN.
template <typename T>
FERRITE_INLINE T Saturate(F32 x) {
  if constexpr (kSame<T, I32>) return __float2int_rz(x);
  if constexpr (kSame<T, I64>) return __float2ll_rz(x);
  if constexpr (kSame<T, U64>) return __float2ull_rz(x);
}
template <typename T>
FERRITE_INLINE T Saturate(F64 x) {
  if constexpr (kSame<T, I32>) return __double2int_rz(x);
  if constexpr (kSame<T, I64>) return __double2ll_rz(x);
  if constexpr (kSame<T, U64>) return __double2ull_rz(x);
}

}  // namespace ferrite::device

#else
#include "ferrite/codegen_gpu/host/machine.h"
#endif

#endif  // FERRITE_CODEGEN_GPU_DEVICE_MACHINE_H_
