#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "ferrite/scheduler/lower/element_lowering.h"
#include "ferrite/scheduler/plan/plan.h"
#include "ferrite/scheduler/testing.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace ferrite {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::vector<std::string> Steps(const Plan& plan) {
  std::vector<std::string> steps;
  for (const Step& step : plan.steps) {
    steps.push_back(absl::StrJoin(step.operators, " "));
  }
  return steps;
}

TEST(CallTest, NothingFusesAcrossACall) {
  const Plan plan = PlanOf(R"(graph f(x: f32[8, 4]) {
    return relu(call(x + 1, @outside, [f32[8]]))
  })",
                           kTestCpu);
  EXPECT_THAT(Steps(plan), ElementsAre("add", "call", "relu"));
  EXPECT_THAT(Summarize(plan), HasSubstr("function \"outside\""));
  EXPECT_THAT(Summarize(plan), HasSubstr("a call to an outside function"));
}

TEST(CallTest, RowMajorTensorsPassWithoutACopy) {
  const Plan plan = PlanOf(R"(graph f(x: f32[8, 4]) {
    return call(x, x, @outside, [f32[4, 8]])
  })",
                           kTestCpu);
  ASSERT_THAT(Steps(plan), ElementsAre("call"));
  EXPECT_THAT(plan.steps[0].buffers, ElementsAre(0, 0, 1));
}

TEST(CallTest, OtherLayoutsAreCopied) {
  EXPECT_THAT(Steps(PlanOf(R"(graph f(x: f32[8, 4] strides [1, 8]) {
    y = call(x, @outside, [f32[4, 8]])
    return y order [1, 0]
  })",
                           kTestCpu)),
              ElementsAre("copy", "call", "copy"));
}

TEST(CallTest, OnlyAWhollyUnusedCallIsDropped) {
  const Plan plan = PlanOf(R"(graph f(x: f32[8]) {
    unused = call(x, @idle, [f32[8]])
    a, b = call(x, @pair, [f32[8], i64[8]])
    return b
  })",
                           kTestCpu);
  ASSERT_THAT(Steps(plan), ElementsAre("call"));
  EXPECT_EQ(plan.steps[0].buffers.size(), 3);
}

constexpr std::string_view kChain = R"(graph f(x: f32[512, 64], b: f32[64]) {
  return sqrt(sum(softmax(exp(x + b) * 2, axis=1) - x, axis=1))
})";

TEST(UnfusedTest, ANamedOperatorGetsAKernelOfItsOwn) {
  EXPECT_EQ(PlanOf(kChain, kTestCpu).steps.size(), 1);
  EXPECT_THAT(Steps(PlanOf(kChain, kTestCpu, {.unfused_operators = {"sum"}})),
              ElementsAre("add exp mul softmax sub", "sum", "sqrt"));
  // The exp within softmax is not one that the user wrote.
  const Plan plan = PlanOf(kChain, kTestCpu, {.unfused_operators = {"exp"}});
  EXPECT_THAT(Steps(plan),
              ElementsAre("add", "exp", "mul softmax sub sum sqrt"));
  EXPECT_THAT(Summarize(plan), HasSubstr("the options keep exp unfused"));
  EXPECT_THAT(plan.warnings, IsEmpty());
}

TEST(UnfusedTest, AllGivesAnUnfusedBaseline) {
  EXPECT_THAT(
      Steps(PlanOf(kChain, kTestCpu, {.unfused_operators = {"all"}})),
      ElementsAre("add", "exp", "mul", "softmax", "sub", "sum", "sqrt"));
}

TEST(UnfusedTest, AnUnknownNameIsSkippedWithAWarning) {
  const Plan plan = PlanOf(kChain, kTestCpu, {.unfused_operators = {"smu"}});
  EXPECT_EQ(plan.steps.size(), 1);
  EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("no operator \"smu\"")));
}

}  // namespace
}  // namespace ferrite
