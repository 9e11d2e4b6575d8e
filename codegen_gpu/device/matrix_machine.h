// The instructions of a GPU that only templates need: copies that bypass
// registers, and tensor cores.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_MATRIX_MACHINE_H_
#define FERRITE_CODEGEN_GPU_DEVICE_MATRIX_MACHINE_H_

#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {

// Which tensor cores there are: those that a warp drives from its registers, or
// Hopper's, which a warpgroup drives from shared memory.
enum TensorCores : U8 { kNoCores, kMma, kWgmma };

#if !defined(__CUDACC__)
inline constexpr TensorCores kCores = kNoCores;
#elif defined(__CUDA_ARCH_FEAT_SM90_ALL)
inline constexpr TensorCores kCores = kWgmma;
#else
inline constexpr TensorCores kCores = kMma;
#endif

#ifdef __CUDACC__

// Starts to copy the first `bytes` of 16 to shared memory, and to clear the
// rest.
FERRITE_INLINE void StartCopy(void* to, const void* from, int bytes) {
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(SharedAddress(to)),
      "l"(from), "r"(bytes)
      : "memory");
}

// The same for all 16 or none, which takes far fewer instructions.
FERRITE_INLINE void StartWholeCopy(void* to, const void* from, bool exists) {
  asm volatile(
      "{ .reg .pred absent; setp.eq.b32 absent, %2, 0;"
      "cp.async.cg.shared.global [%0], [%1], 16, absent; }" ::"r"(
          SharedAddress(to)),
      "l"(from), "r"(static_cast<int>(exists))
      : "memory");
}

// Closes a batch of this thread's copies.
FERRITE_INLINE void CommitCopies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits for all but the last kPending batches. After a barrier, tensor cores
// see them, and this thread's stores to shared memory too.
template <int kPending>
FERRITE_INLINE void WaitForCopies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
  if constexpr (kCores == kWgmma)
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Four matrices of 8 by 8 halves. Each thread names a row, and gets two
// elements of each.
template <bool kTransposed>
FERRITE_INLINE Pack<U32, 4> LoadMatrices(const void* row) {
  Pack<U32, 4> m;
#define FERRITE_LOAD(suffix)                                           \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" suffix                  \
               ".shared.b16 {%0, %1, %2, %3}, [%4];"                   \
               : "=r"(m.lanes[0]), "=r"(m.lanes[1]), "=r"(m.lanes[2]), \
                 "=r"(m.lanes[3])                                      \
               : "r"(SharedAddress(row))                               \
               : "memory")
  if constexpr (kTransposed) {
    FERRITE_LOAD(".trans");
  } else {
    FERRITE_LOAD("");
  }
#undef FERRITE_LOAD
  return m;
}

// The nearest number with the 10 fraction bits that tensor cores read. Where
// TMA may round in its place, ties go to even as they do there.
FERRITE_INLINE F32 RoundToTf32(F32 x) {
  U32 bits;
#if __CUDA_ARCH__ >= 900
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#endif
  return FromBits<F32>(bits);
}

// Each instruction below takes 32 bytes along K, from operands of types A and
// B. These two expand `instruction(types, ...)` with how PTX names them.
#define FERRITE_FOR_HALVES(instruction, ...) \
  if constexpr (kSame<A, F16>) {             \
    instruction(".f16.f16", __VA_ARGS__)     \
  } else {                                   \
    instruction(".bf16.bf16", __VA_ARGS__)   \
  }
#define FERRITE_FOR_BYTES(X, x, y, instruction, ...) \
  if constexpr (kSame<A, X> && kSame<B, X>) {        \
    instruction(x x, __VA_ARGS__)                    \
  } else if constexpr (kSame<A, X>) {                \
    instruction(x y, __VA_ARGS__)                    \
  } else if constexpr (kSame<B, X>) {                \
    instruction(y x, __VA_ARGS__)                    \
  } else {                                           \
    instruction(y y, __VA_ARGS__)                    \
  }

