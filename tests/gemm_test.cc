// Matrix products and attention, against the interpreter.

#include <span>
#include <vector>

#include "ferrite/ir/graph.h"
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

const Case kGemms[] = {
    // Tails on every side, and each operand in both layouts.
    {"a: f32[m, 70], b: f32[70, 101], c: f32[101]",
     "return relu(matmul(a, b) + c)",
     "GEMM",
     {{{"m", 131}}, {{"m", 1}}, {{"m", 2}}, {{"m", 0}}}},
    {"a: bf16[3, 72, 136], b: bf16[3, 200, 72]",
     "return matmul(transpose(a), transpose(b)) order [0, 2, 1]"},
    {"x: f16[130, k], w: f16[90, k], b: f16[90]",
     "return linear(x, w, b)",
     "",
     {{{"k", 424}}, {{"k", 0}}, {{"k", 7}}}},
    // A few rows against a large matrix, which a GPU gives narrow tiles.
    {"x: bf16[5, 1000], w: bf16[200, 1000], y: f16[16, 72], z: f16[72, 130]",
     "return linear(x, w), matmul(y, z)"},
    {"a: f64[9, 20], b: f64[20, 33]", "return matmul(a, b)"},
    // Any pointwise work is an epilogue.
    {"a: f32[40, 24], w: f32[50, 24], b: f32[50], r: f32[40, 50]",
     R"(y = linear(a, w) + 0.5 * b
return gelu(y), silu(y), hardsigmoid(y), hardswish(y), leaky_relu(y) * r,
       clamp(tanh(y), -0.5, 0.25) - sigmoid(y))",
     "workspace: 0"},
    // Prologues that do not keep a zero so, and a lookup.
    {"a: f32[40, 33], q: i8[33, 50], s: f32[50]",
     "return matmul(a + 1, cast(q, f32) * s)", "workspace: 0"},
    {"t: bf16[9, 64], i: i64[n], w: bf16[24, 64]",
     "return linear(embedding(t, i), w)",
     "workspace: 0",
     {{{"n", 70}}}},
    {"a: u8[20, 130], b: i8[130, 17], c: i64[4, 5]",
     "return matmul(a * 3, b, dtype=i32), matmul(c, transpose(c))"},
    {"a: u8[k, 50], z: u8[], b: i8[33, k]",
     "return linear(transpose(cast(a, i32) - cast(z, i32)), cast(b, i32)), "
     "linear(b, b, dtype=i32)",
     "",
     {{{"k", 401}}, {{"k", 6}}}},
    {"a: f8e4m3fn[20, 40], b: f8e4m3fn[40, 30]",
     "return matmul(a, b, dtype=f32)"},
    // Constants are packed, on either side.
    {"x: f32[n, 3]",
     R"(w = f32[2, 3] {1, 2, 3, 4, 5, 6}
return linear(x, w), matmul(w, transpose(x)))",
     "",
     {{{"n", 50}}, {{"n", 1}}}},
    // The result is read elsewhere than it is written, and has its heads moved.
    {"a: f32[36, 8]", "c = linear(a, a) return c + transpose(c)"},
    {"x: f32[2, n, 16], w: f32[30, 16]",
     "return permute(reshape(linear(x, w), [2, n, 3, 10]), [0, 2, 1, 3])",
     "",
     {{{"n", 21}}}},
};

