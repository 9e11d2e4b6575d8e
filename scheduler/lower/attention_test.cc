#include <algorithm>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Plan PlanWith(std::string_view body, const Target& target) {
  return PlanOf(absl::StrCat("graph f(q: f32[512, 32], k: f32[512, 32], "
                             "h: bf16[2, 4, 512, 64], wide: f32[512, 300]) {",
                             body, "}"),
                target);
}

TEST(AttentionTest, TheseStoreNoScores) {
  for (const std::string_view body : {
           "return attention(q, k, k)",
           "return matmul(softmax(linear(q, k) / 3), k)",
           "return linear(transpose(k), softmax(linear(q, k)))",
           R"(s = linear(q, k)
              e = exp(s - max(s, axis=1, keepdim=true))
              return matmul(e / sum(e, axis=1, keepdim=true), k))",
           R"(p = softmax(linear(q, k))
              return matmul(where(isnan(p), 0, p), k))",
           R"(p = softmax(matmul(h, transpose(h)))
              p3 = reshape(where(isnan(p), 0, p), [8, 512, 512])
              return matmul(p3, reshape(h, [8, 512, 64])))",
           R"(s = linear(q, k)
              a, b, c = attend(s, k)
              d, e, f = attend(s, q)
              return a + d)",
       }) {
    for (const Target& target : {kTestCpu, kTestGpu}) {
      const Plan plan = PlanWith(body, target);
      EXPECT_THAT(plan.unfused_attention, IsEmpty()) << body;
      EXPECT_LT(plan.workspace_bytes.constant_term(), 512 * 512 * 4)
          << body << Summarize(plan);
      EXPECT_GT(std::ranges::count_if(plan.kernels, As<AttentionKernel>), 0);
    }
  }
}

TEST(AttentionTest, WhatStoresItsScoresSaysWhy) {
  struct Case {
    std::string_view body;
    std::string_view reason;
  };
  for (const auto& [body, reason] : {
           Case{"y = matmul(softmax(linear(q, k)) * 2, k) return y",
                "attention \"y\" stores its scores: its weights pass through "
                "mul"},
           Case{"p = softmax(linear(q, k)) return matmul(p, k), p",
                "also an output"},
           Case{"p = softmax(linear(q, k)) return matmul(p, k), sum(p, axis=0)",
                "also used by sum"},
           Case{"return matmul(softmax(linear(q, k), axis=0), k)",
                "different axes"},
           Case{"return matmul(cast(cast(softmax(linear(q, k)), f16), f32), k)",
                "cast to f16"},
           Case{"p = softmax(linear(q, k)) return matmul(where(isnan(p), 1, "
                "p), k)",
                "pass through where"},
           Case{"return attention(wide, wide, k)", "heads have 300 and 32"},
           Case{"return attention(slice(q, axis=0, stop=1), k, k)",
                "so few queries"},
           Case{"s = linear(q, k) return matmul(softmax(s + transpose(s)), k)",
                "two positions"},
           Case{"s = linear(q, k) return matmul(softmax(s), slice(s, axis=1, "
                "stop=8))",
                "come from its scores"},
           Case{"a, b, c = attend(transpose(wide), k) return a", "no dot"},
       }) {
    for (const Target& target : {kTestCpu, kTestGpu}) {
      const Plan plan = PlanWith(body, target);
      EXPECT_THAT(plan.unfused_attention, ElementsAre(HasSubstr(reason)))
          << body;
      EXPECT_THAT(Summarize(plan), HasSubstr(reason));
    }
  }
}

TEST(AttentionTest, ARoutersSoftmaxIsNoAttention) {
  EXPECT_THAT(
      PlanWith("g = slice(softmax(linear(q, k)), axis=1, stop=1) return "
               "linear(g * q, k)",
               kTestCpu)
          .unfused_attention,
      IsEmpty());
}

// As under activation checkpointing, where both directions share their dot.
TEST(AttentionTest, GradientsBesideTheirForwardPassStoreNoScoresOnAGpu) {
  const Plan plan = PlanOf(
      R"(graph f(q: bf16[32, 1024, 64], k: bf16[32, 1024, 64], v: bf16[32, 1024, 64]) {
    y, l = attention_with_logsumexp(q, k, v, causal=true)
    dq, dk, dv, ds = attention_backward(q, k, v, y, y, l, causal=true)
    return dq, dk, dv })",
      kTestGpu);
  EXPECT_LT(plan.workspace_bytes.constant_term(), 32 * 1024 * 1024)
      << Summarize(plan);
}

}  // namespace
}  // namespace ferrite
