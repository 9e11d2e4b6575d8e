// Measures the error of each inexact function against the C library's long
// double version, and holds it to the bounds that docs/cpu.md states.
//
// ULP_SAMPLES sets the number of random arguments for each function.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <numbers>
#include <random>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "ferrite/codegen_cpu/support/testing.h"
#include "gtest/gtest.h"

#ifndef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codegen_cpu/support/math_test.cc"

namespace ferrite::cpu {
namespace {

using Exact = long double;

template <class Float>
struct Function {
  const char* name;
  double ulps;
  Exact (*reference)(Exact x, Exact y);
  void (*apply)(const Float* x, const Float* y, Float* out, int count);
};

}  // namespace
}  // namespace ferrite::cpu
#endif

#include "hwy/foreach_target.h"  // IWYU pragma: keep
// Each of these is included once for each target.
#include "ferrite/codegen_cpu/support/exp-inl.h"
#include "ferrite/codegen_cpu/support/log-inl.h"
#include "ferrite/codegen_cpu/support/memory-inl.h"
#include "ferrite/codegen_cpu/support/trigonometry-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ferrite::cpu::HWY_NAMESPACE {
namespace {

template <class T, auto kFunction>
void Apply(const Lane<T>* x, const Lane<T>* y, Lane<T>* out, int count) {
  const Whole<1> at;
  for (int i = 0; i < count; i += kLanes) {
    const Pack<T, 1> first = Load<T>(at, x + i);
    if constexpr (requires { kFunction(first); }) {
      Store(at, out + i, kFunction(first));
    } else {
      Store(at, out + i, kFunction(first, Load<T>(at, y + i)));
    }
  }
}

template <class T>
Pack<T, 1> ExpOfMinusAbs(const Pack<T, 1>& x) {
  return BoundedExp(Neg(Abs(x)));
}

template <class T>
std::vector<Function<Lane<T>>> Functions() {
  return {
      {"exp", 1.5, [](Exact x, Exact) { return expl(x); }, Apply<T, Exp<T, 1>>},
      {"exp(-|x|)", 1.5, [](Exact x, Exact) { return expl(-fabsl(x)); },
       Apply<T, ExpOfMinusAbs<T>>},
      {"exp2", 1.5, [](Exact x, Exact) { return exp2l(x); },
       Apply<T, Exp2<T, 1>>},
      {"expm1", 2.5, [](Exact x, Exact) { return expm1l(x); },
       Apply<T, Expm1<T, 1>>},
      {"tanh", 3, [](Exact x, Exact) { return tanhl(x); },
       Apply<T, Tanh<T, 1>>},
      {"sigmoid", 3, [](Exact x, Exact) { return 1 / (1 + expl(-x)); },
       Apply<T, Sigmoid<T, 1>>},
      {"erf", 4, [](Exact x, Exact) { return erfl(x); }, Apply<T, Erf<T, 1>>},
      {"log", 1.5, [](Exact x, Exact) { return logl(x); }, Apply<T, Log<T, 1>>},
      {"log2", 2.5, [](Exact x, Exact) { return log2l(x); },
       Apply<T, Log2<T, 1>>},
      {"log1p", 1.5, [](Exact x, Exact) { return log1pl(x); },
       Apply<T, Log1p<T, 1>>},
      {"pow", 2, powl, Apply<T, Pow<T, 1, 1>>},
      {"sin", 2.5, [](Exact x, Exact) { return sinl(x); }, Apply<T, Sin<T, 1>>},
      {"cos", 2.5, [](Exact x, Exact) { return cosl(x); }, Apply<T, Cos<T, 1>>},
      {"atan2", 2.5, atan2l, Apply<T, Atan2<T, 1, 1>>},
      {"rsqrt", 1.5, [](Exact x, Exact) { return 1 / sqrtl(x); },
       Apply<T, Rsqrt<T, 1>>},
  };
}

void ListFunctions(std::vector<Function<float>>& singles,
                   std::vector<Function<double>>& doubles) {
  singles = Functions<F32>();
  doubles = Functions<F64>();
}

}  // namespace
}  // namespace ferrite::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrite::cpu {
namespace {

HWY_EXPORT(ListFunctions);

template <class Float>
struct Arguments {
  void Add(Float a, Float b) {
    x.push_back(a);
    y.push_back(b);
  }

