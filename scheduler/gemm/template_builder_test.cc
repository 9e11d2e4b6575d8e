#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/builder.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/graph.h"
#include "ferrite/ir/shape.h"
#include "ferrite/ir/tensor.h"
#include "ferrite/scheduler/plan/callback.h"
#include "ferrite/scheduler/plan/gemm_kernel.h"
#include "ferrite/scheduler/plan/kernel.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/schedule.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

// Expects the same on both targets.
void ExpectPlan(std::string_view text,
                const testing::Matcher<std::string>& matcher, int steps) {
  for (const Target& target : {kTestCpu, kTestGpu}) {
    const Plan plan = PlanOf(text, target);
    EXPECT_THAT(Summarize(plan), matcher);
    EXPECT_THAT(plan.steps, SizeIs(steps)) << Summarize(plan);
  }
}

TEST(TemplateBuilderTest, PointwiseWorkFusesOnBothSides) {
  ExpectPlan(
      R"(graph f(a: bf16[200, 512], q: i8[512, 512], s: bf16[512], b: bf16[512]) {
    return relu(matmul(a, cast(q, bf16) * s) + b) + a })",
      HasSubstr("GEMM"), 1);
}

TEST(TemplateBuilderTest, AResultThatIsReadElsewhereIsStored) {
  ExpectPlan(
      "graph f(a: f32[2048, 64]) { c = linear(a, a) return c + transpose(c) }",
      HasSubstr("writes in other iterations"), 2);
}

TEST(TemplateBuilderTest, AGemmStoresItsRoundedResultForAReduction) {
  ExpectPlan("graph f(a: bf16[256, 256]) { return softmax(linear(a, a)) }",
             HasSubstr("writes temporary bf16"), 2);
}

TEST(TemplateBuilderTest, AGpuChoosesAFormForEachGemm) {
  Target gpu = Target::Hopper();
  gpu.has_blas = true;
  const auto plan = [&](std::string_view a, std::string_view w,
                        std::string_view result = "linear(a, w)") {
    return Summarize(PlanOf(
        absl::StrCat("graph f(a: ", a, ", w: ", w, ") { return ", result, " }"),
        gpu));
  };
  EXPECT_THAT(plan("bf16[8192, 512]", "bf16[2048, 512]"),
              HasSubstr("pipelined"));
  EXPECT_THAT(plan("bf16[24, 384]", "bf16[384, 384]"),
              HasSubstr(": thin GEMM, over [1,"));
  EXPECT_THAT(plan("bf16[40, 384]", "bf16[384, 384]"),
              HasSubstr(": GEMM, over [1,"));
  EXPECT_THAT(plan("bf16[128, 65536]", "bf16[128, 65536]"),
              HasSubstr("step 1"));
  EXPECT_THAT(plan("f32[4096, 4096]", "f32[4096, 4096]"),
              HasSubstr("cuBLASLt"));
  // Fusing saves more than the library would.
  EXPECT_THAT(plan("f32[4096, 64]", "f32[4096, 64]", "relu(linear(a, w))"),
              Not(HasSubstr("cuBLASLt")));
}

TEST(TemplateBuilderTest, AResidualSumIsMadeWithItsGemm) {
  ExpectPlan(R"(graph f(x: bf16[4096, 512], w: bf16[512, 512]) {
    y = x + linear(x, w)
    return layer_norm(y) + y })",
             HasSubstr("reads temporary bf16[4096, 512]; writes output0"), 2);
}

TEST(TemplateBuilderTest, OneRowIsAnOrdinaryReduction) {
  ExpectPlan(R"(graph f(x: f32[1, 512], g: f32[4096, 512], u: f32[4096, 512]) {
    return silu(linear(x, g)) * linear(x, u) })",
             Not(HasSubstr("GEMM")), 1);
}

TEST(TemplateBuilderTest, SymbolicRowsChooseTheirPathInEachCall) {
  ExpectPlan(
      "graph f(x: f32[n, 512], w: f32[4096, 512]) { return linear(x, w) }",
      testing::ContainsRegex("if n <= 1.*row-wise.*if n >= 2.*GEMM"), 2);
}