const Case kAttention[] = {
    {"q: f32[2, n, 24], k: f32[2, m, 24], v: f32[2, m, 20]",
     "y, l = attention_with_logsumexp(q, k, v, causal=true) return y, l",
     "attention, over",
     {{{"n", 300}, {"m", 290}}, {{"n", 5}, {"m", 70}}, {{"n", 3}, {"m", 0}}}},
    // Shared heads, and queries that see nothing.
    {"q: f32[1, 4, 70, 64], k: f32[1, 2, 130, 64], v: f32[1, 2, 130, 64], "
     "seen: bool[70, 1], m: bool[130]",
     "return attention(q, k, v, and(seen, m)) order [0, 2, 1, 3]",
     "attention, over"},
    // Masks that hide whole blocks, anywhere, and one that hides a window.
    {"q: f32[2, 2, n, 16], k: f32[2, 1, 600, 16], blocks: i8[8, 19]",
     R"(kinds = index_select(index_select(blocks, iota([n]) // 32, 0), iota([600]) // 32, 1)
return attention(q, k, k, and(kinds > 40, unsqueeze(iota([n]), 1) != iota([600]))))",
     "attention, over",
     {{{"n", 128}}, {{"n", 250}}, {{"n", 1}}}},
    {"q: f32[300, 16], k: f32[530, 16], far: i64[]",
     R"(distance = unsqueeze(iota([300]), 1) - iota([530])
return attention(q, k, k, or(abs(distance) < 21, distance == far % 200 - 400)))",
     "attention, over"},
    // Written out, with scores changed by a tensor and by position.
    {"q: f32[3, 40, 32], kt: f32[3, 32, 72], v: f32[3, 72, 32], slope: "
     "f32[3, 1, 1]",
     R"(s = tanh(cast(matmul(q, kt), f32) / 30) * 3 + slope * iota([72])
return matmul(cast(softmax(s), f32), v) + 1)",
     "workspace: 256"},
    {"q: f64[9, 8], k: f64[11, 8], bias: f64[9, 11]",
     "return attention(q, k, k, bias)", "attention, over"},
    // A check on the scores, where each query has keys of its own.
    {"q: f32[4, 1, 16], k: f32[4, 16, 40], v: f32[40, 16]", R"(s = matmul(q, k)
return matmul(softmax(s + cast(9 // cast(abs(s) * 0 + 3, i64), f32)), v))"},
    // The statistics are wanted even if the second product is empty.
    {"q: f32[20, 8], k: f32[30, 8], unused: f32[n]",
     R"(s = linear(q, k)
most, total = reduce_softmax(s, axes=[1])
p = broadcast(exp(s - most) * (1 / total), [n, 20, 30])
return matmul(reshape(p, [20 * n, 30]), k), most, total)",
     "",
     {{{"n", 0}}, {{"n", 2}}}},
    // The scores ignore the product.
    {"q: f32[20, 8], b: f32[20, 20]",
     "i = iota([20, 20]) return matmul(softmax(where(i < i, linear(q, q), b)), "
     "q)"},
    // The scores are wanted too, so they are computed twice.
    {"q: f32[20, 8], k: f32[30, 8]",
     "s = linear(q, k) / 2 return matmul(softmax(s), k), s", "attention, over"},
    // Spelled by hand, with the weights on the right and their axes swapped.
    {"q: f32[2, 20, 8], k: f32[2, 30, 8]", R"(s = matmul(k, transpose(q))
e = exp(s - max(s, axis=1, keepdim=true))
return matmul(transpose(k), e / sum(e, axis=1, keepdim=true)))",
     "attention, over"},
    // As PyTorch's exporters write it. Queries 0 to 2 score -inf, inf and NaN,
    // and one column of the values is not finite.
    {"q: f32[20, 8], k: f32[m, 8]",
     R"(
odd = pad(f32[3, 1] {-inf, inf, nan}, 0, before=[0, 0], after=[17, 0])
p = softmax(linear(q, k) + odd)
return matmul(where(isnan(p), 0, p), k + where(iota([8]) == 2, nan, 0.0)))",
     "attention, over",
     {{{"m", 150}}, {{"m", 0}}}},
    // The weights are wanted too, so they are stored.
    {"q: f32[20, 8], k: f32[30, 8]",
     "p = softmax(linear(q, k)) return matmul(p, k), p", "GEMM"},
};

// Their weights are rounded at another point than the interpreter's, if at all.
const Case kNarrowAttention[] = {
    {"q: bf16[1, 4, 70, 64], k: bf16[1, 2, 130, 64], v: bf16[1, 2, 130, 64], "
     "seen: bool[70, 1], m: bool[130]",
     "return attention(q, k, v, and(seen, m)) order [0, 2, 1, 3]",
     "attention, over"},
    {"q: f16[3, 40, 128], kt: f16[3, 128, 72], v: f16[3, 72, 128], slope: "
     "f32[3, 1, 1]",
     R"(s = tanh(cast(matmul(q, kt), f32) / 30) * 3 + slope * iota([72])
return matmul(cast(softmax(s), f16), v) + 1)",
     "workspace: 256"},
    {"q: bf16[2, 400, 80], k: bf16[2, 400, 80]",
     "return attention(q, k, k, causal=true)"},
    // More tiles than a GPU has blocks; and a causal mask that is only part of
    // one.
    {"q: bf16[140, 9, 8], k: bf16[140, 70, 8]",
     "return attention(q * 4, k, k)"},
    {"q: bf16[2, 300, 64], k: bf16[2, 300, 64], seen: bool[300]",
     R"(i = iota([300])
m = and(unsqueeze(i, 0) <= unsqueeze(i + 2, 1), seen)
return attention(q, k, k, where(m, cast(0, bf16), -inf)))"},
};

