// Convolutions of every kind, against the interpreter.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;

const Case kImplicitGemms[] = {
    {"x: f32[2, 3, 13, 11], w: f32[20, 3, 3, 3], b: f32[20], v: f32[8, 10, 2, "
     "2]",
     "return conv(relu(conv(x, w, b, stride=2, padding=1)), v, groups=2, "
     "dilation=2, padding=2)",
     "GEMM"},
    {"x: bf16[n, 16, 9, 9] strides [1296, 1, 144, 16], w: bf16[24, 16, 3, 3]",
     "return max_pool(conv(x, w, padding=1), kernel=[3, 3], stride=2, "
     "padding=1)",
     "",
     {{{"n", 8}}}},
    // Runs that the blocks of K cut, with every size symbolic.
    {"x: f32[n, 50, h, w], k: f32[23, 50, 3, 4]",
     "return conv(x, k, stride=[2, 1], padding=[1, 2])",
     "GEMM",
     {{{"n", 2}, {"h", 9}, {"w", 14}},
      {{"n", 1}, {"h", 1}, {"w", 1}},
      {{"n", 0}, {"h", 5}, {"w", 5}}}},
    {"x: f32[2, 1, n], w: f32[40, 1, 10], v: f64[2, 17, 4, 5, 6], k: f64[9, "
     "17, 2, 3, 2]",
     "return conv(x, w, stride=5), conv(v, k, padding=1, dilation=[1, 1, 2])",
     "GEMM",
     {{{"n", 333}}, {{"n", 10}}}},
    // A GPU takes a row of taps for channels, in a gradient of weights too.
    {"x: bf16[n, h, w, 3], k: bf16[16, 3, 7, 7], v: bf16[8, 3, 2, 3]",
     "y = permute(x, [0, 3, 1, 2]) return conv(y, k, stride=2, padding=3), "
     "conv(pad(y, 1, [0, 0, 1, 2], [0, 0, 0, 2]), v, dilation=2, padding=1)",
     "GEMM",
     {{{"n", 2}, {"h", 9}, {"w", 14}}, {{"n", 1}, {"h", 1}, {"w", 1}}}},
    {"x: f16[3, n, 64, 62], g: f16[16, n, 32, 31]",
     "return conv(x, g, dilation=2, padding=3, padding_after=2)",
     "GEMM",
     {{{"n", 2}}, {{"n", 0}}}},
    // It adds channels of zeros.
    {"x: f16[n, 3, h, w], k: f16[16, 3, 5, 5], v: f16[9, 3, 2, 2]",
     "return conv(x, k, stride=2, padding=2), conv(pad(x, 1, [0, 0, 1, 0], [0, "
     "0, 0, 1]), v)",
     "GEMM",
     {{{"n", 2}, {"h", 9}, {"w", 14}}, {{"n", 1}, {"h", 1}, {"w", 1}}}},
    // Epilogues write their parts of a concatenation.
    {"x: f32[2, 16, 6, 7], a: f32[9, 16, 1, 1], b: f32[20, 16, 3, 3], c: "
     "f32[8, 29, 1, 1]",
     "return conv(concat(relu(conv(x, a)), conv(x, b, padding=1), axis=1), c)",
     "GEMM"},
};