  std::vector<Float> x, y;
};

// All pairs of special values, and then random ones of several kinds.
template <class Float>
Arguments<Float> MakeArguments(int count) {
  using Limits = std::numeric_limits<Float>;
  const Float overflow = std::log(Limits::max());
  const Float underflow = -std::log(Limits::denorm_min());
  std::vector<Float> special;
  for (Float value : {Float{0}, Limits::denorm_min(), Limits::min(),
                      Limits::epsilon(), Float{0.5}, Float{1}, Float{2},
                      Float{3}, overflow, std::nextafter(overflow, Float{0}),
                      underflow, 1 / Limits::epsilon() + 1, Limits::max(),
                      Limits::infinity(), Limits::quiet_NaN()}) {
    special.insert(special.end(), {value, -value});
  }
  Arguments<Float> arguments;
  for (Float x : special) {
    for (Float y : special) arguments.Add(x, y);
  }
  std::mt19937_64 random(1);
  const auto within = [&](double limit) {
    return std::uniform_real_distribution(-limit, limit)(random);
  };
  const auto any = [&] {
    return std::bit_cast<Float>(
        static_cast<hwy::MakeUnsigned<Float>>(random()));
  };
  while (arguments.x.size() < count) {
    arguments.Add(any(), any());
    arguments.Add(within(1), within(1));
    arguments.Add(within(7), std::round(within(30)));
    arguments.Add(within(1.5 * underflow), within(8));
    arguments.Add(within(1) * std::exp2(within(40)), within(2));
    // Powers across the whole range, where the logarithm needs every digit.
    const Float base = 1 + within(0.5);
    arguments.Add(base, within(underflow) / std::log(base));
    // Nearly the zeros of sine and cosine.
    arguments.Add(std::round(std::exp2(18 + within(18))) *
                      (std::numbers::pi_v<Exact> / 2),
                  any());
  }
  arguments.x.resize(count);
  return arguments;
}

// The error in units of the last place of `exact`; infinite if a NaN or a sign
// is wrong. An infinity counts as the number after the largest.
template <class Float>
double Ulps(Float got, Exact exact) {
  using Limits = std::numeric_limits<Float>;
  if (std::isnan(got) || std::isnan(exact)) {
    return std::isnan(got) && std::isnan(exact) ? 0 : INFINITY;
  }
  if (std::signbit(got) != std::signbit(exact)) return INFINITY;
  if (exact == 0 || std::isinf(exact)) return got == exact ? 0 : INFINITY;
  const Exact beyond = std::ldexp(Exact{1}, Limits::max_exponent);
  const Exact a = std::min<Exact>(std::abs(got), beyond);
  const Exact b = std::min(std::abs(exact), beyond);
  const int exponent = std::max(std::ilogb(b), Limits::min_exponent - 1);
  return std::ldexp(std::abs(a - b), Limits::digits - 1 - exponent);
}

template <class Float>
void Measure(const std::vector<Function<Float>>& functions) {
  const char* samples = std::getenv("ULP_SAMPLES");
  int count = 50'000;
  ASSERT_TRUE(samples == nullptr || absl::SimpleAtoi(samples, &count));
  count -= count % 16;
  const auto [x, y] = MakeArguments<Float>(count);
  std::vector<Float> out(count);
  for (const Function<Float>& function : functions) {
    function.apply(x.data(), y.data(), out.data(), count);
    double worst = 0;
    int at = 0;
    for (int i = 0; i < count; ++i) {
      const double ulps = Ulps(out[i], function.reference(x[i], y[i]));
      if (ulps > worst) worst = ulps, at = i;
    }
    std::printf("f%zu %-10s %.2f\n", 8 * sizeof(Float), function.name, worst);
    EXPECT_LE(worst, function.ulps)
        << function.name << std::hexfloat << " of " << x[at] << ", " << y[at]
        << " is " << out[at];
  }
}

class Table {
 public:
  Table() { HWY_DYNAMIC_DISPATCH(ListFunctions)(singles, doubles); }

  // The f32 function called `name`, on one pair of arguments.
  float Evaluate(std::string_view name, float x, float y = 0) const {
    std::vector<float> xs(16, x), ys(16, y), out(16);
    std::ranges::find(singles, name, &Function<float>::name)
        ->apply(xs.data(), ys.data(), out.data(), 16);
    return out[0];
  }

  std::vector<Function<float>> singles;
  std::vector<Function<double>> doubles;
};

FERRITE_TEST_EACH_TARGET(MathTest);

TEST_P(MathTest, F32IsWithinItsBounds) { Measure(Table().singles); }

TEST_P(MathTest, F64IsWithinItsBounds) { Measure(Table().doubles); }

TEST_P(MathTest, SaturatesExactly) {
  const Table table;
  EXPECT_EQ(table.Evaluate("exp", 0), 1);
  EXPECT_EQ(table.Evaluate("exp", 89), INFINITY);
  EXPECT_EQ(table.Evaluate("exp", -105), 0);
  EXPECT_EQ(table.Evaluate("expm1", -20), -1);
  EXPECT_EQ(table.Evaluate("erf", -4), -1);
  EXPECT_EQ(table.Evaluate("tanh", 10), 1);
  EXPECT_EQ(table.Evaluate("sigmoid", 0), 0.5);
  EXPECT_EQ(table.Evaluate("sigmoid", 20), 1);
}

TEST_P(MathTest, PowersOfTwoAreExact) {
  const Table table;
  for (int n = -149; n < 128; ++n) {
    const float power = std::ldexp(1.0f, n);
    EXPECT_EQ(table.Evaluate("exp2", n), power);
    EXPECT_EQ(table.Evaluate("log2", power), n);
    EXPECT_EQ(table.Evaluate("pow", 2, n), power);
  }
}

}  // namespace
}  // namespace ferrite::cpu
#endif  // HWY_ONCE
