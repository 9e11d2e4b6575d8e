// What a language model's step is made of, on every back end: thin GEMMs,
// narrow weights, and attention over a part of a cache.

#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

// The text that unpacks the matrix `w`.
#define FERRITE_NIBBLES(w, rows, bytes)                    \
  "reshape(concat(unsqueeze(" w " & 15, -1), unsqueeze(" w \
  " >> 4, -1), axis=-1), [" rows ", 2 * " bytes "])"

const Case kThinGemms[] = {
    {"x: f32[5, 900], w: f32[270, 900], b: f32[270]",
     "return relu(linear(x, w, b))", "thin GEMM"},
    {"x: bf16[2, 13, 1100], w: bf16[2, 67, 1100]",
     "return matmul(x, transpose(w))", "thin GEMM"},
    // Bytes, with a scale for each row; the few rows may come second.
    {"x: bf16[m, 384], w: i8[72, 384], s: bf16[72]",
     "return linear(x, cast(w, bf16)) * s",
     "thin GEMM",
     {{{"m", 1}},
      {{"m", 0}},
      {{"m", 7}},
      {{"m", 15}},
      {{"m", 31}},
      {{"m", 40}}}},
    {"x: f16[1, 128], w: i8[65, 128], v: u8[65, 128], z: u8[65, 1]",
     "return linear(x, cast(w, f16)), linear(cast(v, f16) - cast(z, f16), x)",
     "thin GEMM"},
    {"x: bf16[3, 128], v: u8[65, 128], z: u8[65, 1], s: bf16[65, 1], w: i8[80, "
     "128], y: i8[80, 1]",
     "return linear(x, (cast(v, bf16) - cast(z, bf16)) * s), linear(x, cast(w, "
     "bf16) - cast(y, bf16))",
     "thin GEMM"},
    {"x: bf16[1, 96], w: f8e4m3fn[64, 96]", "return linear(x, cast(w, bf16))",
     "thin GEMM"},
    // Nibbles, in groups, and with an odd number of bytes.
    {"x: bf16[m, 320], w: u8[70, 160], s: bf16[70, 10]",
     "return linear(x, (cast(" FERRITE_NIBBLES(
         "w", "70",
         "160") ", bf16) - 7.5) * repeat_interleave(s, count=32, axis=1))",
     "thin GEMM",
     {{{"m", 2}}, {{"m", 1}}, {{"m", 20}}, {{"m", 70}}}},
    {"x: f16[4, 96], w: u8[64, 48], s: f16[64, 6], z: u8[64, 3]",
     "q = cast(" FERRITE_NIBBLES("w", "64", "48") " ^ 8, f16) - "
                                                  "repeat_interleave("
                                                  "cast(" FERRITE_NIBBLES(
                                                      "z", "64",
                                                      "3") ", f16), count=16, "
                                                           "axis=1)\n"
                                                           "return linear(x, q "
                                                           "* "
                                                           "repeat_interleave("
                                                           "s, count=16, "
                                                           "axis=1))",
     "thin GEMM"},
    {"x: f32[1, 70], w: u8[64, 35], z: f32[64, 1]",
     "return linear(x, cast(" FERRITE_NIBBLES("w", "64", "35") ", f32) - z)",
     "thin GEMM"},
    {"x: bf16[8, 128], w: i32[64, 16, 1]",
     "return linear(x, cast(reshape(w >> cast(iota([8]) * 4, i32) & 15, [64, "
     "128]), bf16))",
     "thin GEMM"},
    // Two matrices for one row, after a norm.
    {"x: bf16[1, 264], g: bf16[264], a: i8[90, 264], b: i8[90, 264]",
     R"(h = cast(cast(x, f32) / (1 + sum(abs(cast(x, f32)))), bf16) * g
return maximum(linear(h, cast(a, bf16), dtype=f32), linear(h, cast(b, bf16), dtype=f32)))",
     "thin GEMM"},
};

const Case kPrompts[] = {
    {"x: f32[50, 96], w: u8[40, 48], s: f32[40, 3]",
     "return linear(x, (cast(" FERRITE_NIBBLES(
         "w", "40",
         "48") ", f32) - 8) * repeat_interleave(s, count=32, axis=1))"},
    {"x: bf16[70, 40], w: u8[40, 37]",
     "return matmul(x, cast(" FERRITE_NIBBLES("w", "40", "37") ", bf16))"},
};

// The positions go from before the first key to beyond the last.
const Case kCaches[] = {
    {"q: f32[2, 6, 1, 16], k: f32[2, 2, 300, 16], v: f32[2, 2, 300, 16], p: "
     "i8[2, 1, 1, 1]",
     "return attention(q, k, v, iota([300]) <= cast(p, i64) * 3)"},
    {"q: f32[4, n, 8], k: f32[4, c, 8], v: f32[4, c, 8], p: u8[]",
     "return attention(q, k, v, ~(iota([n, c], 0) + cast(p, i64) < iota([n, "
     "c], 1)))",
     "",
     {{{"n", 3}, {"c", 700}},
      {{"n", 70}, {"c", 90}},
      {{"n", 0}, {"c", 5}},
      {{"n", 2}, {"c", 0}}}},
    {"q: f32[2, 3, 2, 8], k: f32[2, 1, 260, 8], v: f32[2, 1, 260, 8], m: "
     "bool[2, 1, 2, 260], n: u8[2, 1, 1, 1]",
     "return attention(q, k, v, m & (iota([260]) % 300 < cast(n, i32)))"},
    {"q: f32[3, 1, 8], k: f32[3, 280, 8], x: f32[1, 3, 8], i: i64[1]",
     R"(new = scatter(k, x, i, axes=[1])
return attention(q, new, new, iota([280]) <= i), new overwrites k)",
     "attention"},
};

using DecodingTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(DecodingTest);

TEST_P(DecodingTest, ThinGemms) { CheckCases(kThinGemms, Options()); }
TEST_P(DecodingTest, Prompts) {
  CheckCases(kPrompts, Options({.gemm = ForcedGemm::kTemplate}));
}
TEST_P(DecodingTest, Caches) { CheckCases(kCaches, Options()); }
TEST_P(DecodingTest, SplitCaches) {
  CheckCases(kCaches, Options({.gemm = ForcedGemm::kSplit}));
}

TEST(EmulatedDecodingTest, ThinGemms) { EmulateCases(kThinGemms); }
TEST(EmulatedDecodingTest, Prompts) {
  EmulateCases(kPrompts, {.gemm = ForcedGemm::kTemplate});
}
TEST(EmulatedDecodingTest, Caches) { EmulateCases(kCaches); }

TEST(DecodingPlanTest, AGpuUnpacksInPairsAndSharesKernels) {
  const auto listing = [](int position) {
    return ToString(
        Schedule(GraphOf(kThinGemms[position]), Target::Hopper(), {}).value());
  };
  for (const int position : {2, 3, 4, 6, 7, 9})
    EXPECT_THAT(listing(position), testing::HasSubstr("dequantized"))
        << position;
  EXPECT_THAT(listing(10), testing::AllOf(testing::HasSubstr("other_b"),
                                          testing::HasSubstr("row_terms")));
}

TEST(DecodingPlanTest, DataBoundsTheKeys) {
  for (const Case& test : kCaches) {
    for (const Target& target : {Target::Cpu(4, 32), Target::Hopper()}) {
      const Plan plan =
          Schedule(GraphOf(test), target, {.size_hints = test.sizes[0]})
              .value();
      EXPECT_THAT(ToString(plan), testing::HasSubstr("key_bound")) << test.body;
    }
  }
}

}  // namespace
}  // namespace ferrite
