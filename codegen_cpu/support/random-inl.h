// Counter-based random bits. ir/ops.h defines them.

#if defined(FERRITE_CODEGEN_CPU_SUPPORT_RANDOM_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef FERRITE_CODEGEN_CPU_SUPPORT_RANDOM_INL_H_
#undef FERRITE_CODEGEN_CPU_SUPPORT_RANDOM_INL_H_
#else
#define FERRITE_CODEGEN_CPU_SUPPORT_RANDOM_INL_H_
#endif

#include <cstdint>

#include "ferrite/codegen_cpu/support/arithmetic-inl.h"
#include "ferrite/codegen_cpu/support/elements.h"
#include "ferrite/codegen_cpu/support/logic-inl.h"
#include "ferrite/codegen_cpu/support/pack-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {

// Each 32-bit word rides in the low half of a 64-bit lane, where one
// instruction gives its whole product. The upper halves hold anything.
template <int N, int M>
HWY_INLINE auto Philox(const Pack<U64, N>& key, const Pack<U64, M>& counter) {
  constexpr int kParts = kMostParts<N, M>;
  const auto times = [](const Pack<U64, kParts>& x,
                        uint32_t factor) FERRITE_LAMBDA {
    return Map<U64>(
        [factor](Register<U64> v) FERRITE_LAMBDA {
          return hn::MulEven(hn::BitCast(Tag<U32>(), v),
                             hn::Set(Tag<U32>(), factor));
        },
        x);
  };
  auto k0 = key, k1 = ShiftRightBy<32>(key);
  auto c0 = Broadcast<kParts>(counter), c1 = ShiftRightBy<32>(c0);
  auto c2 = Broadcast<kParts>(Splat<U64>(0)), c3 = c2;
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const auto first = times(c0, 0xd2511f53), second = times(c2, 0xcd9e8d57);
    c0 = Xor(ShiftRightBy<32>(second), Xor(c1, k0));
    c2 = Xor(ShiftRightBy<32>(first), Xor(c3, k1));
    c1 = second;
    c3 = first;
    k0 = k0 + Splat<U64>(0x9e3779b9);
    k1 = k1 + Splat<U64>(0xbb67ae85);
  }
  return Or(ShiftLeftBy<32>(c1), And(c0, Splat<U64>(0xffffffff)));
}

}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_RANDOM_INL_H_
