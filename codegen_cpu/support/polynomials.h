// Made by fit_polynomials.py. Coefficients start with the constant.

#ifndef FERRITE_CODEGEN_CPU_SUPPORT_POLYNOMIALS_H_
#define FERRITE_CODEGEN_CPU_SUPPORT_POLYNOMIALS_H_

namespace ferrite::cpu {

template <class Float>
struct Polynomials;

template <>
struct Polynomials<float> {
  // exp(r) = 1 + r + r^2 P(r) for |r| <= log(2) / 2.
  // Relative error: 1.7e-08.
  static constexpr float kExp[] = {4.999999702e-01f, 1.666654348e-01f,
                                   4.166720062e-02f, 8.366538212e-03f,
                                   1.388252829e-03f};
  // 2^r = 1 + r P(r) for |r| <= 1 / 2.
  // Relative error: 2.1e-08.
  static constexpr float kExp2[] = {6.931471825e-01f, 2.402264923e-01f,
                                    5.550357327e-02f, 9.618237615e-03f,
                                    1.339073526e-03f, 1.540351077e-04f};
  // erf(x) = 1 - 2^(x P(x)) from 0 to where it rounds to 1.
  // Relative error: 6.4e-08.
  static constexpr float kErf[] = {-1.627907038e+00f, -9.184434414e-01f,
                                   -1.483298540e-01f, 2.787540667e-02f,
                                   -2.968791523e-04f, -1.805817476e-03f,
                                   5.496411468e-04f,  -5.872530892e-05f};
  // 2 atanh(s) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8).
  // Relative error: 9.9e-10.
  static constexpr float kLog[] = {6.666677594e-01f, 3.997744322e-01f,
                                   2.987459004e-01f};
  // 2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2) for the same s.
  // Relative error: 1.1e-11.
  static constexpr float kPreciseLog[] = {4.000015259e-01f, 2.854702771e-01f,
                                          2.342121601e-01f};
  // sin(r) = r + r^3 P(r^2) for |r| <= 0.81, a little over pi / 4.
  // Relative error: 5.1e-09.
  static constexpr float kSin[] = {-1.666665226e-01f, 8.332012221e-03f,
                                   -1.949482685e-04f};
  // cos(r) = 1 - r^2 / 2 + r^4 P(r^2) for the same r.
  // Relative error: 3.5e-10.
  static constexpr float kCos[] = {4.166664183e-02f, -1.388714882e-03f,
                                   2.441324068e-05f};
  // atan(t) = t + t^3 P(t^2) for |t| <= 1.
  // Relative error: 2.4e-08.
  static constexpr float kAtan[] = {
      -3.333316743e-01f, 1.999413669e-01f, -1.421420723e-01f, 1.067893580e-01f,
      -7.580573112e-02f, 4.355351627e-02f, -1.658119261e-02f, 2.974597970e-03f};
};

template <>
struct Polynomials<double> {
  // exp(r) = 1 + r + r^2 P(r) for |r| <= log(2) / 2.
  // Relative error: 8.7e-19.
  static constexpr double kExp[] = {0.5,
                                    0.16666666666666677,
                                    0.04166666666666651,
                                    0.008333333333321669,
                                    0.001388888888896248,
                                    0.00019841269886032445,
                                    2.4801587172377748e-05,
                                    2.7557244299232563e-06,
                                    2.755740272621955e-07,
                                    2.5109007539661892e-08,
                                    2.087532283996771e-09};
  // 2^r = 1 + r P(r) for |r| <= 1 / 2.
  // Relative error: 5.5e-17.
  static constexpr double kExp2[] = {
      0.6931471805599453,     0.24022650695910097,    0.055504108664821236,
      0.009618129107607067,   0.0013333558146531516,  0.00015403530441480254,
      1.5252733701336164e-05, 1.3215442724528571e-06, 1.0178121247475644e-07,
      7.072561627212189e-09,  4.445544909117303e-10};
  // erf(x) = 1 - 2^(x P(x)) from 0 to where it rounds to 1.
  // Relative error: 8.0e-17.
  static constexpr double kErf[] = {
      -1.627907028611115,     -0.9184481885265765,     -0.1482695251224779,
      0.0275965156257312,     0.00030180428048803587,  -0.0024471097374350135,
      0.0008513781999439096,  -3.736307161867288e-05,  -9.296032949402098e-05,
      4.270538294471012e-05,  -4.621388130681462e-06,  -4.470329197739716e-06,
      2.8996077675323027e-06, -7.9879487378562e-07,    5.111576703470662e-09,
      9.919414661031497e-08,  -5.110851415537872e-08,  1.5784916679012046e-08,
      -3.436491444374408e-09, 5.440357862571946e-10,   -6.179741222478318e-11,
      4.7946770334961084e-12, -2.2805250465276983e-13, 5.0206960402302965e-15};
  // 2 atanh(s) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8).
  // Relative error: 1.7e-18.
  static constexpr double kLog[] = {0.6666666666666735, 0.39999999999407043,
                                    0.285714287442514,  0.22222198366156215,
                                    0.1818357585492703, 0.15313736955573135,
                                    0.14799265176940485};
  // 2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2) for the same s.
  // Relative error: 1.3e-20.
  static constexpr double kPreciseLog[] = {
      0.4000000000000229,  0.2857142857008257,  0.22222222523095886,
      0.18181784078424468, 0.15386771101628635, 0.1325648688908874,
      0.13199487831170137};
  // sin(r) = r + r^3 P(r^2) for |r| <= 0.81, a little over pi / 4.
  // Relative error: 1.1e-17.
  static constexpr double kSin[] = {
      -0.16666666666666616,  0.008333333333318047,    -0.00019841269826268812,
      2.755731245552781e-06, -2.5050563933683068e-08, 1.5885540226826664e-10};
  // cos(r) = 1 - r^2 / 2 + r^4 P(r^2) for the same r.
  // Relative error: 5.4e-19.
  static constexpr double kCos[] = {
      0.04166666666666657,     -0.0013888888888868218, 2.4801587285744218e-05,
      -2.7557313263410803e-07, 2.0875574593239507e-09, -1.1351939132847665e-11};
  // atan(t) = t + t^3 P(t^2) for |t| <= 1.
  // Relative error: 1.6e-17.
  static constexpr double kAtan[] = {
      -0.33333333333333093,    0.1999999999995544,    -0.1428571428280261,
      0.11111111013663717,     -0.09090907119492103,  0.07692281189495462,
      -0.06666415019243256,    0.05880592680356587,   -0.05253806100236008,
      0.04723295179454504,     -0.04221722475022419,  0.03669361916927338,
      -0.029985710869491734,   0.0220853180192994,    -0.013995142306562073,
      0.007263468457483931,    -0.002919400174926975, 0.0008435058075327032,
      -0.00015480180589486303, 1.3489772772347726e-05};
};

}  // namespace ferrite::cpu

#endif  // FERRITE_CODEGEN_CPU_SUPPORT_POLYNOMIALS_H_
