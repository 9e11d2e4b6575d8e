// device/machine.h for a CPU. It is compiled along with generated source.

#ifndef FERRITE_CODEGEN_GPU_HOST_MACHINE_H_
#define FERRITE_CODEGEN_GPU_HOST_MACHINE_H_

#include <math.h>
#include <string.h>

#include <utility>

#include "ferrite/codegen_gpu/device/types.h"
#include "ferrite/codegen_gpu/host/thread.h"

#define FERRITE_KERNEL(...) static void
#define FERRITE_CLUSTER(blocks)
#define FERRITE_IN_PLACE
// Blocks run one after another, each until it ends or waits for its cluster.
#define FERRITE_SHARED static

// Defines an emulator::EntryPoint for a kernel, named with the prefix "run_".
// All else is hidden, or libraries would share a template's shared memory.
#define FERRITE_ENTRY_POINT(kernel)                                        \
  extern "C" [[gnu::visibility("default")]] void run_##kernel(             \
      ferrite::gpu::emulator::Thread* thread, const uint64_t* arguments) { \
    ferrite::device::running = thread;                                     \
    ferrite::device::Call(ferrite::device::kernel, arguments);             \
  }

namespace ferrite::device {

// Stands for the registers that tell a GPU's threads apart.
static gpu::emulator::Thread* running;

template <typename... Parameters>
void Call(void (*kernel)(Parameters...), const uint64_t* arguments) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    kernel(Reinterpret<Parameters>(arguments[kIndex])...);
  }(std::index_sequence_for<Parameters...>());
}

// A horizontal fusion takes all its arguments as one.
template <typename Table>
  requires(sizeof(Table) > sizeof(uint64_t))
void Call(void (*kernel)(Table), const uint64_t* arguments) {
  Table table;
  __builtin_memcpy(&table, arguments, sizeof(table));
  kernel(table);
}

inline int ThreadIndex() { return running->index; }
inline int BlockIndex() { return running->block; }
inline int HiddenZero() { return 0; }
inline U8* SharedMemory() { return running->shared_memory; }

inline void Barrier() {
  gpu::emulator::Thread* self = running;
  self->Barrier();
  running = self;
}

inline U32 ShuffleWord(U32 word, int source) {
  gpu::emulator::Thread* self = running;
  word = self->Shuffle(word, source);
  running = self;
  return word;
}

inline U32 Ballot(bool vote) {
  const int lane = ThreadIndex() % 32;
  U32 votes = U32{vote} << lane;
  for (int distance = 1; distance < 32; distance *= 2)
    votes |= ShuffleWord(votes, lane ^ distance);
  return votes;
}

inline void WarpBarrier() { ShuffleWord(0, 0); }

inline int CountBits(U32 word) { return __builtin_popcount(word); }
inline int LowestBit(U32 word) { return __builtin_ctz(word); }

inline U32 SharedAddress(const void* pointer) {
  return reinterpret_cast<U64>(pointer);
}

// Copies end at once.
inline void StartCopy(void* to, const void* from, int bytes) {
  memset(to, 0, 16);
  if (bytes > 0) memcpy(to, from, bytes);
}
inline void StartWholeCopy(void* to, const void* from, bool exists) {
  StartCopy(to, from, exists ? 16 : 0);
}
inline void CommitCopies() {}
template <int kPending>
void WaitForCopies() {}

inline void ArriveAtCluster() {}
inline void WaitForCluster() {
  gpu::emulator::Thread* self = running;
  self->WaitForCluster();
  running = self;
}

// The counterpart of some shared memory in the cluster's block `rank`.
template <typename T>
T* InBlock(int rank, T* local) {
  return reinterpret_cast<T*>(running->cluster_memory[rank] +
                              (reinterpret_cast<U8*>(local) - SharedMemory()));
}

// A barrier holds the number of bytes that are still to come.
inline void ExpectMail(U64* barrier, U32 bytes) { *barrier = bytes; }
inline void SendMail(int rank, U64* barrier, U32* slot, U32 word) {
  *InBlock(rank, slot) = word;
  *InBlock(rank, barrier) -= sizeof(word);
}
inline void WaitForMail(U64* barrier) {
  WaitForCluster();
  if (*barrier != 0) __builtin_trap();  // A GPU would wait for ever.
}

// Blocks that cooperate are run as a cluster is.
inline void CountArrival(U32* counter) { ++*counter; }

inline void WaitForArrivals(const U32* counter, U32 count) {
  WaitForCluster();
  if (*counter != count) __builtin_trap();
}

template <typename T>
T* GlobalPointer(U64 word) {
  return reinterpret_cast<T*>(word);
}

inline void Prefetch(const void* address) {
  static_cast<void>(*static_cast<const volatile char*>(address));
}

template <typename T>
T FetchAdd(T* total, T term) {
  return (*total += term) - term;
}

inline bool SetIfNull(const char** slot, const char* text) {
  if (*slot != nullptr) return false;
  *slot = text;
  return true;
}

inline void FailAssertion(const char*) { __builtin_trap(); }

inline F32 FlushSubnormal(F32 x) {
  return fabs(x) < 0x1p-126F ? copysign(0.0F, x) : x;
}
inline F32 RoundToTf32(F32 x) {
  const U32 bits = ToBits(x);
  return isnan(x) ? x
                  : FromBits<F32>((bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU);
}
inline F32 QuickExp2(F32 x) { return FlushSubnormal(exp2(x)); }
inline F32 QuickReciprocal(F32 x) {
  return FlushSubnormal(1 / FlushSubnormal(x));
}

inline F32 MaxOrNan(F32 a, F32 b) {
  return isnan(a) || a > b || (a == b && signbit(b)) ? a : b;
}
inline F32 MinOrNan(F32 a, F32 b) { return -MaxOrNan(-a, -b); }

template <Float T>
T rsqrt(T x) {  // NOLINT(readability-identifier-naming): CUDA's name
  return 1 / sqrtl(x);
}

inline F32 WidenF16(U16 bits) { return Reinterpret<_Float16>(bits); }

template <Half T>
U32 Narrow(F32 x) {
  if (kSame<T, F16>) return Reinterpret<U16>(static_cast<_Float16>(x));
  const U32 bits = ToBits(x);
  return isnan(x) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
template <Half T>
U32 NarrowPair(F32 low, F32 high) {
  return Narrow<T>(low) | Narrow<T>(high) << 16;
}

template <typename T>
T Saturate(long double x) {
  if (x <= Lowest<T>()) return Lowest<T>();
  return x >= Highest<T>() ? Highest<T>() : static_cast<T>(x);
}

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_HOST_MACHINE_H_