const Case kPipelinedGemms[] = {
    {"a: bf16[m, 200], w: bf16[264, 200], c: bf16[264]",
     "return relu(linear(a, w, c))",
     "pipelined",
     {{{"m", 700}}, {{"m", 1}}, {{"m", 0}}}},
    {"a: f16[2, k, 136], b: f16[2, k, 64]",
     "return matmul(transpose(a), b)",
     "pipelined",
     {{{"k", 600}}, {{"k", 0}}}},
    // Only the sizes' ranges show that this pitch is not negative.
    {"x: f16[3, 70, n, 64]",
     "a = flatten(slice(x, axis=2, start=1) + 1, 2, 3) return matmul(a, "
     "transpose(a)), a",
     "pipelined",
     {{{"n", 3}}}},
    {"a: bf16[140, 24, 16], b: bf16[140, 16, 21]", "return matmul(a * 2, b)",
     "pipelined"},
    {"x: bf16[3, 16, 12, 12] strides [2304, 1, 192, 16], w: bf16[24, 16, 3, 3]",
     "return conv(x, w, padding=1) order [0, 2, 3, 1]", "pipelined"},
};

// Attention's gradients, which share their scores; and a narrow perceptron.
const Case kBackToBackGemms[] = {
    {"q: bf16[2, 200, 64], k: bf16[2, 200, 64], g: bf16[2, 200, 64], shift: "
     "f32[2, 200, 1]",
     R"(i = iota([200])
p = cast(where(unsqueeze(i, 0) <= unsqueeze(i, 1), sigmoid(matmul(q, transpose(k), dtype=f32)), 0), bf16)
d = cast(p * (matmul(g, transpose(k), dtype=f32) - shift) / 8, bf16)
return matmul(d, k), matmul(transpose(d), q), matmul(transpose(p), g))",
     "workspace: 0"},
    {"q: bf16[1, 4, 150, 64], k: bf16[1, 2, 170, 64], g: bf16[1, 4, 150, 64]",
     R"(y, l = attention_with_logsumexp(q, k, k, causal=true)
dq, dk, dv, ds = attention_backward(q, k, k, g, y, l, causal=true)
return dq, dk, dv)"},
    {"x: f16[70, 100], v: f16[75, 100], w: f16[120, 75]",
     "return linear(1 / (1 + abs(linear(x, v))), w)", "back-to-back"},
};

const Case kLongKs[] = {
    {"a: bf16[20, 256], w: bf16[24, 256], c: f32[24]",
     "return linear(a, w) + c", "step 1"},
    {"t: f32[9, 30], i: i64[2, 40], w: f32[2, 40, 20]",
     "return matmul(transpose(embedding(t, i)), w)", "step 1"},
};

const Case kLongContexts[] = {
    {"q: f32[2, 4, n, 24], k: f32[2, 2, m, 24], v: f32[2, 2, m, 20]",
     "y, l = attention_with_logsumexp(q, k, v, causal=true) return y + 1, l",
     "step 1",
     {{{"n", 150}, {"m", 200}}, {{"n", 1}, {"m", 70}}, {{"n", 3}, {"m", 0}}}},
    {"q: f32[4, 16], k: f32[384, 16]", R"(
p = softmax(linear(q, k) + f32[4, 1] {-inf, inf, nan, 0})
return matmul(where(isnan(p), 0, p), k))",
     "step 2"},
    {"q: f32[3, 16], t: f32[9, 16], i: i64[384], m: bool[3, 384]",
     "k = embedding(t, i) return attention(q, k, 1 / k, m)", "step 1"},
};

constexpr ForcedGemm kTemplate = ForcedGemm::kTemplate;

using GemmTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(GemmTest);

TEST_P(GemmTest, AsTemplates) {
  CheckCases(kGemms, Options({.gemm = kTemplate}));
}
TEST_P(GemmTest, Attention) {
  CheckCases(kAttention, Options({.gemm = kTemplate}));
}

TEST_P(GemmTest, AttentionInParts) {
  CheckCases(kLongContexts, Options({.gemm = ForcedGemm::kSplit}));
}

