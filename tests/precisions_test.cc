// Products in 8 bits and in TF32, and with rows that are not aligned.

#include "ferrite/scheduler/options.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

// Small integers are exact in TF32 and in FP8, and so are their sums.
const Case kExact[] = {
    {"a: i8[m, 400], b: i8[200, 400], s: f32[200]",
     "return linear(a, b, dtype=i32) * s",
     "GEMM",
     {{{"m", 300}}, {{"m", 1}}}},
    {"a: u8[2, 130, 144], b: i8[2, 16, 144], c: u8[70, 144]",
     R"(wide = cast(a, i32)
return matmul(wide, transpose(cast(b, i32))), linear(a, c, dtype=i32),
       linear(cast(b, i32), cast(c, i32)))"},
    // K is outermost in one operand, and odd in both.
    {"a: i8[131, 70], b: i8[90, 131]",
     "return linear(transpose(a), b, dtype=i32)"},
    {"x: i8[2, 32, 9, 9] strides [2592, 1, 288, 32], w: i8[24, 32, 3, 3]",
     "return conv(x, w, padding=1, dtype=i32) order [0, 2, 3, 1]"},
    {"a: i8[150, 272], b: i8[264, 272]",
     R"(x = cast(a % 4, f8e4m3fn)
y = cast(b % 4, f8e5m2)
return linear(x, cast(b % 3, f8e4m3fn), dtype=f32, reduced_precision=true),
       linear(cast(x, bf16), cast(y, bf16), dtype=f32, reduced_precision=true))"},
    {"a: i8[140, 72], b: i8[72, 100]",
     "return matmul(cast(a, f32), cast(b, f32), reduced_precision=true)"},
    // Rows of results at each alignment.
    {"a: bf16[150, 64], b: bf16[133, 64], c: bf16[70, 64], d: bf16[76, 64], e: "
     "bf16[133]",
     "return linear(a, b, e), linear(a, c), linear(a, d)"},
    // A temporary with odd rows, which both later products read.
    {"a: f16[70, 64], b: f16[131, 64]",
     R"(s = sign(cast(linear(floor(a), floor(b)), f32))
y = cast(s - max(s, axis=1, keepdim=true), f16)
return matmul(y, b), matmul(transpose(y), a))"},
};

const Case kReduced[] = {
    {"a: f32[m, 200], w: f32[264, 200], c: f32[264]",
     "return relu(linear(a, w, c, reduced_precision=true))",
     "",
     {{{"m", 300}}, {{"m", 2}}}},
    {"x: f32[3, 16, 12, 12], w: f32[72, 16, 3, 3]",
     "return conv(x, w, padding=1, reduced_precision=true) order [0, 2, 3, 1]"},
    {"x: f32[3, 32, 10, 10], w: f32[70, 32, 3, 3]",
     "return relu(conv(x, w, padding=1, reduced_precision=true))"},
    {"a: f8e4m3fn[150, 528], w: f8e4m3fn[200, 528]",
     "return linear(a, w, dtype=f32, reduced_precision=true)"},
    // Scales for blocks. K is outermost in one operand, and all blocks end
    // early.
    {"a: f8e4m3fn[150, 400], w: f8e4m3fn[300, 400], v: f8e5m2[400, 300], s: "
     "f32[150, 4], t: f32[3, 4]",
     R"(blocks = iota([400]) // 128
x = cast(a, f32) * index_select(s, blocks, 1)
scales = index_select(index_select(t, iota([300]) // 128, 0), blocks, 1)
return linear(x, cast(w, f32) * scales, reduced_precision=true),
       matmul(x, cast(v, f32) * transpose(scales), reduced_precision=true))"},
    {"a: f8e5m2[150, 144], w: f8e4m3fn[16, 144], v: f8e5m2[256, 144]",
     R"(return linear(cast(a, bf16), cast(w, bf16), reduced_precision=true),
       linear(a, v, dtype=f32, reduced_precision=true))"},
};

// Truncation would make every one of these sums too small.
const Case kRounding[] = {
    {"x: f32[130, 256], w: f32[72, 256]",
     R"(a = 1 + 0.9 / 1024 + 0 * x
b = 1 + 0.9 / 1024 + 0 * w
return abs(linear(a, b, reduced_precision=true) / 256 - 1.00176) < 0.0004, a, b)"},
};

constexpr ForcedGemm kForms[] = {ForcedGemm::kTemplate, ForcedGemm::kPipelined};

using PrecisionsTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(PrecisionsTest);

TEST_P(PrecisionsTest, InEachForm) {
  for (const ForcedGemm form : kForms) {
    CheckCases(kExact, Options({.gemm = form}));
    CheckRoughly(kReduced, Compiled(Options({.gemm = form})));
    CheckCases(kRounding, Options({.gemm = form}));
    if (GetParam() != "cuda") break;
  }
}

TEST(EmulatedPrecisionsTest, InEachForm) {
  for (const ForcedGemm form : kForms) {
    EmulateCases(kExact, {.gemm = form});
    CheckRoughly(kReduced, OnSmallGpu(form));
  }
}

}  // namespace
}  // namespace ferrite
