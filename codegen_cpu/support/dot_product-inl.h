// Multiplies the integers that are packed in a lane of 32 bits, and adds them
// up.
//
// AVX-512 VNNI and NEON's dot product do that in one instruction. Sums are
// exact with or without them, so one kernel has both, and asks the processor.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_DOT_PRODUCT_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_DOT_PRODUCT_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_DOT_PRODUCT_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_DOT_PRODUCT_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64 && HWY_OS_LINUX
#include <sys/auxv.h>
#endif

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// How A holds the steps along K: so far `apart`, and `pack` of them in an
// element. See pairs-inl.h and quads-inl.h.
struct Steps {
  int apart = 1;
  int pack = 1;
  // True if B's bytes lie within 64 of zero, so that two products fit in 16
  // bits.
  bool has_small_weights = false;
  bool uses_dot_product = false;  // the instruction
};

// What the bytes of A must be. Those of B are signed.
using QuadByte = hwy::If<HWY_ARCH_ARM_A64, int8_t, uint8_t>;

// True if this target has an optional instruction for `pack` steps.
constexpr bool MayHaveDotProduct(int pack) {
  if (HWY_ARCH_ARM_A64) return HWY_OS_LINUX && pack == 4;
  return HWY_ARCH_X86 && HWY_MAX_BYTES == 64 && pack > 1;
}

inline bool HasDotProduct() {
#if HWY_ARCH_X86
  // A hypervisor takes microseconds to answer.
  static int known = -1;
  if (__atomic_load_n(&known, __ATOMIC_RELAXED) < 0) {
    unsigned a, b, c, d;
    __cpuid_count(7, 0, a, b, c, d);
    __atomic_store_n(&known, (c & bit_AVX512VNNI) != 0, __ATOMIC_RELAXED);
  }
  return __atomic_load_n(&known, __ATOMIC_RELAXED) != 0;
#elif HWY_ARCH_ARM_A64 && HWY_OS_LINUX
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

// `sums` plus the products of the steps that each lane holds side by side.
template <Steps kSteps, class V>
HWY_INLINE V AddProducts(V a, V b, V sums) {
  const hn::DFromV<V> d;
  if constexpr (kSteps.pack == 1) {
    return hn::MulAdd(a, b, sums);
  } else if constexpr (kSteps.uses_dot_product) {
    // An intrinsic would need the whole kernel to be compiled for it.
#if HWY_ARCH_X86
    if constexpr (kSteps.pack == 4) {  // NOLINT(bugprone-branch-clone)
      asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    } else {
      asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    }
#elif HWY_ARCH_ARM_A64
    // This is sdot, which an assembler for Armv8.0 would refuse by name.
    asm(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
        "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        ".set .Lnumber_v\\n, \\n\n"
        ".endr\n"
        ".inst 0x4e809400 | .Lnumber_%0 | .Lnumber_%1 << 5 | .Lnumber_%2 << 16"
        : "+w"(sums.raw)
        : "w"(a.raw), "w"(b.raw));
#endif
    return sums;
  } else {
    const hn::Repartition<int16_t, decltype(d)> halves;
    const auto codes = hn::BitCast(hn::Repartition<QuadByte, decltype(d)>(), a);
    const auto weights = hn::BitCast(hn::Repartition<int8_t, decltype(d)>(), b);
    if constexpr (kSteps.pack == 2) {
      sums = hn::Add(sums, hn::WidenMulPairwiseAdd(d, hn::BitCast(halves, a),
                                                   hn::BitCast(halves, b)));
    } else if constexpr (kSteps.has_small_weights && HWY_ARCH_X86) {
      sums = hn::Add(sums,
                     hn::WidenMulPairwiseAdd(
                         d, hn::SatWidenMulPairwiseAdd(halves, codes, weights),
                         hn::Set(halves, 1)));
    } else {
      sums = hn::SumOfMulQuadAccumulate(d, codes, weights, sums);
    }
#if HWY_ARCH_X86
    // GCC would regroup the sums of several steps, and run out of registers.
    asm("" : "+v"(sums.raw));
#endif
    return sums;
  }
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_DOT_PRODUCT_INL_H_