// Adds the product of 16 rows and 8 columns to `d`.
template <typename A, typename B = A, typename Sum>
FERRITE_INLINE void Mma(Sum* d, const Pack<U32, 4>& a, U32 low, U32 high) {
#define FERRITE_MMA(types, depth, sum, kind)                             \
  asm("mma.sync.aligned.m16n8" depth ".row.col" sum types sum            \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3])                   \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(low), "r"(high));
  if constexpr (Half<A>) {
    FERRITE_FOR_HALVES(FERRITE_MMA, "k16", ".f32", "+f")
  } else if constexpr (Float<A>) {
    FERRITE_MMA(".tf32.tf32", "k8", ".f32", "+f")
  } else {
    FERRITE_FOR_BYTES(I8, ".s8", ".u8", FERRITE_MMA, "k32", ".s32", "+r")
  }
#undef FERRITE_MMA
}

// A warpgroup's multiplications run between these two, while its threads go on.
FERRITE_INLINE void BeginWgmma() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
FERRITE_INLINE void CommitWgmma() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int kPending>
FERRITE_INLINE void WaitForWgmma() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// The compiler would otherwise carry from the low word into the high one.
FERRITE_INLINE U64 Join(U32 low, U32 high) {
  U64 both;
  asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low), "r"(high));
  return both;
}

// Keeps the compiler from moving any use of `x` across the calls above.
FERRITE_INLINE void Pin(F32& x) { asm volatile("" : "+f"(x)::"memory"); }
FERRITE_INLINE void Pin(I32& x) { asm volatile("" : "+r"(x)::"memory"); }

// clang-format off
#define FERRITE_NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define FERRITE_NAMES_32 FERRITE_NAMES_8 \
  ", %8, %9, %10, %11, %12, %13, %14, %15" \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29" \
  ", %30, %31"
#define FERRITE_NAMES_64 FERRITE_NAMES_32 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45" \
  ", %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59" \
  ", %60, %61, %62, %63"
#define FERRITE_NAMES_96 FERRITE_NAMES_64 \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77" \
  ", %78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91" \
  ", %92, %93, %94, %95"
#define FERRITE_NAMES_128 FERRITE_NAMES_96 \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104" \
  ", %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116" \
  ", %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define FERRITE_SUMS_4(kind, i) \
  kind(d[i]), kind(d[i + 1]), kind(d[i + 2]), kind(d[i + 3])
#define FERRITE_SUMS_8(kind, i) FERRITE_SUMS_4(kind, i), FERRITE_SUMS_4(kind, i + 4)
#define FERRITE_SUMS_16(kind, i) FERRITE_SUMS_8(kind, i), FERRITE_SUMS_8(kind, i + 8)
#define FERRITE_SUMS_32(kind, i) FERRITE_SUMS_16(kind, i), FERRITE_SUMS_16(kind, i + 16)
#define FERRITE_SUMS_64(kind, i) FERRITE_SUMS_32(kind, i), FERRITE_SUMS_32(kind, i + 32)
#define FERRITE_SUMS_96(kind, i) FERRITE_SUMS_64(kind, i), FERRITE_SUMS_32(kind, i + 64)
#define FERRITE_SUMS_128(kind, i) FERRITE_SUMS_64(kind, i), FERRITE_SUMS_64(kind, i + 64)

// One instruction for kCount sums. Its inputs are numbered after those, and
// `form` puts their names in order.
#define FERRITE_WGMMA(...) \
  if constexpr (kCount == 8) { \
    FERRITE_ASM(16, 8, "%8", ("%9", "%10", "%11", "%12", "%13", "%14"), __VA_ARGS__) \
  } else if constexpr (kCount == 32) { \
    FERRITE_ASM(64, 32, "%32", ("%33", "%34", "%35", "%36", "%37", "%38"), __VA_ARGS__) \
  } else if constexpr (kCount == 64) { \
    FERRITE_ASM(128, 64, "%64", ("%65", "%66", "%67", "%68", "%69", "%70"), __VA_ARGS__) \
  } else if constexpr (kCount == 96) { \
    FERRITE_ASM(192, 96, "%96", ("%97", "%98", "%99", "%100", "%101", "%102"), __VA_ARGS__) \
  } else { \
    FERRITE_ASM(256, 128, "%128", ("%129", "%130", "%131", "%132", "%133", "%134"), __VA_ARGS__) \
  }
