// Makes hwy/foreach_target.h compile a file once for each Isa. It must come
// before any of Highway's headers.

#ifndef FERRITE_CODEGEN_CPU_PREBUILT_TARGETS_H_
#define FERRITE_CODEGEN_CPU_PREBUILT_TARGETS_H_

#define HWY_DISABLED_TARGETS \
  ~(HWY_SSE2 | HWY_AVX2 | HWY_AVX3 | HWY_NEON_WITHOUT_AES)

#include "ferrite/codegen_cpu/isa.h"
#include "ferrite/codegen_cpu/support/built_ahead.h"

namespace ferrite::cpu::prebuilt {

template <typename Function>
Function* ForIsa(Isa isa, Function* baseline, decltype(baseline) avx2,
                 decltype(baseline) avx512) {
  return isa == Isa::kAvx512 ? avx512 : isa == Isa::kAvx2 ? avx2 : baseline;
}

}  // namespace ferrite::cpu::prebuilt

// The copy of `Function` for `isa`, which the host must have.
#define FERRITE_FOR_ISA(isa, Function)                  \
  prebuilt::ForIsa(isa, &HWY_STATIC_DISPATCH(Function), \
                   HWY_CHOOSE_AVX2(Function), HWY_CHOOSE_AVX3(Function))

#endif  // FERRITE_CODEGEN_CPU_PREBUILT_TARGETS_H_
