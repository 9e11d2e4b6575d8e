// Lowering, with the storage choices and loop normalisation that it includes.

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "ferrite/ir/expr.h"
#include "ferrite/ir/ops.h"
#include "ferrite/ir/shape.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(LoweringTest, ContiguousAxesBecomeOneLoop) {
  EXPECT_EQ(NestsOf(R"(graph f(a: f32[2, n, 4, 5], b: f32[2, n, 4, 5]) {
                         return a + b })"),
            R"(
loops [40*n]
  v0 = f32 load b0[i0]
  v1 = f32 load b1[i0]
  v2 = f32 add v0, v1
  f32 store b2[i0], v2
)");
}

TEST(LoweringTest, LoopsAreCutWhereAnAddressDivides) {
  EXPECT_EQ(NestsOf(R"(graph f(a: f32[n, m]) {
                         return reshape(transpose(a), [n * m]) })"),
            R"(
loops [m, n]
  v0 = f32 load b0[i1*m + i0]
  f32 store b1[i0*n + i1], v0
)");
}

TEST(LoweringTest, PaddingIsAMaskedLoad) {
  EXPECT_EQ(NestsOf(R"(graph f(a: f32[10]) {
                         return pad(a, 7.0, before=[2], after=[0]) })"),
            R"(
loops [12]
  v0 = bool i0 - 2 >= 0
  v1 = f32 load b0[i0 - 2] if v0
  v2 = f32 7.0
  v3 = f32 select v0, v1, v2
  f32 store b1[i0], v3
)");
}

TEST(LoweringTest, GatherIsACheckedLoad) {
  const std::string nests = NestsOf(
      "graph f(t: f32[100, 8], ids: i64[n]) { return embedding(t, ids) * 2 }");
  EXPECT_THAT(nests, HasSubstr("fault 1 if"));
  EXPECT_THAT(nests, testing::ContainsRegex(R"(load b0\[i1 \+ v[0-9]+\] if)"));
}

TEST(LoweringTest, AnIotaIndexIsAnOrdinaryCoordinate) {
  EXPECT_THAT(NestsOf(R"(graph f(a: f32[6, 8]) {
                           return gather(a, iota([4]), axes=[0]) })"),
              Not(HasSubstr("fault")));
}

TEST(LoweringTest, OnlyAnUnknownDivisorIsChecked) {
  EXPECT_THAT(NestsOf("graph f(a: i32[8], b: i32[8]) { return a // b }"),
              HasSubstr("fault 2 if"));
  EXPECT_THAT(NestsOf("graph f(a: i32[8]) { return a // 3 }"),
              Not(HasSubstr("fault")));
}

TEST(LoweringTest, PiecesAreWrittenStraightIntoAConcatenation) {
  const Plan plan =
      PlanOf("graph f(a: f32[n], b: f32[m]) { return concat(a + 1, b * 2) }",
             kTestCpu);
  EXPECT_EQ(plan.workspace_bytes, 0);
  EXPECT_EQ(plan.steps.size(), 2);
}

TEST(LoweringTest, LikePiecesOfAConcatenationShareKernels) {
  std::string text = "graph f(x: f32[4, 512]) { return concat(x";
  for (int i = 0; i < 100; ++i) text += ", x";
  for (const Target& target : {kTestCpu, kTestGpu}) {
    EXPECT_LE(PlanOf(text + ") }", target, {.fuse = false}).kernels.size(), 2);
  }
}

TEST(LoweringTest, AnEmptyOutputNeedsNoStep) {
  EXPECT_EQ(NestsOf("graph f(a: f32[0, 4]) { return exp(a) }"), "\n");
}

TEST(LoweringTest, AnEmptyReductionIsItsIdentity) {
  EXPECT_EQ(NestsOf("graph f(a: f32[3, 0]) { return reduce_product(a, [1]) }"),
            R"(
loops [3]
  v0 = f32 1.0
  f32 store b1[i0], v0
)");
}

TEST(LoweringTest, ATemporaryFollowsTheLayoutOfItsSource) {
  const Plan plan = PlanOf(R"(graph f(a: f32[64, 96] strides [1, 64]) {
                                e = tanh(exp(a))
                                return sum(e, axis=0), sum(e, axis=1) })",
                           kTestCpu, {.fuse = false});
  EXPECT_THAT(plan.buffers[3].strides, testing::ElementsAre(1, 64));
}

TEST(StorageTest, CheapValuesAreRecomputedAndCostlyOnesStored) {
  const auto plan = [](const std::string& value) {
    return PlanOf(absl::StrCat("graph f(a: f32[512, 512]) { e = ", value,
                               " return e + transpose(e) }"),
                  kTestCpu);
  };
  EXPECT_EQ(plan("a * 3").steps.size(), 1);
  EXPECT_EQ(CountOf(plan("tanh(exp(a))"), PointwiseOp::kExp), 1);
}

