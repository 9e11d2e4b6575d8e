// The transcendental functions on packs.
//
// Most are those of CUDA's math library, without fast-math. docs/gpu.md gives
// their largest errors, which math_test checks.

#ifndef FERRITE_CODEGEN_GPU_DEVICE_MATH_H_
#define FERRITE_CODEGEN_GPU_DEVICE_MATH_H_

#include "ferrite/codegen_gpu/device/arithmetic.h"
#include "ferrite/codegen_gpu/device/machine.h"
#include "ferrite/codegen_gpu/device/pack.h"
#include "ferrite/codegen_gpu/device/types.h"

namespace ferrite::device {
namespace scalar {

// The polynomial with these coefficients, from the constant term up.
template <typename... Rest>
FERRITE_INLINE F32 Polynomial(F32 x, F32 first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return fma(Polynomial(x, rest...), x, first);
  }
}

// Evaluating both pieces takes fewer instructions than selecting coefficients,
// as the library does. The polynomials are minimax fits: of erf(x) / x - 1 up
// to 0.75, and of log2(1 - erf(x)) from there to 4, beyond which it falls on.
FERRITE_INLINE F32 Erf(F32 x) {
  const F32 near = Polynomial(x * x, 0.128379092F, -0.376119286F, 0.112737335F,
                              -0.0263601951F, 0.00415877206F);
  const F32 far =
      Polynomial(fabs(x), -0.00147646316F, -1.62074554F, -0.93200165F,
                 -0.136332855F, 0.0241738576F, -0.00203452259F);
  return Select(fabs(x) >= 0.75F, copysign(1 - QuickExp2(far), x),
                fma(x, near, x));
}
FERRITE_INLINE F64 Erf(F64 x) { return erf(x); }

// Within 1 ULP, for a normal number whose reciprocal is normal too.
FERRITE_INLINE F32 Reciprocal(F32 x) { return QuickReciprocal(x); }
FERRITE_INLINE F64 Reciprocal(F64 x) { return 1 / x; }

// exp(x) for x <= 0, with an error that is small against 1 though not against
// the result: enough for the terms of a sum whose largest is 1.
FERRITE_INLINE F32 Decay(F32 x) { return QuickExp2(x * 1.44269504F); }
FERRITE_INLINE F64 Decay(F64 x) { return exp(x); }

}  // namespace scalar

FERRITE_UNARY(Rsqrt, rsqrt(a))
FERRITE_UNARY(Exp, exp(a))
FERRITE_UNARY(Exp2, exp2(a))
FERRITE_UNARY(Expm1, expm1(a))
FERRITE_UNARY(Log, log(a))
FERRITE_UNARY(Log2, log2(a))
FERRITE_UNARY(Log1p, log1p(a))
FERRITE_UNARY(Sin, sin(a))
FERRITE_UNARY(Cos, cos(a))
FERRITE_UNARY(Tanh, tanh(a))
FERRITE_UNARY(Sigmoid, scalar::Reciprocal(1 + exp(-a)))
FERRITE_BINARY(Pow, T, pow(a, b))
FERRITE_BINARY(Atan2, T, atan2(a, b))
FERRITE_LANEWISE(Erf)
FERRITE_LANEWISE(Decay)

}  // namespace ferrite::device

#endif  // FERRITE_CODEGEN_GPU_DEVICE_MATH_H_