TEST(TemplateBuilderTest,
     AConvolutionLeavesItsChannelsInnermostAndNoPatchesInMemory) {
  const Plan plan = PlanOf(
      R"(graph f(x: f32[1, 32, 12, 12], w: f32[32, 32, 3, 3], m: f32[32]) {
    return conv(relu(batch_norm(conv(x, w, padding=1), m, m)), w, padding=1) })",
      kTestCpu);
  const auto is_image = [](const Buffer& buffer) {
    return buffer.kind == Buffer::Kind::kTemporary &&
           buffer.type.shape == Shape{1, 32, 12, 12};
  };
  const auto image = std::ranges::find_if(plan.buffers, is_image);
  ASSERT_NE(image, plan.buffers.end());
  EXPECT_EQ(image->strides[1], 1);
  EXPECT_LT(plan.workspace_bytes.constant_term(), 9 * 32 * 12 * 12 * 4);
}

TEST(TemplateBuilderTest, ConstantWeightsAreKeptOnlyInPanels) {
  Builder builder("f");
  const Value x = builder.Input("x", {DType::kF32, {builder.Size("n"), 64}});
  builder.Output("y",
                 builder.Call("linear", {x, builder.Constant(*Tensor::Zeros(
                                                DType::kF32, {40, 64}))}));
  const Plan plan = Schedule(*std::move(builder).Build(), kTestCpu).value();
  ASSERT_THAT(plan.buffers, SizeIs(3));
  EXPECT_EQ(plan.buffers[2].type.shape, (Shape{1, 3, 64, kPanelWidth}));
  ASSERT_THAT(plan.kernels, SizeIs(1));
  EXPECT_TRUE(std::get<GemmKernel>(plan.kernels[0])[Role::kA].direct);
  EXPECT_TRUE(std::get<GemmKernel>(plan.kernels[0])[Role::kB].direct);
}

TEST(TemplateBuilderTest, CausalAttentionSkipsTheKeysThatItCannotSee) {
  const Plan plan = PlanOf(
      "graph f(q: bf16[8, 512, 64]) { return attention(q, q, q, causal=true) }",
      kTestGpu);
  ASSERT_THAT(plan.kernels, SizeIs(1));
  EXPECT_EQ(std::get<AttentionKernel>(plan.kernels[0]).key_limit,
            Expr::Variable(kMLoop) + 1);
  EXPECT_EQ(plan.workspace_bytes, 0);
}

TEST(TemplateBuilderTest, AConcatenationThatManyTilesReadIsStoredFirst) {
  const Plan plan = PlanOf(
      R"(graph f(a: bf16[4096, 512], b: bf16[4096, 512], w: bf16[2048, 1024]) {
    return linear(concat(a, b, axis=1), w) })",
      Target::Hopper());
  const auto& gemm =
      std::get<GemmKernel>(plan.kernels.at(plan.steps.back().kernel));
  EXPECT_TRUE(gemm[Role::kA].direct);
  EXPECT_TRUE(gemm[Role::kB].direct);
}

TEST(TemplateBuilderTest, AFewRowsGetNarrowTilesOnAGpu) {
  const Plan plan = PlanOf(
      "graph f(x: bf16[8, 4096], w: bf16[4096, 16384]) { return matmul(x, w) }",
      Target::Hopper());
  ASSERT_THAT(plan.kernels, SizeIs(1));
  EXPECT_EQ(std::get<GemmKernel>(plan.kernels[0]).tile().n, 16);
}

TEST(TemplateBuilderTest, AShallowGemmLeavesRoomForMoreBlocks) {
  const auto resident = [](std::string_view graph) {
    return KernelOf<GemmKernel>(graph, Target::Hopper())
        .gpu_tiling()
        .resident_blocks;
  };
  EXPECT_GT(
      resident(
          "graph f(a: bf16[9000, 49, 33]) { return matmul(a, transpose(a)) }"),
      resident("graph f(a: bf16[9000, 49, 999]) { return matmul(a, "
               "transpose(a)) }"));
}

}  // namespace
}  // namespace ferrite
