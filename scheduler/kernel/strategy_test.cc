// Persistent, looped and split reductions, and the stages that each gets.

#include <string_view>

#include "absl/strings/str_cat.h"
#include "ferrite/ir/dtype.h"
#include "ferrite/ir/ops.h"
#include "ferrite/scheduler/options.h"
#include "ferrite/scheduler/plan/code.h"
#include "ferrite/scheduler/plan/fused_kernel.h"
#include "ferrite/scheduler/plan/instruction.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/target.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using testing::ElementsAre;
using testing::Field;

constexpr std::string_view kSoftmax =
    "graph f(x: bf16[4096, 512]) { return softmax(x) }";

auto Reduces(Combiner combiner) {
  return Field(&Statement::combiner, combiner);
}

TEST(StrategyTest, APersistentRowOnAGpuIsLoadedOnceAndKeptNarrow) {
  const Plan plan = PlanOf(kSoftmax, kTestGpu);
  const FusedKernel& kernel = FusedAt(plan);
  EXPECT_TRUE(kernel.persistent());
  EXPECT_EQ(StatementsOf(kernel, Opcode::kLoad).size(), 1);
  EXPECT_EQ(CountOf(plan, PointwiseOp::kExp), 1);
  EXPECT_THAT(StatementsOf(kernel, Opcode::kKeep),
              ElementsAre(Field(&Statement::type, DType::kBF16),
                          Field(&Statement::type, DType::kF32)));
}

TEST(StrategyTest, APersistentRowOnACpuKeepsOnlyItsExponentials) {
  const Plan plan = PlanOf(kSoftmax, kTestCpu);
  EXPECT_EQ(StatementsOf(FusedAt(plan), Opcode::kKeep).size(), 1);
  EXPECT_EQ(CountOf(plan, PointwiseOp::kExp), 1);
  EXPECT_THAT(StatementsOf(FusedAt(plan), Opcode::kReduce),
              ElementsAre(Reduces(Combiner::kMax), Reduces(Combiner::kSum)));
}

TEST(StrategyTest, ARowOfUnknownLengthIsLoopedWithOnlineStatistics) {
  for (const Target& target : {kTestCpu, kTestGpu}) {
    const FusedKernel softmax =
        KernelOf("graph f(x: f32[4096, m]) { return softmax(x) }", target,
                 {.size_variants = false});
    EXPECT_FALSE(softmax.persistent());
    EXPECT_EQ(SweepsOf(softmax), 2);
    EXPECT_THAT(StatementsOf(softmax, Opcode::kReduce),
                ElementsAre(Reduces(Combiner::kSoftmax)));
    const FusedKernel norm =
        KernelOf("graph f(x: f32[4096, m]) { return layer_norm(x) }", target,
                 {.size_variants = false});
    EXPECT_THAT(StatementsOf(norm, Opcode::kReduce),
                ElementsAre(Reduces(Combiner::kMoments)));
  }
}

TEST(StrategyTest, EveryCombinerSplitsWhenRowsAreFew) {
  for (std::string_view op :
       {"sum", "prod", "max", "min", "argmax", "argmin", "var", "logsumexp"}) {
    for (std::string_view type : {"[2, 67108864]", "[4194304, 32]"}) {
      const auto text =
          absl::StrCat("graph f(x: f32", type, ") { return ", op,
                       "(x, axis=", type[1] == '2' ? 1 : 0, ") }");
      for (const Target& target : {kTestCpu, kTestGpu}) {
        const Plan plan = PlanOf(text, target);
        ASSERT_EQ(plan.steps.size(), 2) << text;
        EXPECT_GE(FusedAt(plan).tiles.AsConstant(), target.cores) << text;
      }
    }
  }
}

TEST(StrategyTest, ReductionsOfOneInputShareASplit) {
  const Plan plan =
      PlanOf("graph f(x: f32[67108864]) { return sqrt(sum(x * x)), max(x) }",
             kTestGpu);
  ASSERT_EQ(plan.steps.size(), 2);
  EXPECT_EQ(StatementsOf(FusedAt(plan), Opcode::kLoad).size(), 1);
  EXPECT_EQ(CountOf(plan, PointwiseOp::kSqrt), 1);
}

TEST(StrategyTest, StrategiesCanBeForced) {
  EXPECT_FALSE(
      KernelOf(kSoftmax, kTestCpu, {.reduction = ForcedReduction::kLooped})
          .persistent());
  EXPECT_EQ(PlanOf(kSoftmax, kTestCpu, {.reduction = ForcedReduction::kSplit})
                .steps.size(),
            3);
  EXPECT_FALSE(KernelOf(kSoftmax, kTestCpu, {.lanes = ForcedLanes::kColumnWise})
                   .is_row_wise());
}

TEST(StrategyTest, WorkOnARowRunsOutsideTheSweeps) {
  const FusedKernel kernel =
      KernelOf("graph f(x: f32[4096, 512]) { return rms_norm(x) }", kTestGpu);
  int roots = 0;
  for (const Stage& stage : kernel.stages) {
    for (int value = stage.begin; value < stage.end; ++value) {
      if (kernel.body[value].op != PointwiseOp::kRsqrt) continue;
      ++roots;
      EXPECT_FALSE(stage.sweep);
      EXPECT_FALSE(kernel.body[value].varies);
    }
  }
  EXPECT_EQ(roots, 1);
}

}  // namespace
}  // namespace ferrite
