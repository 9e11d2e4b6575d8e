#include <algorithm>
#include <string>
#include <string_view>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using testing::HasSubstr;

TEST(FusionTest, TheseAreOneKernelWithNoTemporary) {
  for (std::string_view text : {
           "graph f(x: f32[n, 768], b: f32[768]) { return gelu(x + b) }",
           "graph siblings(x: f32[n]) { return exp(x), x + 1 }",
           "graph f(x: f32[n, m], y: f32[n, m]) { return sum(x * y, axis=1) }",
           "graph f(x: f32[n, 512]) { return sqrt(sum(x * x, axis=-1)) }",
           "graph f(x: f32[n, 512]) { return sum(x, axis=1), max(x, axis=1) }",
           "graph f(x: bf16[n, m]) { return softmax(x) }",
           "graph f(x: f32[n, 64, 4096]) { return softmax(x, axis=1) }",
           R"(graph f(x: f32[n, 768], w: f32[768]) {
                return layer_norm(x, w, w) })",
           "graph scanned(x: f32[n, 5000]) { return cumsum(softmax(x)) * 2 }",
           R"(graph in_groups(x: bf16[n, 4096]) {
                y = reshape(rms_norm(x), [n, 32, 128])
                scale = max(abs(y), axis=2, keepdim=true) / 448
                return y / scale, scale })",
           "graph f(x: f32[n, 768]) { return softmax(layer_norm(x)) }",
           R"(graph stored_on_the_way(x: bf16[n, 4096], r: bf16[n, 4096]) {
                total = x + r
                return rms_norm(total), total })",
           R"(graph other_shape(x: f32[n, 320, 8, 8], w: f32[320]) {
                return silu(group_norm(x, w, w, groups=32)) })",
           R"(graph permuted(x: f32[n, 12, 512] strides [512, 512*n, 1]) {
                return softmax(x) order [1, 0, 2] })",
           R"(graph looked_up(t: f32[999, 768], ids: i64[n]) {
                return layer_norm(embedding(t, ids)) })",
           R"(graph picked(x: f32[n, 5000], y: i64[n]) {
                return cross_entropy(x, y, reduction=0) })",
       }) {
    for (const Target& target : {kTestCpu, kTestGpu}) {
      const Plan plan = PlanOf(text, target, {.size_hints = {{"n", 4096}}});
      EXPECT_EQ(CountSteps(plan, plan.size_hints), 1) << text << "\n"
                                                      << Summarize(plan);
      EXPECT_EQ(plan.workspace_bytes.Evaluate(plan.size_hints), 0) << text;
    }
  }
}

TEST(FusionTest, LargeRowsAndColumnsShareOneRead) {
  for (const Target& target : {kTestCpu, kTestGpu}) {
    const auto readers = [&](std::string_view shape, std::string_view body) {
      const Plan plan = PlanOf(
          absl::StrCat("graph f(x: f32", shape, ") { return ", body, " }"),
          target);
      return std::ranges::count_if(plan.steps, [](const Step& step) {
        return std::ranges::count(step.buffers, 0) > 0;
      });
    };
    EXPECT_EQ(readers("[32768, 768]", "layer_norm(x), sum(x * x, axis=0)"), 1);
    EXPECT_EQ(readers("[20000, 20000]", "max(x, axis=0), argmin(x, axis=1)"),
              1);
    EXPECT_EQ(readers("[64, 48]", "sum(x, axis=0), sum(x, axis=1)"), 2);
    EXPECT_EQ(readers("[32768, 768]", "sum(x * max(x, axis=0), axis=1)"), 2);
  }
}

