// What comes before Highway wherever a user's build compiles the support
// library, with flags of its own.
//
// The instruction set comes from Highway's function attributes, never from a
// compiler flag. With a flag, the linker could pick a copy of some inline
// function that uses AVX-512, and hand it to the whole program.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_BUILT_AHEAD_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_BUILT_AHEAD_H_

// The JIT's limits, which runtime/jit/compiler_version.cc states.
#if defined(__clang__) ? __clang_major__ < 14 : __GNUC__ < 11
#error "Ferrite's kernels need GCC 11 or later, or Clang 14 or later"
#endif

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "Ferrite's kernels give wrong answers under -ffast-math"
#endif

// The plan is for 128 bits, whatever -march the program is built with.
#ifndef HWY_BASELINE_TARGETS
#if defined(__x86_64__)
#define HWY_BASELINE_TARGETS HWY_SSE2
#elif defined(__aarch64__)
#define HWY_BASELINE_TARGETS HWY_NEON_WITHOUT_AES
#endif
#endif

// Sanitizers would turn on assertions that need Highway's library.
#define HWY_IS_DEBUG_BUILD 0

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_BUILT_AHEAD_H_