const Case kDepthwise[] = {
    {"x: f32[2, 13, 17, 37], w: f32[37, 1, 3, 3], b: f32[37]",
     "return relu(conv(permute(x, [0, 3, 1, 2]), w, b, groups=37, padding=1)) "
     "order [0, 2, 3, 1]",
     "depthwise"},
    {"x: bf16[n, h, w, 24], k: bf16[24, 1, 5, 5]",
     "return conv(permute(x, [0, 3, 1, 2]), k, groups=24, padding=2, stride=2) "
     "order [0, 2, 3, 1]",
     "depthwise",
     {{{"n", 2}, {"h", 9}, {"w", 101}},
      {{"n", 1}, {"h", 1}, {"w", 1}},
      {{"n", 0}, {"h", 3}, {"w", 4}}}},
    // The image is laid out first, and the result goes back.
    {"x: f32[1, 150, 9, 8], w: f32[150, 1, 7, 7]",
     "return conv(x + 1, w, groups=150, padding=6, dilation=2)", "depthwise"},
    // Stretches that are not whole vectors, in lines that are.
    {"x: f32[1, 3, 64, 16], w: f32[16, 1, 3, 3]",
     "return conv(permute(x, [0, 3, 1, 2]), w, groups=16, padding=1)",
     "depthwise"},
    {"x: f32[1, 2, 100, 16], w: f32[16, 1, 1, 3], s: f32[7]",
     "return conv(permute(x, [0, 3, 1, 2]), w, groups=16, padding=[0, 1]) * "
     "slice(repeat_interleave(s, 16, 0), stop=100)",
     "depthwise"},
    {"x: f16[2, n, 20], w: f16[20, 1, 31], v: f16[20, 1, 2]",
     "y = permute(x, [0, 2, 1]) return conv(y, w, groups=20, padding=30, "
     "padding_after=0), conv(y, v, groups=20, padding=50, dilation=90)",
     "depthwise",
     {{{"n", 70}}, {{"n", 1}}}},
    {"x: f32[1, 4, 5, 6, 12], w: f32[12, 1, 3, 2, 3]",
     "return conv(permute(x, [0, 4, 1, 2, 3]), w, groups=12, stride=[1, 2, 3])",
     "depthwise"},
    {"x: f32[1, 3, 130, 9], w: f32[9, 1, 2, 8]",
     "return conv(permute(x, [0, 3, 1, 2]), w, groups=9, stride=4, "
     "dilation=[1, 7])",
     "depthwise"},
    // Groups of a few channels.
    {"x: f32[2, 20, 9, 10], w: f32[20, 4, 3, 3], v: f32[20, 2, 1, 3]",
     "return conv(conv(x, w, groups=5, padding=1), v, groups=10, stride=2)",
     "depthwise"},
    {"x: bf16[1, 24, h, 11], w: bf16[24, 8, 3, 3]",
     "return conv(x, w, groups=3, padding=1)",
     "",
     {{{"h", 6}}}},
    {"x: i8[1, 7, 7, 19], w: i8[19, 1, 3, 3]",
     "return conv(permute(x, [0, 3, 1, 2]), w, groups=19, padding=1, "
     "dtype=i32)"},
    {"x: f32[1, 6, 6, 4]", R"(w = f32[4, 1, 1, 2] {1, 2, 3, 4, 5, 6, 7, 8}
return conv(permute(x, [0, 3, 1, 2]), w, groups=4, padding=1))",
     "depthwise"},
};

const Case kTransposed[] = {
    // The phases are written straight to the output.
    {"x: bf16[n, 16, 5, 6], k: bf16[16, 8, 3, 3], v: bf16[16, 8, 1, 1]",
     "y = conv_transpose(x, k, stride=2, padding=1, output_padding=1) "
     "return y order [0, 2, 3, 1], sum(y), y, conv_transpose(x, v, stride=2, "
     "output_padding=1)",
     "GEMM",
     {{{"n", 2}}, {{"n", 0}}}},
    {"x: f32[1, 4, n], w: f32[4, 5, 4]",
     "return conv_transpose(x, w, stride=3, padding=1)",
     "",
     {{{"n", 19}}, {{"n", 1}}}},
    {"x: bf16[2, 16, h, w], k: bf16[16, 8, 4, 4], b: bf16[8]",
     "return conv_transpose(x, k, b, stride=2, padding=1)",
     "GEMM",
     {{{"h", 5}, {"w", 6}}, {{"h", 1}, {"w", 1}}}},
    {"x: f32[1, 18, 5, 4], k: f32[18, 3, 3, 1], b: f32[6]",
     "return conv_transpose(x, k, b, stride=2, padding=[1, 0], "
     "output_padding=1, groups=2)"},
    {"x: f32[1, 16, 3, 4], k: f32[16, 16, 2, 2], v: f32[4, 16, 3, 3]",
     "return conv(relu(conv_transpose(x, k, stride=2)), v, padding=1)"},
};

const Case kWinograd[] = {
    {"x: f32[n, 33, h, w], k: f32[37, 33, 3, 3], b: f32[37]",
     "return relu(conv(x, k, b, padding=1))",
     "Winograd",
     {{{"n", 2}, {"h", 7}, {"w", 53}},
      {{"n", 3}, {"h", 1}, {"w", 1}},
      {{"n", 0}, {"h", 2}, {"w", 2}}}},
    // Tiles end within lines, which are whole vectors.
    {"x: f32[1, 32, 22, 32], k: f32[32, 32, 3, 3]",
     "return conv(x, k, padding=1)", "Winograd"},
    {"x: bf16[1, 8, 7, 530], k: bf16[32, 530, 3, 3]",
     "return conv(permute(x, [0, 3, 1, 2]), k, padding=[1, 2], "
     "padding_after=[0, 1]) order [0, 2, 3, 1]",
     "Winograd"},
};

using ConvolutionTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(ConvolutionTest);

constexpr ForcedGemm kTemplate = ForcedGemm::kTemplate;

TEST_P(ConvolutionTest, AsImplicitGemms) {
  CheckCases(kImplicitGemms, Options({.gemm = kTemplate}));
}
TEST_P(ConvolutionTest, Depthwise) {
  CheckCases(kDepthwise, Options({.gemm = kTemplate}));
}
TEST_P(ConvolutionTest, Transposed) {
  CheckCases(kTransposed, Options({.gemm = kTemplate}));
}

TEST_P(ConvolutionTest, ByWinograd) {
  if (GetParam() == "cuda") GTEST_SKIP() << "only a CPU has the template";
  CheckCases(kWinograd, Options());
}

TEST_P(ConvolutionTest, ConstantWeightsTakeLargerPatches) {
  if (GetParam() == "cuda") GTEST_SKIP() << "only a CPU has the template";
  std::vector<double> weights(37 * 33 * 9);
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = std::sin(i * i) / 16;
  const Graph graph = GraphOf(
      {"x: f32[n, 33, h, w]",
       absl::StrCat("k = f32[37, 33, 3, 3] {", absl::StrJoin(weights, ", "),
                    "} return conv(x, k, padding=1)")});
  const Program program = Compile(graph, Options()).value();
  EXPECT_THAT(ToString(program.plan()), HasSubstr("in patches of 4"));
  std::vector<Arguments> calls;
  for (const SizeBindings& sizes :
       {SizeBindings{{"n", 2}, {"h", 13}, {"w", 59}},
        {{"n", 3}, {"h", 1}, {"w", 1}},
        {{"n", 1}, {"h", 8}, {"w", 6}}})
    calls.push_back({RandomInputs(graph, sizes).value(), sizes});
  calls.back().inputs[0].Set(100, INFINITY);
  EXPECT_THAT(CheckProgram(graph, calls, Options()), absl_testing::IsOk());
}

// Small integers are exact in either algorithm.
TEST_P(ConvolutionTest, WhatIsNotFiniteReachesOnlyItsOwnOutputs) {
  const Graph graph =
      GraphOf({"x: i8[2, 32, 9, 12], k: i8[40, 32, 3, 3], odd: f32[3]", R"(
at = reshape(iota([2 * 32 * 9 * 12]), [2, 32, 9, 12])
y = where(at == 40, select_index(odd, 0, 0), where(at == 5000, select_index(odd, 0, 1), cast(x, f32)))
tap = reshape(iota([40 * 32 * 9]), [40, 32, 3, 3])
return conv(y, where(tap == 4, select_index(odd, 0, 2), cast(k, f32) / 64), padding=1))"});
  const Program program = Compile(graph, Options()).value();
  if (GetParam() != "cuda") {
    EXPECT_THAT(Summarize(program.plan()), HasSubstr("Winograd"));
  }
  Arguments call = {RandomInputs(graph, {}).value()};
  for (const std::vector<double>& odd : {std::vector<double>{1, 2, 3},
                                         {INFINITY, NAN, 1},
                                         {-INFINITY, 0, INFINITY}}) {
    for (int i = 0; i < 3; ++i) call.inputs[2].Set(i, odd[i]);
    const Tensor got = RunCarefully(program, call).value()[0];
    const Tensor wanted = Interpret(graph, call.inputs).value()[0];
    for (int64_t i = 0; i < wanted.size(); ++i)
      ASSERT_THAT(
          std::get<double>(got.Get(i)),
          testing::NanSensitiveDoubleEq(std::get<double>(wanted.Get(i))))
          << i;
  }
}

TEST(EmulatedConvolutionTest, Depthwise) {
  EmulateCases(kDepthwise, {.gemm = kTemplate});
}
TEST(EmulatedConvolutionTest, AsImplicitGemms) {
  EmulateCases(kImplicitGemms, {.gemm = kTemplate});
  EmulateCases(kTransposed, {.gemm = kTemplate});
}

}  // namespace
}  // namespace ferrite