TEST(FusionTest, RefusalsGiveTheirReason) {
  struct Case {
    std::string_view text;
    std::string_view reason;
  };
  for (const auto& [text, reason] : {
           Case{R"(graph f(x: f32[4096, 128]) {
                     return sum(x, axis=1), sum(slice(x, axis=1, stop=64), axis=1) })",
                "[4096] reducing [128] against [4096] reducing [64]"},
           Case{R"(graph f(x: f32[512, 512]) {
                     e = exp(x)
                     return e, e + transpose(e) })",
                "writes in other iterations"},
           Case{R"(graph f(x: f32[512, 256]) {
                     e = exp(x)
                     return e, e / sum(max(e, axis=0)) })",
                "another kernel must run between them"},
           Case{"graph f(x: f32[5000000, 8]) { return x / sum(x, axis=0) }",
                "the reduction is split"},
           Case{R"(graph f(x: f32[4096, 4096]) {
                     return sum(x, axis=1), x + 1 order [1, 0] })",
                "different loop orders"},
           Case{R"(graph f(x: f32[6, 4]) {
                     e = exp(x)
                     return e, -e order [1, 0], reshape(e, [4, 6]) order [1, 0] })",
                "common factors"},
       }) {
    for (const Target& target : {kTestCpu, kTestGpu}) {
      EXPECT_THAT(Summarize(PlanOf(text, target)), HasSubstr(reason)) << text;
    }
  }
}

TEST(FusionTest, UnrelatedWorkStaysApartButSharesItsKernel) {
  const Plan plan =
      PlanOf("graph f(a: f32[n], b: f32[m]) { return a + 1, b + 1 }", kTestCpu);
  EXPECT_EQ(plan.steps.size(), 2);
  EXPECT_EQ(plan.kernels.size(), 1);
  EXPECT_TRUE(plan.refusals.empty());
}

TEST(FusionTest, KernelsHaveALimitedSize) {
  std::string text = "graph f(x: f32[1000]) { return x + 0.5";
  for (int i = 1; i < 100; ++i) absl::StrAppend(&text, ", x + ", i);
  const Plan plan = PlanOf(text + "}", kTestGpu);
  EXPECT_THAT(Summarize(plan), HasSubstr("too large"));
  EXPECT_LE(plan.steps.size(), 5);
}

TEST(FusionTest, EpiloguesFuseAfterAPoolThatRoundsUp) {
  const Plan plan =
      PlanOf(R"(graph f(x: f32[n, h, w, 16], k: f32[64, 16, 1, 1], b: f32[64]) {
    p = max_pool(permute(x, [0, 3, 1, 2]), kernel=[3, 3], stride=2, ceil=true)
    return relu(conv(p, k, b)) order [0, 2, 3, 1] })",
             kTestCpu);
  EXPECT_EQ(CountSteps(plan, {{"n", 1}, {"h", 99}, {"w", 99}}), 2)
      << Summarize(plan);
}

TEST(FusionTest, KernelsHaveFewSweeps) {
  std::string chain = "x";
  for (int i = 0; i < 12; ++i) chain = absl::StrCat("softmax(", chain, ")");
  const Plan plan =
      PlanOf(absl::StrCat("graph f(x: f32[n, m]) { return ", chain, " }"),
             kTestCpu, {.size_variants = false});
  EXPECT_THAT(Summarize(plan), HasSubstr("go over each row"));
  for (const Kernel& kernel : plan.kernels)
    EXPECT_LE(SweepsOf(std::get<FusedKernel>(kernel)), 6);
}

// As in an optimiser's step: all the moments, then all the weights.
TEST(FusionTest, EachTensorOfALongListGetsOneKernel) {
  constexpr int kTensors = 200;
  std::string inputs;
  std::string moments;
  std::string outputs;
  for (int i = 0; i < kTensors; ++i) {
    absl::SubstituteAndAppend(&inputs, ", g$0: f32[4000000], w$0: f32[4000000]",
                              i);
    absl::SubstituteAndAppend(&moments, "m$0 = g$0 * g$0\n", i);
    absl::SubstituteAndAppend(&outputs, ", m$0, w$0 - rate * m$0", i);
  }
  const Plan plan =
      PlanOf(absl::StrCat("graph f(rate: f32[]", inputs, ") {", moments,
                          "return ", outputs.substr(1), "}"),
             kTestCpu);
  EXPECT_EQ(plan.steps.size(), kTensors);
  EXPECT_EQ(plan.kernels.size(), 1);
  EXPECT_THAT(Summarize(plan), HasSubstr("they share too little"));
}

TEST(FusionTest, CanBeTurnedOff) {
  const Plan plan = PlanOf("graph f(x: f32[64, 64]) { return softmax(x) }",
                           kTestCpu, {.fuse = false});
  EXPECT_THAT(Summarize(plan), HasSubstr("fusion is turned off"));
}

}  // namespace
}  // namespace ferrite