TEST(StorageTest, ACostlyValueIsStoredBeforeItIsBroadcastDownColumns) {
  EXPECT_EQ(PlanOf("graph f(a: f32[4096, 512], w: f32[512]) {"
                   "  return a * exp(w) }",
                   kTestCpu)
                .steps.size(),
            2);
  // Along rows it moves out of the inner loop instead.
  EXPECT_EQ(PlanOf("graph f(a: f32[4096, 512], w: f32[4096, 1]) {"
                   "  return a * exp(w) }",
                   kTestCpu)
                .steps.size(),
            1);
}

TEST(StorageTest, TheLayoutSaysWhichLoopIsInnermost) {
  const auto steps = [](std::string_view strides, std::string_view order) {
    return PlanOf(absl::Substitute(
                      R"(graph f(a: f32[64, 256, 1024] strides $0,
                                 w: f32[256, 1]) {
                           return a * exp(w) order $1 })",
                      strides, order),
                  kTestCpu)
        .steps.size();
  };
  EXPECT_EQ(steps("[262144, 1024, 1]", "[0, 1, 2]"), 1);
  EXPECT_EQ(steps("[262144, 1, 256]", "[0, 2, 1]"), 2);
}

TEST(StorageTest, ShufflesOfManyAxesAreStoredBeforeAddressesExplode) {
  std::string chain = "x";
  for (int i = 0; i < 5; ++i) {
    chain = absl::Substitute(
        "reshape(permute($0, [5, 4, 3, 2, 1, 0]), [2, 3, 5, 7, 11, 13])",
        chain);
  }
  EXPECT_GT(PlanOf(absl::StrCat("graph f(x: f32[2, 3, 5, 7, 11, 13]) { return ",
                                chain, " }"),
                   kTestCpu)
                .steps.size(),
            1);
}

TEST(StorageTest, ChainsOfDiamondsStayLinear) {
  constexpr int kDepth = 60;
  for (const char* step :
       {"v$1 = v$0 * (v$0 + 1)\n",
        "v$1 = v$0 * pad(v$0, 1.0, before=[1], after=[-1])\n"}) {
    std::string text = "graph f(v0: f32[1000]) {\n";
    for (int i = 0; i < kDepth; ++i) {
      absl::SubstituteAndAppend(&text, std::string_view(step), i, i + 1);
    }
    absl::StrAppend(&text, "return v", kDepth, " }");
    const Plan plan = PlanOf(text, kTestCpu);
    size_t statements = 0;
    for (const Step& step : plan.steps) {
      statements += FusedAt(plan, step.kernel).body.size();
    }
    EXPECT_LT(statements, 40 * kDepth);
  }
}

TEST(LoweringTest, PhasesAreWrittenStraightIntoTheOutput) {
  EXPECT_THAT(Summarize(PlanOf(
                  R"(graph f(x: bf16[8, 28, 28, 64], w: bf16[64, 64, 1, 1]) {
    return conv_transpose(permute(x, [0, 3, 1, 2]), w, stride=2, output_padding=1)
        order [0, 2, 3, 1] })",
                  kTestGpu)),
              Not(HasSubstr("writes temporary bf16[8, ")));
}

TEST(LoweringTest, AGpuTakesARowOfTapsForChannels) {
  EXPECT_THAT(Summarize(PlanOf(
                  R"(graph f(x: bf16[32, 3, 224, 224], w: bf16[64, 3, 7, 7]) {
    return conv(x, w, stride=2, padding=3) })",
                  kTestGpu)),
              HasSubstr("reducing [168]"));
}

TEST(StorageTest, TensorCoresGetTheImageOfAGradientAsItLies) {
  EXPECT_THAT(
      Summarize(PlanOf(
          R"(graph f(x: bf16[64, 28, 28, 128], g: bf16[64, 28, 28, 128]) {
    return conv(permute(relu(x), [3, 0, 1, 2]), permute(g, [3, 0, 1, 2]), padding=1) })",
          kTestGpu)),
      HasSubstr("pipelined GEMM"));
}

TEST(LoweringTest, AnImageTakesItsOutputsLayoutBeforeItIsEnlarged) {
  const Plan plan =
      PlanOf(R"(graph f(x: f32[40, 40, 21], at: i64[640], w: f32[320, 2]) {
    across = index_select(permute(x, [2, 0, 1]), at, axis=2)
    wide = sum(reshape(across, [21, 40, 320, 2]) * w, axis=3)
    down = reshape(index_select(wide, at, axis=1), [21, 320, 2, 320])
    return sum(down * reshape(w, [320, 2, 1]), axis=2) })",
             kTestCpu);
  const Buffer& wide = plan.buffers.back();
  ASSERT_EQ(Product(wide.type.shape), 21 * 40 * 320) << Summarize(plan);
  EXPECT_EQ(wide.strides, DenseStrides(wide.type.shape));
}

}  // namespace
}  // namespace ferrite
