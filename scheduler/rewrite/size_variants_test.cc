#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ferrite/ir/expr.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/plan/tiling.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kSoftmax =
    "graph f(x: f32[n, m]) { return softmax(x, axis=1) }";
constexpr std::string_view kColumnSum =
    "graph f(x: f32[n, 256]) { return sum(x, axis=0) }";

const FusedKernel& KernelAt(const Plan& plan, const SizeBindings& sizes) {
  const auto step = std::ranges::find_if(
      plan.steps, [&](const Step& each) { return each.RunsAt(sizes); });
  return FusedAt(plan, step->kernel);
}

class VariantsTest : public testing::TestWithParam<Target> {};
INSTANTIATE_TEST_SUITE_P(, VariantsTest, testing::Values(kTestCpu, kTestGpu),
                         [](const auto& test) {
                           return test.index == 0 ? "cpu" : "gpu";
                         });

TEST_P(VariantsTest, FewLongRowsAreSplitWhateverTheHints) {
  for (const SizeBindings& hints : std::vector<SizeBindings>{
           {}, {{"n", 1}, {"m", 1 << 22}}, {{"n", 1 << 20}, {"m", 64}}}) {
    const Plan plan = PlanOf(kSoftmax, GetParam(), {.size_hints = hints});
    SCOPED_TRACE(Summarize(plan));
    EXPECT_EQ(CountSteps(plan, {{"n", 1}, {"m", 1 << 22}}), 3);
    EXPECT_EQ(CountSteps(plan, {{"n", 4096}, {"m", 1 << 16}}), 1);
    EXPECT_EQ(CountSteps(plan, {{"n", 1}, {"m", 10}}), 1);
    EXPECT_LE(plan.kernels.size(), 14);
  }
}

TEST_P(VariantsTest, AColumnSumIsSplitOnlyWhenItIsLong) {
  for (const int64_t hint : {1, 1 << 20}) {
    const Plan plan =
        PlanOf(kColumnSum, GetParam(), {.size_hints = {{"n", hint}}});
    SCOPED_TRACE(Summarize(plan));
    EXPECT_EQ(CountSteps(plan, {{"n", 8}}), 1);
    EXPECT_EQ(CountSteps(plan, {{"n", 1 << 20}}), 2);
  }
}

TEST_P(VariantsTest, ExactlyOneVariantFinishesEachResult) {
  const Plan plan = PlanOf(kSoftmax, GetParam());
  for (int64_t n = 0; n < 5000; n += n / 8 + 1) {
    for (const int64_t m : {0, 1, 64, 65, 2048, 2049, 16384, 16385, 1 << 30}) {
      const auto finishes = [&](const Step& step) {
        return step.RunsAt({{"n", n}, {"m", m}}) && !step.results.empty();
      };
      EXPECT_EQ(std::ranges::count_if(plan.steps, finishes), 1) << n << m;
    }
  }
}

TEST_P(VariantsTest, RowsOfABoundedLengthPersistWhereTheyHaveRoom) {
  for (const int64_t hint : {3, 100, 1500, 1 << 20}) {
    const Plan plan =
        PlanOf(kSoftmax, GetParam(), {.size_hints = {{"m", hint}}});
    SCOPED_TRACE(Summarize(plan));
    for (int64_t m = 1; m < 1 << 18; m += m / 16 + 1) {
      for (const int64_t n : {1, 100, 1 << 16}) {
        const SizeBindings sizes = {{"n", n}, {"m", m}};
        const FusedKernel& kernel = KernelAt(plan, sizes);
        if (kernel.persistent()) {
          EXPECT_GE(kernel.longest_row[0], m);
        } else if (n == 1 << 16) {
          EXPECT_GT(m, 4096);
        }
      }
    }
    EXPECT_NE(KernelAt(plan, {{"n", 1 << 16}, {"m", 3}}).tiling().cross_loop,
              kNone);
  }
}

TEST_P(VariantsTest, ACommonKernelNeedsNoVariants) {
  for (const std::string_view text :
       {"graph f(x: f32[n, 768]) { return softmax(x, axis=1) }",
        "graph f(x: f32[n, 768], b: f32[768]) { return gelu(x + b) }",
        "graph f(x: f32[n]) { return x + 1 }"}) {
    const Plan plan = PlanOf(text, GetParam(), {.size_hints = {{"n", 8192}}});
    EXPECT_EQ(plan.steps.size(), 1) << Summarize(plan);
  }
}

TEST_P(VariantsTest, AnIdleVariantTakesNoWorkspace) {
  const Plan plan = PlanOf(kSoftmax, GetParam());
  EXPECT_EQ(plan.workspace_bytes.Evaluate({{"n", 1 << 20}, {"m", 1 << 16}}), 0);
  EXPECT_GT(plan.workspace_bytes.Evaluate({{"n", 1}, {"m", 1 << 22}}), 0);
}

TEST_P(VariantsTest, PartsGrowLongerRatherThanMore) {
  const Plan plan = PlanOf("graph f(x: f32[n]) { return sum(x) }", GetParam());
  EXPECT_LE(plan.workspace_bytes.Evaluate({{"n", int64_t{1} << 40}}),
            4 * 17 * GetParam().cores);
}

TEST_P(VariantsTest, ARowFarBelowItsHintStillHasParts) {
  const Plan plan = PlanOf("graph f(x: f32[n]) { return sum(x) }", GetParam(),
                           {.size_hints = {{"n", 1 << 30}}});
  const SizeBindings sizes = {{"n", 1 << 20}};
  const auto total = std::ranges::find_if(plan.steps, [&](const Step& step) {
    return step.RunsAt(sizes) && !step.results.empty();
  });
  EXPECT_GE(total->bytes.Evaluate(sizes), 4 * 64);
}

TEST_P(VariantsTest, ASplitCountsWhatItReads) {
  const Plan plan = PlanOf("graph f(x: f32[n]) { return sum(x) }", GetParam());
  const SizeBindings sizes = {{"n", 1 << 26}};
  const auto parts = std::ranges::find_if(
      plan.steps, [&](const Step& step) { return step.RunsAt(sizes); });
  EXPECT_NEAR(*parts->bytes.Evaluate(sizes), 4 << 26, 1 << 22);
}

TEST_P(VariantsTest, CanBeTurnedOff) {
  const Plan plan = PlanOf(kSoftmax, GetParam(), {.size_variants = false});
  EXPECT_EQ(plan.steps.size(), 1);
}

TEST(GpuVariantsTest, ThreadsFollowTheLengthOfARow) {
  const Plan plan = PlanOf(kSoftmax, kTestGpu);
  const auto threads = [&](int64_t m) {
    return KernelAt(plan, {{"n", 1 << 16}, {"m", m}})
        .gpu_tiling()
        .row_threads();
  };
  EXPECT_LE(threads(16), 8);
  EXPECT_GE(threads(1 << 16), 512);
  EXPECT_THAT(Summarize(plan), HasSubstr("step 0, if m <= 16: softmax"));
}

TEST(GpuVariantsTest, ATinyHintDoesNotSlowALargeCall) {
  const Plan plan = PlanOf("graph f(x: f32[n]) { return x + 1 }", kTestGpu,
                           {.size_hints = {{"n", 3}}});
  const GpuTiling tiling = KernelAt(plan, {{"n", 1 << 26}}).gpu_tiling();
  EXPECT_EQ(tiling.lanes, 4);
  EXPECT_GE(tiling.parallel_threads * tiling.steps, 512);
}

}  // namespace
}  // namespace ferrite