TEST_P(GemmTest, NarrowAttention) {
  for (const ForcedGemm form : {kTemplate, ForcedGemm::kPipelined}) {
    CheckRoughly(kNarrowAttention, [&](const Graph& graph,
                                       const Arguments& call, const Case&) {
      const Program program = Compile(graph, Options({.gemm = form})).value();
      // Another step may search the mask for its last key.
      EXPECT_LE(program.plan().steps.size(), 2);
      EXPECT_THAT(Summarize(program.plan()),
                  testing::HasSubstr("attention, over"));
      return RunCarefully(program, call).value();
    });
    if (GetParam() != "cuda") break;
  }
}

TEST_P(GemmTest, BackToBackOnACpu) {
  if (GetParam() == "cuda") GTEST_SKIP() << "a GPU's take floats of 16 bits";
  const Case kCases[] = {
      {"q: f32[1, 4, 150, 24], k: f32[1, 2, 301, 24], g: f32[1, 4, 150, 24]",
       R"(y, l = attention_with_logsumexp(q, k, k, causal=true)
dq, dk, dv, ds = attention_backward(q, k, k, g, y, l, causal=true)
return dq, dk, dv)",
       "back-to-back"},
      {"x: f32[100, 70], v: f32[75, 100], w: f32[120, 75]",
       "return linear(1 / (1 + abs(linear(transpose(x), v))), w) + 1",
       "back-to-back"},
  };
  CheckRoughly(kCases, Compiled(Options({.gemm = ForcedGemm::kPipelined})));
}

TEST_P(GemmTest, InAGpusOtherForms) {
  if (GetParam() != "cuda") GTEST_SKIP() << "a CPU has one form";
  CheckCases(kPipelinedGemms, Options({.gemm = ForcedGemm::kPipelined}));
  CheckCases(kLongKs, Options({.gemm = ForcedGemm::kSplit}));
  CheckRoughly(kBackToBackGemms,
               Compiled(Options({.gemm = ForcedGemm::kPipelined})));
}

TEST_P(GemmTest, ByTheVendor) {
  if (GetParam() != "cuda") GTEST_SKIP() << "only a GPU has a library";
  const Case kCases[] = {
      {"a: f32[m, 70], b: f32[70, 101], c: f32[101]",
       "return relu(matmul(a + 1, b) + c)",
       "cuBLASLt",
       {{{"m", 131}}, {{"m", 1}}, {{"m", 0}}}},
      {"a: bf16[3, 72, 136], b: bf16[3, 200, 72]",
       "return matmul(transpose(a), transpose(b)) order [0, 2, 1]", "cuBLASLt"},
      {"a: f16[33, 47], b: f16[2, 47, 9]", "return matmul(a, b, dtype=f32)",
       "cuBLASLt"},
      {"a: f64[9, 20]", "return linear(a, a)", "cuBLASLt"},
  };
  CheckCases(kCases, Options({.gemm = ForcedGemm::kLibrary}));
}

TEST_P(GemmTest, AsReductions) {
  CheckCases(std::span(kGemms).subspan(1, 3),
             Options({.gemm = ForcedGemm::kReduction}));
}

TEST(EmulatedGemmTest, AsTemplates) {
  EmulateCases(kGemms, {.gemm = kTemplate});
}
TEST(EmulatedGemmTest, Pipelined) {
  EmulateCases(kPipelinedGemms, {.gemm = ForcedGemm::kPipelined});
}
TEST(EmulatedGemmTest, Split) {
  EmulateCases(kLongKs, {.gemm = ForcedGemm::kSplit});
  EmulateCases(kLongContexts, {.gemm = ForcedGemm::kSplit});
}

TEST(EmulatedGemmTest, LongPipelines) {
  const Case kCases[] = {
      {"a: bf16[1100, 136], w: bf16[192, 136]", "return linear(a, w)"},
      {"a: bf16[1100, 136], w: bf16[136, 189]", "return matmul(a, w)"},
      {"a: bf16[500, 584], w: bf16[584, 256]", "return gelu(matmul(a, w))"}};
  CheckRoughly(kCases, OnSmallGpu(ForcedGemm::kPipelined));
  CheckRoughly(kNarrowAttention, OnSmallGpu(ForcedGemm::kPipelined));
}
TEST(EmulatedGemmTest, BackToBackGemms) {
  CheckRoughly(kBackToBackGemms, OnSmallGpu(ForcedGemm::kPipelined));
}
TEST(EmulatedGemmTest, Attention) {
  EmulateCases(kAttention, {.gemm = kTemplate});
}

}  // namespace
}  // namespace ferrite
