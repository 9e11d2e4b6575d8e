// Matrix products, convolutions and attention, against the interpreter.

#include <span>

#include "ferrite/ir/graph.h"
#include "ferrite/ir/interpreter/agreement.h"
#include "ferrite/ir/interpreter/interpreter.h"
#include "ferrite/ir/interpreter/random_inputs.h"
#include "ferrite/ir/testing/random_program.h"
#include "ferrite/runtime/jit.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/tests/cases.h"
#include "ferrite/tests/harness.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

const Case kProducts[] = {
    // Tails on every side, and each operand in both layouts.
    {"a: f32[m, 70], b: f32[70, 101], c: f32[101]",
     "return relu(matmul(a, b) + c)",
     "matrix product",
     {{{"m", 131}}, {{"m", 1}}, {{"m", 2}}, {{"m", 0}}}},
    {"a: bf16[3, 72, 136], b: bf16[3, 200, 72]",
     "return matmul(transpose(a), transpose(b)) order [0, 2, 1]"},
    {"x: f16[130, k], w: f16[90, k], b: f16[90]",
     "return linear(x, w, b)",
     "",
     {{{"k", 424}}, {{"k", 0}}, {{"k", 7}}}},
    {"a: f64[9, 20], b: f64[20, 33]", "return matmul(a, b)"},
    // Prologues that do not keep a zero so, and a lookup.
    {"a: f32[40, 33], q: i8[33, 50], s: f32[50]",
     "return matmul(a + 1, cast(q, f32) * s)", "workspace: 0"},
    {"t: bf16[9, 64], i: i64[n], w: bf16[24, 64]",
     "return linear(embedding(t, i), w)",
     "workspace: 0",
     {{{"n", 70}}}},
    {"a: u8[20, 130], b: i8[130, 17], c: i64[4, 5]",
     "return matmul(a * 3, b, dtype=i32), matmul(c, transpose(c))"},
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

const Case kConvolutions[] = {
    {"x: f32[2, 3, 13, 11], w: f32[20, 3, 3, 3], b: f32[20], v: f32[8, 10, 2, "
     "2]",
     "return conv(relu(conv(x, w, b, stride=2, padding=1)), v, groups=2, "
     "dilation=2, padding=2)",
     "matrix product"},
    {"x: bf16[n, 16, 9, 9] strides [1296, 1, 144, 16], w: bf16[24, 16, 3, 3]",
     "return max_pool(conv(x, w, padding=1), kernel=[3, 3], stride=2, "
     "padding=1)",
     "",
     {{{"n", 8}}}},
    {"x: f32[1, 4, n], w: f32[4, 5, 4]",
     "return conv_transpose(x, w, stride=3, padding=1)",
     "",
     {{{"n", 19}}, {{"n", 1}}}},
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
     "workspace: 0"},
    // Written out, with scores changed by a tensor and by position.
    {"q: f32[3, 40, 32], kt: f32[3, 32, 72], v: f32[3, 72, 32], slope: "
     "f32[3, 1, 1]",
     R"(s = tanh(cast(matmul(q, kt), f32) / 30) * 3 + slope * iota([72])
return matmul(cast(softmax(s), f32), v) + 1)",
     "workspace: 0"},
    {"q: f64[9, 8], k: f64[11, 8], bias: f64[9, 11]",
     "return attention(q, k, k, bias)", "attention, over"},
    // The scores ignore the product.
    {"q: f32[20, 8], b: f32[20, 20]",
     "i = iota([20, 20]) return matmul(softmax(where(i < i, linear(q, q), b)), "
     "q)"},
    // The weights are wanted too, so they are stored.
    {"q: f32[20, 8], k: f32[30, 8]",
     "p = softmax(linear(q, k)) return matmul(p, k), p", "matrix product"},
};

// Their weights are rounded at another point than the interpreter's, if at all.
const Case kNarrowAttention[] = {
    {"q: bf16[1, 4, 70, 64], k: bf16[1, 2, 130, 64], v: bf16[1, 2, 130, 64], "
     "seen: bool[70, 1], m: bool[130]",
     "return attention(q, k, v, and(seen, m)) order [0, 2, 1, 3]",
     "workspace: 0"},
    {"q: f16[3, 40, 128], kt: f16[3, 128, 72], v: f16[3, 72, 128], slope: "
     "f32[3, 1, 1]",
     R"(s = tanh(cast(matmul(q, kt), f32) / 30) * 3 + slope * iota([72])
return matmul(cast(softmax(s), f16), v) + 1)",
     "workspace: 0"},
    {"q: bf16[2, 400, 80], k: bf16[2, 400, 80]",
     "return attention(q, k, k, causal=true)"},
};

constexpr ForcedProduct kTemplate = ForcedProduct::kTemplate;

using ProductsTest = BackendTest;
FERRITE_ON_EVERY_BACKEND(ProductsTest);

TEST_P(ProductsTest, AsTemplates) {
  CheckCases(kProducts, Options({.product = kTemplate}));
}
TEST_P(ProductsTest, Convolutions) {
  CheckCases(kConvolutions, Options({.product = kTemplate}));
}
TEST_P(ProductsTest, Attention) {
  CheckCases(kAttention, Options({.product = kTemplate}));
}

TEST_P(ProductsTest, NarrowAttention) {
  for (const Case& test : kNarrowAttention) {
    const Graph graph = GraphOf(test);
    const Arguments call = {RandomInputs(graph, {}).value()};
    const Program program = Compile(graph, Options()).value();
    EXPECT_EQ(program.plan().steps.size(), 1);
    const Agreement agreement =
        CheckAgreement(RunCarefully(program, call).value()[0],
                       Interpret(graph, call.inputs).value()[0]);
    EXPECT_TRUE(agreement.agrees) << test.body << ": " << agreement.description;
  }
}

TEST_P(ProductsTest, AsReductions) {
  CheckCases(std::span(kProducts).subspan(1, 3),
             Options({.product = ForcedProduct::kReduction}));
}

TEST(EmulatedProductsTest, AsTemplates) {
  EmulateCases(kProducts, {.product = kTemplate});
}
TEST(EmulatedProductsTest, Convolutions) {
  EmulateCases(kConvolutions, {.product = kTemplate});
}
TEST(EmulatedProductsTest, Attention) {
  EmulateCases(kAttention, {.product = kTemplate});
}

}  // namespace
}  // namespace ferrite
