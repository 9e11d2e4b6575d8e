// The C library's functions that kernels fall back on. Including <cmath> would
// double the time that the compiler takes to start on each kernel.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_LIBM_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_LIBM_H_

namespace ferrite::cpu {

template <class Float>
struct Libm;

template <>
struct Libm<float> {
  static float Fma(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
  }
  static float Fmod(float a, float b) { return __builtin_fmodf(a, b); }
  static float Sin(float a) { return __builtin_sinf(a); }
  static float Cos(float a) { return __builtin_cosf(a); }
};

template <>
struct Libm<double> {
  static double Fma(double a, double b, double c) {
    return __builtin_fma(a, b, c);
  }
  static double Fmod(double a, double b) { return __builtin_fmod(a, b); }
  static double Sin(double a) { return __builtin_sin(a); }
  static double Cos(double a) { return __builtin_cos(a); }
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_LIBM_H_