#define FERRITE_ASM(columns, count, adds, names, types, depth, kind, form) \
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, " adds ", 0;" \
               "wgmma.mma_async.sync.aligned.m64n" #columns depth types \
               " {" FERRITE_NAMES_##count "}, " form names "; }" \
               : FERRITE_SUMS_##count(kind, 0) : FERRITE_INPUTS);
// clang-format on

// The product of 64 rows and 2 * kCount columns becomes `d`, or is added to it.
// `a` and `b` describe tiles in shared memory. Only halves can be flipped.
template <typename A, typename B, int kFlipA, int kFlipB, typename Sum,
          int kCount>
FERRITE_INLINE void Wgmma(Sum (&d)[kCount], int adds, U64 a, U64 b) {
  static_assert(Half<A> || kFlipA + kFlipB == 0);
#define FERRITE_INPUTS "r"(adds), "l"(a), "l"(b), "n"(kFlipA), "n"(kFlipB)
#define FERRITE_INTEGERS(a, b, ...) a ", " b ", adds"
#define FERRITE_FLOATS(a, b, ...) a ", " b ", adds, 1, 1"
#define FERRITE_HALVES(a, b, flip_a, flip_b, ...) \
  a ", " b ", adds, 1, 1, " flip_a ", " flip_b
  if constexpr (Half<A>) {
    FERRITE_FOR_HALVES(FERRITE_WGMMA, "k16.f32", "+f", FERRITE_HALVES)
  } else if constexpr (Float<A>) {
    FERRITE_WGMMA(".tf32.tf32", "k8.f32", "+f", FERRITE_FLOATS)
  } else if constexpr (Quarter<A>) {
    FERRITE_FOR_BYTES(F8E4M3FN, ".e4m3", ".e5m2", FERRITE_WGMMA, "k32.f32",
                      "+f", FERRITE_FLOATS)
  } else {
    FERRITE_FOR_BYTES(I8, ".s8", ".u8", FERRITE_WGMMA, "k32.s32", "+r",
                      FERRITE_INTEGERS)
  }
#undef FERRITE_HALVES
#undef FERRITE_FLOATS
#undef FERRITE_INTEGERS
#undef FERRITE_INPUTS
}

// The same with `a` in registers, for halves and TF32.
template <typename A, int kFlipB, int kCount>
FERRITE_INLINE void Wgmma(F32 (&d)[kCount], int adds, const Pack<U32, 4>& a,
                          U64 b) {
#define FERRITE_INPUTS \
  "r"(adds), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(kFlipB)
#define FERRITE_FLOATS(a0, a1, a2, a3, b, flip) \
  "{" a0 ", " a1 ", " a2 ", " a3 "}, " b ", adds, 1, 1"
#define FERRITE_HALVES(a0, a1, a2, a3, b, flip) \
  FERRITE_FLOATS(a0, a1, a2, a3, b, flip) ", " flip
  if constexpr (Half<A>) {
    FERRITE_FOR_HALVES(FERRITE_WGMMA, "k16.f32", "+f", FERRITE_HALVES)
  } else {
    FERRITE_WGMMA(".tf32.tf32", "k8.f32", "+f", FERRITE_FLOATS)
  }
#undef FERRITE_HALVES
#undef FERRITE_FLOATS
#undef FERRITE_INPUTS
}

#endif  // __CUDACC__

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_MATRIX_MACHINE_H_
